"""Finds the questions that need work, and leases them, inside the caller's transaction."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    case,
    cast,
    delete,
    exists,
    func,
    or_,
    select,
    update,
)
from sqlalchemy.orm import Session

from hintgate.app.db.database import as_utc, now
from hintgate.app.db.tables import JournalRow, ProvenanceRow, RunRow, SlackChannelRow
from hintgate.app.db.tables import SlackQuestionRow as Row

TOPIC = "slack"
LEASE = timedelta(seconds=90)

_BATCH = 200
_LATEST_ENTRIES = 200
_WITHOUT_RUN = timedelta(days=2)  # Slack may send an event again for a day
_IDLE = (Row.due_at.is_(None), Row.leased_until.is_(None))


def version() -> ColumnElement[str]:
    """Return what changes whenever a reply may have to: the run, its sources, or the access."""
    source = case((ProvenanceRow.deleted, "deleted"), else_="") + ProvenanceRow.readers_now
    sources = select(func.aggregate_strings(source, "")).where(ProvenanceRow.subject == Row.run_id)
    access = select(cast(SlackChannelRow.set_at, Text)).where(SlackChannelRow.id == Row.audience)
    parts = [func.coalesce(part.scalar_subquery(), "") for part in (sources, access)]
    return cast(RunRow.updated_at, Text).concat(parts[0]).concat(parts[1])


class Poll(NamedTuple):
    journal: int
    """Changes with every new entry, even one that is committed after a later one."""
    has_work: bool
    running: bool


def poll(session: Session) -> Poll:
    newest = select(JournalRow.number).order_by(JournalRow.number.desc()).limit(_LATEST_ENTRIES)
    journal = select(func.coalesce(func.sum(newest.subquery().c.number), 0)).scalar_subquery()
    has_work = exists(_stopped_waiting()) | exists().where(_claimable())
    running = exists().where(Row.status == "running")
    return Poll(*session.execute(select(journal, has_work, running)).one())


def stopped_waiting(session: Session) -> Sequence[str]:
    """Return the few running or held questions whose runs have moved on."""
    return session.scalars(_stopped_waiting()).all()


def changed(session: Session) -> Sequence[str]:
    """Return the questions of any age whose replies may be out of date."""
    rows = select(Row.id).join(RunRow, RunRow.id == Row.run_id)
    return session.scalars(rows.where(Row.seen.is_distinct_from(version()))).all()


def make_due(session: Session, ids: Sequence[str]) -> None:
    """One that waits to be tried again keeps its time."""
    for start in range(0, len(ids), _BATCH):
        rows = update(Row).where(Row.id.in_(ids[start : start + _BATCH]), Row.due_at.is_(None))
        session.execute(rows.values(due_at=now()))


def due(session: Session) -> list[tuple[str, str]]:
    """Return the id and channel of some that need work. New questions come first, in order."""
    rows = select(Row.id, Row.channel).where(_claimable()).order_by(Row.posts, Row.id)
    return [(id_, channel) for id_, channel in session.execute(rows.limit(20))]


def next_due(session: Session) -> datetime | None:
    at = session.scalar(select(func.min(Row.due_at)).where(Row.leased_until.is_(None)))
    return as_utc(at) if at else None


def claim(session: Session, question_id: str) -> Row | None:
    rows = update(Row).where(Row.id == question_id, _claimable())
    leased = rows.values(due_at=None, lease=Row.lease + 1, leased_until=now() + LEASE)
    return session.scalar(leased.returning(Row), execution_options={"synchronize_session": False})


def save(session: Session, row: Row, values: dict[str, Any]) -> bool:
    """Compare and set. Returns False if the lease is another's by now."""
    held = update(Row).filter_by(id=row.id, lease=row.lease).values(values)
    return session.scalar(held.returning(Row.id)) is not None


def expire_leases(session: Session) -> None:
    session.execute(update(Row).where(Row.leased_until.is_not(None)).values(leased_until=now()))


def drop_old(session: Session) -> None:
    """Delete those whose runs are gone, and those that never got one."""
    old = Row.run_id.is_not(None) | (Row.created_at < now() - _WITHOUT_RUN)
    session.execute(delete(Row).where(old, ~exists().where(RunRow.id == Row.run_id)))


def _stopped_waiting() -> Select[str]:
    waiting = Row.status.in_(("running", "pending_review"))
    rows = select(Row.id).join(RunRow, RunRow.id == Row.run_id)
    return rows.where(waiting, RunRow.status != Row.status, *_IDLE)


def _claimable() -> ColumnElement[bool]:
    return or_((Row.due_at <= now()) & Row.leased_until.is_(None), Row.leased_until <= now())
