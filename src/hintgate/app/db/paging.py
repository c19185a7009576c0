"""Pages of rows by their running number, so that new or removed rows do not shift a page."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from hintgate.errors import InvalidInput

T = TypeVar("T")

Limit = Annotated[int, Field(ge=1, le=200)]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None


def page_of(
    session: Session,
    rows: Select[Any],
    number: InstrumentedAttribute[int],
    cursor: str | None,
    limit: int,
    convert: Callable[[Any], T],
    newest: bool = False,
) -> Page[T]:
    if cursor:
        if not re.fullmatch(r"[0-9]{1,18}", cursor):
            raise InvalidInput("The cursor is not valid.", "Pass the last page's next_cursor.")
        rows = rows.where(number < int(cursor) if newest else number > int(cursor))
    order = number.desc() if newest else number
    fetched = session.scalars(rows.order_by(order).limit(limit + 1)).all()
    next_cursor = str(getattr(fetched[limit - 1], number.key)) if len(fetched) > limit else None
    return Page(items=[convert(row) for row in fetched[:limit]], next_cursor=next_cursor)
