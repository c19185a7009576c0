"""Measures a run from its steps."""

from collections.abc import Sequence

from hintgate.app.db.database import as_utc, now
from hintgate.app.db.tables import RunRow
from hintgate.app.events.telemetry.events import Event
from hintgate.graph.budget import Usage
from hintgate.graph.state import Step
from hintgate.reward.scorer import LIKELY

_OUTCOMES = ("answered", "reused", "escalated", "abstained", "failed")


def stopped(row: RunRow, resumed: bool) -> Event:
    """Return the event for a stop: "run" for the first, "resume" after a reviewer's decision."""
    steps = [Step.model_validate(step) for step in row.steps]
    since = max((at for at, step in enumerate(steps) if step.node == "review"), default=len(steps))
    metrics = _usage_metrics(steps[since:] if resumed else steps)
    metrics["reviews_opened"] = int(row.status == "pending_review")
    name = "resume" if resumed else "audit_run" if row.audit == "list" else "run"
    if name == "run":
        metrics |= _quality(row, steps)
    about = {"run_id": row.id, "status": row.status, "strategy": row.strategy}
    text = {"question": row.question, "answer": (row.released and row.released["answer"]) or None}
    return Event(name, row.collection, metrics, about | {"checkpoint": row.checkpoint}, text)


def searched(collection: str, steps: Sequence[Step]) -> Event:
    return Event("search", collection, _usage_metrics(steps))


def _quality(row: RunRow, steps: Sequence[Step]) -> dict[str, float | None]:
    status = "escalated" if row.status == "pending_review" else row.status
    outcome = "reused" if row.reused_from else status
    nodes = [step.node for step in steps if step.node != "critique"]
    hinted = "hint_search" in nodes
    grades = [
        (at, step.scores["sufficiency"]) for at, step in enumerate(steps) if step.node == "grade"
    ]
    unhinted = [score for at, score in grades if not hinted or at < nodes.index("hint_search")]
    before, after = (unhinted[-1], grades[-1][1]) if unhinted else (None, None)
    supports = [step.scores["support"] for step in steps if step.node == "check" and step.scores]
    redrafted = len(supports) > 1 and nodes[-1] == "check"
    return {
        "runs": 1,
        **{name: int(name == outcome) for name in _OUTCOMES},
        "hint_generated": int(hinted),
        "retrieval_quality_before": before,
        "retrieval_quality_after": after,
        "hinted_quality_before": before if hinted else None,
        "hinted_quality_after": after if hinted else None,
        "checked": int(bool(supports)),
        "check_failed": int(redrafted or min(supports, default=1) < LIKELY),
        "answer_score": row.confidence,
        "run_seconds": round(max(0, (now() - as_utc(row.created_at)).total_seconds()), 4),
    }


def _usage_metrics(steps: Sequence[Step]) -> dict[str, float | None]:
    usage = sum((step.usage for step in steps), Usage())
    copied = ("model_calls", "unpriced_calls", "input_tokens", "cached_tokens", "output_tokens")
    return {
        **{name: getattr(usage, name) for name in (*copied, "hint_cache_hits")},
        "cost_usd": usage.priced_usd,
        "hints": sum(step.node == "hint_search" for step in steps),
    }
