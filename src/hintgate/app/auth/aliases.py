"""Moves the rows stored under a user's alias to their name, inside the caller's transaction."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Column, exists, or_, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import Base
from hintgate.app.db.tables import JournalRow, RunRow, SessionRow
from hintgate.app.events.journal import RENAME, aliases_of, record_entry


def has_rows_under(session: Session, alias: str, name: str) -> bool:
    """Whether anything under the alias does not belong to the name yet."""
    owners = [column == alias for column in _owner_columns()]
    entries = (JournalRow.actor == alias) & JournalRow.actor.not_in(aliases_of(name))
    sessions = SessionRow.grant["name"].as_string() == alias
    conditions = (*owners, entries, sessions)
    return bool(session.scalar(select(or_(*(exists().where(one) for one in conditions)))))


def transfer_rows(session: Session, alias: str, name: str) -> None:
    """Rename the owner of each row. The append-only journal gets an entry that links the names."""
    locks.hold(session, f"alias {alias}")
    if not has_rows_under(session, alias, name):  # another request was first
        return
    taken = select(RunRow.idempotency_key).filter_by(asker=name).correlate(None)
    clashing = update(RunRow).filter_by(asker=alias).where(RunRow.idempotency_key.in_(taken))
    session.execute(clashing.values(idempotency_key=None, updated_at=RunRow.updated_at))
    for column in _owner_columns():
        times = {other: other for other in column.table.columns if other.onupdate}
        session.execute(update(column.table).where(column == alias).values({column: name, **times}))
    signed_in = select(SessionRow).where(SessionRow.grant["name"].as_string() == alias)
    for row in session.scalars(signed_in):
        row.grant = {**(row.grant or {}), "name": name}
    record_entry(session, name, RENAME, alias)


def _owner_columns() -> Iterator[Column[Any]]:
    """The columns that hold a user's name, found by name so that no new table is forgotten."""
    for table in Base.metadata.tables.values():
        for column in table.columns:
            if column.name == "asker" or column.name.endswith("_by"):
                yield column
