"""Who may work on a run. Each lease has a higher number, which fences off the holders before it.

Clocks decide only when a run is reassigned, so a wrong one costs time and never correctness.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, bindparam, case, or_, select, tuple_, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import now
from hintgate.app.db.tables import RunRow

Lane = Literal["asked", "decided", "listed", "suspect"]
"""A decision needs no model. An audit list, or a run under which workers died, goes one by one."""

_STARTS_UNTIL_SUSPECT = 2
_LANE = case(
    ((RunRow.starts >= _STARTS_UNTIL_SUSPECT) & (RunRow.lane != "decided"), "suspect"),
    else_=RunRow.lane,
)
_BY_ID = locks.exclusive(select(RunRow).filter_by(id=bindparam("id")), RunRow)


class LeaseLost(Exception):
    pass


@dataclass(frozen=True)
class Lease:
    run_id: str
    number: int
    lane: Lane


def lanes_waiting(session: Session, *where: ColumnElement[bool]) -> list[Lane]:
    return [*session.scalars(select(_LANE).where(*unleased(), *where).distinct())]


def take(
    session: Session, capacity: Mapping[Lane, int], until: datetime, *where: ColumnElement[bool]
) -> dict[Lease, RunRow]:
    """Lease the oldest waiting runs of each lane, passing over those that others are taking."""
    taken = {}
    for lane, free in capacity.items():
        oldest = select(RunRow).where(*unleased(), *where, _LANE.in_([lane])).order_by("created_at")
        for row in session.scalars(locks.skip_locked(oldest.limit(free), RunRow)).all():
            taken[grant(row, lane, until)] = row
    return taken


def take_decided(session: Session, run_id: str, until: datetime) -> dict[Lease, RunRow]:
    """Lease a run that this transaction has set running, if its decision is final."""
    taken = update(RunRow).filter_by(id=run_id, status="running", lane="decided")
    taken = taken.values(lease=RunRow.lease + 1, leased_until=until, starts=RunRow.starts + 1)
    rows = session.scalars(taken.returning(RunRow), execution_options={"populate_existing": True})
    return {Lease(row.id, row.lease, "decided"): row for row in rows}


def grant(row: RunRow, lane: Lane, until: datetime) -> Lease:
    """Lease a run that is new, or locked."""
    row.lease, row.starts, row.leased_until = (row.lease or 0) + 1, (row.starts or 0) + 1, until
    row.thread = row.thread or row.lease  # an earlier holder's stands until this one has written
    return Lease(row.id, row.lease, lane)


def renew(session: Session, held: Collection[Lease], until: datetime) -> Sequence[Lease]:
    """Extend the leases and return the lost ones. It skips locked rows, so cannot deadlock."""
    unlocked = locks.skip_locked(select(RunRow.id).where(*_held_by(held)), RunRow)
    session.execute(update(RunRow).where(RunRow.id.in_(unlocked)).values(leased_until=until))
    same_runs = RunRow.id.in_([lease.run_id for lease in held])
    numbers = dict(session.execute(select(RunRow.id, RunRow.lease).where(same_runs)).all())
    return [lease for lease in held if numbers.get(lease.run_id) != lease.number]


def relinquish(session: Session, held: Collection[Lease]) -> None:
    """End the leases at a clean shutdown, which does not count as a start of their runs."""
    rows = update(RunRow).where(*_held_by(held))
    session.execute(rows.values(leased_until=None, starts=RunRow.starts - 1))


def expire_all(session: Session) -> None:
    session.execute(update(RunRow).filter_by(status="running").values(leased_until=None))


def fenced(session: Session, lease: Lease) -> RunRow:
    """Lock the run, if the lease still holds. Every write by a worker starts with this."""
    row = session.scalar(_BY_ID, {"id": lease.run_id})
    if row is None or row.status != "running" or row.lease != lease.number:
        raise LeaseLost
    return row


def unleased() -> tuple[ColumnElement[bool], ...]:
    expired = or_(RunRow.leased_until.is_(None), RunRow.leased_until < now())
    return RunRow.status == "running", expired


def _held_by(held: Collection[Lease]) -> tuple[Any, ...]:
    matches = tuple_(RunRow.id, RunRow.lease).in_([(lease.run_id, lease.number) for lease in held])
    return matches, RunRow.status == "running", RunRow.leased_until.is_not(None)
