"""Who may work on a run. Each lease has a higher number, which fences off the holders before it.

Clocks decide only when a run is handed on, so a wrong one costs time and never correctness.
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
    session: Session, room: Mapping[Lane, int], *where: ColumnElement[bool]
) -> dict[str, Lane]:
    """The oldest of each lane, as far as there is room."""
    place = func.row_number().over(partition_by=_LANE, order_by=RunRow.created_at)
    queue = select(RunRow.id, _LANE.label("lane"), place.label("place"))
    ranked = queue.where(*_free(), *where).subquery()
    fits = ranked.c.place <= case(dict(room), value=ranked.c.lane)
    rows = session.execute(select(ranked.c.id, ranked.c.lane).where(fits).order_by(ranked.c.place))
    return dict(rows.all())


def take(session: Session, wanted: Mapping[str, Lane], until: datetime) -> list[Lease]:
    """Those that no other worker has taken meanwhile."""
    taken = update(RunRow).where(RunRow.id.in_(wanted), *_free())
    taken = taken.values(lease=RunRow.lease + 1, leased_until=until, starts=RunRow.starts + 1)
    numbers = dict(session.execute(taken.returning(RunRow.id, RunRow.lease)).all())
    return [Lease(x, numbers[x], lane) for x, lane in wanted.items() if x in numbers]


def renew(session: Session, held: Collection[Lease], until: datetime) -> Sequence[Lease]:
    """Gives those that another has now. It waits for no row, so it cannot deadlock."""
    unlocked = select(RunRow.id).where(*_of(held)).with_for_update(skip_locked=True)
    session.execute(update(RunRow).where(RunRow.id.in_(unlocked)).values(leased_until=until))
    latest = select(RunRow.id, RunRow.lease).where(RunRow.id.in_([x.run_id for x in held]))
    numbers = dict(session.execute(latest).all())
    return [x for x in held if numbers.get(x.run_id) != x.number]


def give_back(session: Session, held: Collection[Lease]) -> None:
    """A worker that stops in good order holds nothing against its runs."""
    session.execute(
        update(RunRow).where(*_of(held)).values(leased_until=None, starts=RunRow.starts - 1)
    )


def void_all(session: Session) -> None:
    session.execute(update(RunRow).filter_by(status="running").values(leased_until=None))


def fenced(session: Session, lease: Lease) -> RunRow:
    """Every write of a worker's starts with this."""
    row = session.get(RunRow, lease.run_id)
    if row is None or row.status != "running" or row.lease != lease.number:
        raise LeaseLost
    return row


def _free() -> tuple[ColumnElement[bool], ...]:
    lapsed = or_(RunRow.leased_until.is_(None), RunRow.leased_until < now())
    return RunRow.status == "running", lapsed


def _of(held: Collection[Lease]) -> tuple[Any, ...]:
    ours = tuple_(RunRow.id, RunRow.lease).in_([(x.run_id, x.number) for x in held])
    return ours, RunRow.status == "running", RunRow.leased_until.is_not(None)
