"""Puts the dashboard together."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.calibration.dashboard import inference
from hintgate.app.calibration.dashboard.decisions import Decided, decided_since
from hintgate.app.calibration.dashboard.schemas import Dashboard, Period
from hintgate.app.calibration.dashboard.summary import summarise
from hintgate.app.calibration.dashboard.tallies import Sums, point_of, read_tallies
from hintgate.app.db.database import now
from hintgate.app.db.tables import CertificateRow, ReviewRow
from hintgate.app.documents.provenance import within
from hintgate.app.events.telemetry.tallies import period_of

_SHAPES: dict[Period, tuple[int, int]] = {
    "24h": (1, 24),
    "7d": (24, 7),
    "30d": (24, 30),
    "90d": (24, 90),
}
_SHIPPED_TARGET = 0.1


def dashboard(
    session: Session,
    caller: Principal,
    period: Period,
    collection: str | None,
    retention_days: float | None,
) -> Dashboard:
    """The figures of the caller's collections."""
    caller.require(Role.REVIEWER, collection)
    span, count = _SHAPES[period]
    first, days = period_of(now(), span) - count + 1, span * count // 24
    since = now() - timedelta(days=days)
    decisions = decided_since(session, caller, collection, since)
    summary = summarise(session, caller, collection, days, since, decisions)
    periods, whole, before = read_tallies(session, caller, collection, span, first, count)
    if retention_days and retention_days < days:
        summary.kept_days = retention_days
    if retention_days and retention_days < 2 * days:  # the runs that are left are no sample
        tallied = (sums.totals[name] for sums in (whole, before) for name in ("escalated", "runs"))
        summary.trend = inference.trend(*tallied)
    by_period: list[list[Decided]] = [[] for _ in periods]
    for decided in decisions:
        if (index := period_of(decided.at, span) - first) >= 0:
            by_period[min(index, count - 1)].append(decided)
    depths = _depths(periods, _pending(session, caller, collection))
    starts = [datetime.fromtimestamp((first + n) * span * 3600, UTC) for n in range(count)]
    return Dashboard(
        period=period,
        summary=summary,
        total=point_of(starts[0], whole, depths[-1], [one for part in by_period for one in part]),
        points=list(map(point_of, starts, periods, depths, by_period)),
        target_error=_target_error(session, caller, collection),
        drift=inference.drift(before.buckets["answer_score"], whole.buckets["answer_score"]),
    )


def _pending(session: Session, caller: Principal, collection: str | None) -> int:
    pending = select(func.count()).select_from(ReviewRow).filter_by(status="pending")
    pending = pending.filter_by(collection=collection) if collection else pending
    return session.scalar(pending.where(within(caller, ReviewRow.collection))) or 0


def _depths(periods: Sequence[Sums], depth: int) -> list[int]:
    """The queue's depth at the end of each period, worked back from its present depth."""
    depths = []
    for sums in reversed(periods):
        depths.append(max(0, depth))
        depth += round(sums.totals["reviews_closed"] - sums.totals["reviews_opened"])
    return depths[::-1]


def _target_error(session: Session, caller: Principal, collection: str | None) -> float:
    issued = session.scalars(select(CertificateRow).order_by(CertificateRow.issued_at))
    latest = {(row.setup["collection"], row.setup["strategy"]): row.max_error for row in issued}
    shown = {collection} if collection else caller.collections
    targets = [target for (name, _), target in latest.items() if shown is None or name in shown]
    return min(targets, default=_SHIPPED_TARGET)
