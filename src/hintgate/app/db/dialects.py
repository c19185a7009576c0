"""What SQLite and PostgreSQL have in common, and the SQL that they spell differently."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

Mode = Literal["read", "peek", "write", "update", "migrate"]

ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": partial(json.dumps, ensure_ascii=False),
    "hide_parameters": True,
}


@dataclass(frozen=True)
class Transaction:
    mode: Mode
    collection: str | None = None
    alone: bool = False
    attempt: int = 0


def upsert(session: Session, table: Any) -> Any:
    """An INSERT that can say what to do on a conflict."""
    return (sqlite if session.get_bind().dialect.name == "sqlite" else postgresql).insert(table)
