"""Who may work on a run. Each lease has a higher number, which fences off the holders before it.

Clocks decide only when a run is reassigned, so a wrong one costs time and never correctness.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, case, func, or_, select, tuple_, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import now
from hintgate.app.db.tables import RunRow

Lane = Literal["asked", "decided", "listed", "suspect"]
"""A decision needs no model. An audit list, or a run under which workers died, goes one by one."""

_STARTS_UNTIL_SUSPECT = 2
_LANE = case(
    ((RunRow.starts >= _STARTS_UNTIL_SUSPECT) & (RunRow.lane != "decided"), "suspect"),
    else_=RunRow.lane,
)


class LeaseLost(Exception):
    pass


@dataclass(frozen=True)
class Lease:
    run_id: str
    number: int
    lane: Lane


def waiting(
    session: Session, capacity: Mapping[Lane, int], *where: ColumnElement[bool]
) -> dict[str, Lane]:
    """Return the oldest unleased runs of each lane, up to its free capacity."""
    place = func.row_number().over(partition_by=_LANE, order_by=RunRow.created_at)
    queue = select(RunRow.id, _LANE.label("lane"), place.label("place"))
    ranked = queue.where(*_unleased(), *where).subquery()
    fits = ranked.c.place <= case(dict(capacity), value=ranked.c.lane)
    rows = session.execute(select(ranked.c.id, ranked.c.lane).where(fits).order_by(ranked.c.place))
    return dict(rows.all())


def take(session: Session, wanted: Mapping[str, Lane], until: datetime) -> list[Lease]:
    """Lease those of the runs that no other worker has taken meanwhile."""
    taken = update(RunRow).where(RunRow.id.in_(wanted), *_unleased())
    taken = taken.values(lease=RunRow.lease + 1, leased_until=until, starts=RunRow.starts + 1)
    numbers = dict(session.execute(taken.returning(RunRow.id, RunRow.lease)).all())
    return [Lease(id_, numbers[id_], lane) for id_, lane in wanted.items() if id_ in numbers]


def renew(session: Session, held: Collection[Lease], until: datetime) -> Sequence[Lease]:
    """Extend the leases and return the lost ones. It skips locked rows, so cannot deadlock."""
    unlocked = select(RunRow.id).where(*_held_by(held)).with_for_update(skip_locked=True)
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
    """Return the run if the lease still holds. Every write by a worker starts with this."""
    row = session.get(RunRow, lease.run_id)
    if row is None or row.status != "running" or row.lease != lease.number:
        raise LeaseLost
    return row


def _unleased() -> tuple[ColumnElement[bool], ...]:
    expired = or_(RunRow.leased_until.is_(None), RunRow.leased_until < now())
    return RunRow.status == "running", expired


def _held_by(held: Collection[Lease]) -> tuple[Any, ...]:
    matches = tuple_(RunRow.id, RunRow.lease).in_([(lease.run_id, lease.number) for lease in held])
    return matches, RunRow.status == "running", RunRow.leased_until.is_not(None)
