"""Makes what SQLite has stored acceptable to PostgreSQL."""

import json
import re
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Column

from hintgate.app.db.database import as_utc, now

_FORBIDDEN = re.compile("[\x00\ud800-\udfff]")
_MAYBE_FORBIDDEN_IN_JSON = re.compile(r"\\u0000|\\u[dD][89a-fA-F]|NaN|Infinity")


def converted(column: Column[Any], value: Any) -> Any:
    if not isinstance(value, datetime):
        return value
    # Whoever held a lease has stopped, or the home could not be moved.
    return min(as_utc(value), now()) if column.name == "leased_until" else as_utc(value)


def repaired(column: Column[Any], value: Any) -> Any:
    """The value, with U+FFFD for a NUL or half a character, and null for NaN. JSON is its text."""
    if not isinstance(value, str):
        return value
    if isinstance(column.type, JSON) and _MAYBE_FORBIDDEN_IN_JSON.search(value):
        strict = _cleaned(json.loads(value, parse_constant=lambda _: None, strict=False))
        if strict != json.loads(value, strict=False):
            return json.dumps(strict, ensure_ascii=False)
    return _cleaned(value)


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_cleaned, value))
    return _FORBIDDEN.sub("\ufffd", value) if isinstance(value, str) else value
