"""Stops at a large body's first wrong item, since an error costs about a kilobyte to report."""

import asyncio
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

from hintgate.app.web.middleware.limits import JSON_CHECK

_FEW_VALUES = 2000
_COLLECTIONS = ("list", "tuple", "set", "frozenset", "dict")


async def refuse_at_first_error(request: Request) -> None:
    """Validates a large body before FastAPI does, as FastAPI would collect every error."""
    check, field = request.scope.get(JSON_CHECK), request.scope["route"].body_field
    if not (check and field and check.values > _FEW_VALUES):
        return
    try:
        body = await request.json()
    except ValueError:  # sent as another type, which FastAPI refuses
        return
    try:
        await asyncio.to_thread(_validator(field.field_info.annotation).validate_python, body)
    except ValidationError as error:
        first = error.errors(include_url=False, include_context=False, include_input=False)[0]
        raise RequestValidationError([{**first, "loc": ("body", *first["loc"])}]) from None


@cache
def _validator(model: Any) -> SchemaValidator:
    """Returns a validator that fails fast, which a nested model's prebuilt one would not."""
    return SchemaValidator(_failing_fast(TypeAdapter(model).core_schema), _use_prebuilt=False)


def _failing_fast(schema: Any) -> Any:
    """Sets `fail_fast` throughout. Pydantic sets it per field, where it could be forgotten."""
    if isinstance(schema, list):
        return [_failing_fast(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _failing_fast(part) for key, part in schema.items()}
    return copy | {"fail_fast": True} if copy.get("type") in _COLLECTIONS else copy
