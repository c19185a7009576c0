"""The dashboard's figures, from the tallies."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import now
from hintgate.app.db.tables import CertificateRow, ReviewRow, TallyRow
from hintgate.app.documents.provenance import within
from hintgate.app.events.telemetry.events import period_of
from hintgate.app.events.telemetry.metrics import METRICS

Period = Literal["24h", "7d", "30d", "90d"]

_SHAPES: dict[Period, tuple[int, int]] = {
    "24h": (1, 24),
    "7d": (24, 7),
    "30d": (24, 30),
    "90d": (24, 90),
}
_SHIPPED_TARGET = 0.1
_MIN_FOR_DRIFT = 30
_Z = 1.96


class Point(BaseModel):
    """A figure is null where nothing happened to measure it on."""

    start: datetime
    runs: int
    answered: int
    reused: int
    escalated: int
    abstained: int
    failed: int
    audited: int
    audited_error: float | None
    audited_error_low: float | None = Field(description="Of its 95% Wilson interval")
    audited_error_high: float | None
    hint_rate: float | None
    sufficiency_before: float | None = Field(description="Where hints were used")
    sufficiency_after: float | None
    check_failure_rate: float | None
    queue_depth: int = Field(description="At its end")
    decision_seconds: float | None = Field(description="Median, like the next, from a histogram")
    run_seconds: float | None
    run_seconds_p95: float | None
    cost_usd: float
    unpriced_calls: int
    hint_cache_rate: float | None
    prompt_cache_rate: float | None
    reuse_rate: float | None
    answer_score: float | None = Field(description="Mean")


class Dashboard(BaseModel):
    period: Period
    total: Point
    points: list[Point]
    target_error: float = Field(description="The strictest certificate's, or else 0.1")
    drift: float | None = Field(
        description="Population stability index of the answer score, against the period before"
    )


@dataclass
class _Sums:
    totals: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    buckets: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, metric: str, bucket: int, observations: int, total: float) -> None:
        self.totals[metric] += total
        self.buckets[metric][bucket] += observations

    def share(self, part: str, whole: str) -> float | None:
        return min(1, self.totals[part] / self.totals[whole]) if self.totals[whole] else None

    def mean(self, metric: str) -> float | None:
        count = self.buckets[metric].total()
        return self.totals[metric] / count if count else None

    def quantile(self, metric: str, share: float) -> float | None:
        counts, edges = self.buckets[metric], (0, *METRICS[metric].buckets)
        left = share * counts.total()
        for bucket in sorted(counts):
            if left <= counts[bucket]:
                low, high = edges[bucket], edges[min(bucket + 1, len(edges) - 1)]
                return low + (high - low) * left / counts[bucket]
            left -= counts[bucket]
        return None


def dashboard(
    session: Session, caller: Principal, period: Period, collection: str | None
) -> Dashboard:
    """The figures of the caller's collections. They hold no text, so groups play no part."""
    caller.require(Role.REVIEWER, collection)
    span, count = _SHAPES[period]
    first = period_of(now(), span) - count + 1
    only = {"collection": collection} if collection else {}
    key = (TallyRow.period, TallyRow.metric, TallyRow.bucket)
    summed = select(*key, func.sum(TallyRow.observations), func.sum(TallyRow.total))
    wanted = (TallyRow.period >= first) | (TallyRow.metric == "answer_score")
    summed = summed.filter_by(span=span, **only).where(TallyRow.period >= first - count, wanted)
    summed = summed.where(within(caller, TallyRow.collection))
    periods, whole, before = [_Sums() for _ in range(count)], _Sums(), _Sums()
    for number, metric, bucket, observations, total in session.execute(summed.group_by(*key)):
        index = min(number - first, count - 1)
        for sums in (before,) if number < first else (whole, periods[index]):
            sums.add(metric, bucket, int(observations), total)
    pending = select(func.count()).select_from(ReviewRow).filter_by(status="pending", **only)
    waiting = session.scalar(pending.where(within(caller, ReviewRow.collection))) or 0
    depths = _depths(periods, waiting)
    starts = [datetime.fromtimestamp((first + n) * span * 3600, UTC) for n in range(count)]
    issued = session.scalars(select(CertificateRow).order_by(CertificateRow.issued_at))
    latest = {(row.setup["collection"], row.setup["strategy"]): row.max_error for row in issued}
    shown = {collection} if collection else caller.collections
    targets = [target for (name, _), target in latest.items() if shown is None or name in shown]
    return Dashboard(
        period=period,
        total=_point(starts[0], whole, depths[-1]),
        points=list(map(_point, starts, periods, depths)),
        target_error=min(targets, default=_SHIPPED_TARGET),
        drift=_drift(before.buckets["answer_score"], whole.buckets["answer_score"]),
    )


def _point(start: datetime, sums: _Sums, depth: int) -> Point:
    counted = ("runs", "answered", "reused", "escalated", "abstained", "failed", "audited")
    low, high = _wilson(sums.totals["audited_wrong"], sums.totals["audited"])
    return Point(
        start=start,
        **{name: round(sums.totals[name]) for name in (*counted, "unpriced_calls")},
        audited_error=sums.share("audited_wrong", "audited"),
        audited_error_low=low,
        audited_error_high=high,
        hint_rate=sums.share("hint_generated", "runs"),
        sufficiency_before=sums.mean("hinted_quality_before"),
        sufficiency_after=sums.mean("hinted_quality_after"),
        check_failure_rate=sums.share("check_failed", "checked"),
        queue_depth=depth,
        decision_seconds=sums.quantile("decision_seconds", 0.5),
        run_seconds=sums.quantile("run_seconds", 0.5),
        run_seconds_p95=sums.quantile("run_seconds", 0.95),
        cost_usd=sums.totals["cost_usd"],
        hint_cache_rate=sums.share("hint_cache_hits", "hints"),
        prompt_cache_rate=sums.share("cached_tokens", "input_tokens"),
        reuse_rate=sums.share("reused", "runs"),
        answer_score=sums.mean("answer_score"),
    )


def _depths(periods: Sequence[_Sums], depth: int) -> list[int]:
    """The queue's depth at the end of each period, worked back from its present depth."""
    depths = []
    for sums in reversed(periods):
        depths.append(max(0, depth))
        depth += round(sums.totals["reviews_closed"] - sums.totals["reviews_opened"])
    return depths[::-1]


def _wilson(wrong: float, count: float) -> tuple[float, float] | tuple[None, None]:
    if not count:
        return None, None
    middle = (wrong + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(wrong * (count - wrong) / count + _Z**2 / 4) / (count + _Z**2)
    return max(0, middle - half), min(1, middle + half)


def _drift(before: Counter[int], after: Counter[int]) -> float | None:
    if min(before.total(), after.total()) < _MIN_FOR_DRIFT:
        return None
    buckets = range(len(METRICS["answer_score"].buckets))

    def shares(counts: Counter[int]) -> Iterable[float]:
        return ((counts[bucket] + 0.5) / (counts.total() + len(buckets) / 2) for bucket in buckets)

    pairs = zip(shares(before), shares(after), strict=True)
    return sum((new - old) * math.log(new / old) for old, new in pairs)
