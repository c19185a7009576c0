"""Which worker syncs a source. Each change is one statement that compares and sets."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, case, exists, func, literal, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import now
from hintgate.app.db.tables import SourceRow
from hintgate.app.sources.schedule import next_after
from hintgate.app.sources.schemas import LastSync

TOPIC = "sources"
SYNCED = "sources synced"


def _can_be_claimed() -> ColumnElement[bool]:
    is_due = SourceRow.leased_until.is_(None) & (SourceRow.due_at <= now())
    return is_due | (SourceRow.leased_until < now())


def due(session: Session) -> list[str]:
    return [*session.scalars(select(SourceRow.id).where(_can_be_claimed()).order_by("due_at"))]


def is_asked_for(session: Session, source_id: str) -> bool:
    asked = exists().where(SourceRow.id == source_id, SourceRow.due_at <= now())
    return bool(session.scalar(select(asked)))


def claim(session: Session, source_id: str, period: timedelta) -> SourceRow | None:
    """Take a source that is due, or whose worker has died."""
    taken = update(SourceRow).filter_by(id=source_id).where(_can_be_claimed())
    counts = {"lease": SourceRow.lease + 1, "attempts": SourceRow.attempts + 1}
    taken = taken.values(**counts, leased_until=now() + period, due_at=None, progress=None)
    return session.scalar(taken.returning(SourceRow))


def renew(session: Session, held: SourceRow, period: timedelta, **values: Any) -> bool:
    """False if the lease is lost. Otherwise nobody can take it before this transaction ends."""
    return _update(session, held, leased_until=now() + period, **values)


def hand_back(session: Session, held: SourceRow) -> None:
    """Leave an unfinished sync to the next worker, which skips what has been stored."""
    _update(session, held, leased_until=None, due_at=now(), attempts=0)


def finish(session: Session, held: SourceRow, result: LastSync) -> None:
    schedule = locks.exclusive(select(SourceRow.every).filter_by(id=held.id), SourceRow)
    next_at = next_after(now(), session.scalar(schedule) or held.every)
    success = {"succeeded_at": result.finished_at} if result.outcome == "synced" else {}
    _update(
        session,
        held,
        leased_until=None,
        attempts=0,
        due_at=func.coalesce(SourceRow.due_at, _time(next_at)),
        remove_up_to=case((SourceRow.due_at.is_(None), 0), else_=SourceRow.remove_up_to),
        last_sync=result.model_dump(mode="json"),
        **success,
    )


def revoke(row: SourceRow) -> None:
    """End any sync under way, and ask for a new one. The caller has locked the row."""
    row.lease, row.leased_until, row.attempts = row.lease + 1, None, 0
    row.due_at, row.remove_up_to = now(), 0


def expire_all(session: Session) -> None:
    leased = update(SourceRow).where(SourceRow.leased_until.is_not(None))
    session.execute(leased.values(leased_until=now() - timedelta(seconds=1)))


def _time(at: datetime | None) -> ColumnElement[Any]:
    return literal(at, SourceRow.due_at.type)


def _update(session: Session, held: SourceRow, **values: Any) -> bool:
    mine = update(SourceRow).filter_by(id=held.id, lease=held.lease)
    mine = mine.where(SourceRow.leased_until.is_not(None))
    return session.scalar(mine.values(**values).returning(SourceRow.id)) is not None
