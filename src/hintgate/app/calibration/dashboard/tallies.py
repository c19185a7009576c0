"""The charts' figures, from the tallies. They hold no text, so groups play no part."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.calibration.dashboard.decisions import Decided, median_wait
from hintgate.app.calibration.dashboard.inference import wilson
from hintgate.app.calibration.dashboard.schemas import Point
from hintgate.app.db.tables import TallyRow, UntalliedRow
from hintgate.app.documents.provenance import within
from hintgate.app.events.telemetry.metrics import METRICS
from hintgate.app.events.telemetry.tallies import bucket_of, period_of

_COMPARED = ("answer_score", "runs", "escalated")


@dataclass
class Sums:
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


def read_tallies(
    session: Session, caller: Principal, collection: str | None, span: int, first: int, count: int
) -> tuple[list[Sums], Sums, Sums]:
    """Return the sums of each period, of them all, and of as many periods before."""
    only = {"collection": collection} if collection else {}
    key = (TallyRow.period, TallyRow.metric, TallyRow.bucket)
    summed = select(*key, func.sum(TallyRow.observations), func.sum(TallyRow.total))
    wanted = (TallyRow.period >= first) | TallyRow.metric.in_(_COMPARED)
    summed = summed.filter_by(span=span, **only).where(TallyRow.period >= first - count, wanted)
    summed = summed.where(within(caller, TallyRow.collection))
    periods, whole, before = [Sums() for _ in range(count)], Sums(), Sums()
    latest = select(UntalliedRow.at, UntalliedRow.metrics).filter_by(**only)
    untallied = [
        (number, metric, bucket_of(metric, value), 1, value)
        for at, metrics in session.execute(latest.where(within(caller, UntalliedRow.collection)))
        if (number := period_of(at, span)) >= first - count
        for metric, value in metrics.items()
    ]
    tallied = session.execute(summed.group_by(*key))
    for number, metric, bucket, observations, total in (*tallied, *untallied):
        index = min(number - first, count - 1)
        for sums in (before,) if number < first else (whole, periods[index]):
            sums.add(metric, bucket, int(observations), total)
    return periods, whole, before


def point_of(start: datetime, sums: Sums, depth: int, decisions: Sequence[Decided]) -> Point:
    counted = ("runs", "answered", "reused", "escalated", "abstained", "failed", "audited")
    low, high = wilson(sums.totals["audited_wrong"], sums.totals["audited"])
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
        decision_seconds=median_wait(decisions),
        run_seconds_mean=sums.mean("run_seconds"),
        run_seconds=sums.quantile("run_seconds", 0.5),
        run_seconds_p95=sums.quantile("run_seconds", 0.95),
        cost_usd=sums.totals["cost_usd"],
        hint_cache_rate=sums.share("hint_cache_hits", "hints"),
        prompt_cache_rate=sums.share("cached_tokens", "input_tokens"),
        reuse_rate=sums.share("reused", "runs"),
        answer_score=sums.mean("answer_score"),
    )
