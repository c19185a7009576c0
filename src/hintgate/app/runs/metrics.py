"""Measures a run from its steps."""

from collections.abc import Sequence

from hintgate.app.db.database import as_utc, now
from hintgate.app.db.tables import RunRow
from hintgate.app.events.telemetry.events import Event
from hintgate.graph.budget import Usage
from hintgate.graph.state import Step
from hintgate.reward.scorer import LIKELY

_OUTCOMES = {
    "answered": "answered",
    "reused": "reused",
    "pending_review": "escalated",
    "abstained": "abstained",
    "failed": "failed",
}


def stopped(row: RunRow, resumed: bool) -> Event:
    """A run has one "run" event. What a reviewer sets going again is a "resume"."""
    steps = [Step.model_validate(step) for step in row.steps]
    since = max((at for at, step in enumerate(steps) if step.node == "review"), default=len(steps))
    metrics = _spent(steps[since:] if resumed else steps)
    metrics["reviews_opened"] = int(row.status == "pending_review")
    name = "resume" if resumed else "audit_run" if row.audit == "list" else "run"
    if name == "run":
        metrics |= _quality(row, steps)
    about = {"run_id": row.id, "status": row.status, "strategy": row.strategy}
    text = {"question": row.question, "answer": (row.released and row.released["answer"]) or None}
    return Event(name, row.collection, metrics, about | {"checkpoint": row.checkpoint}, text)


def searched(collection: str, steps: Sequence[Step]) -> Event:
    return Event("search", collection, _spent(steps))


def _quality(row: RunRow, steps: Sequence[Step]) -> dict[str, float | None]:
    outcome = _OUTCOMES["reused" if row.reused_from else row.status]
    nodes = [step.node for step in steps if step.node != "critique"]
    hinted = "hint_search" in nodes
    grades = [(at, x.scores["sufficiency"]) for at, x in enumerate(steps) if x.node == "grade"]
    unhinted = [x for at, x in grades if not hinted or at < nodes.index("hint_search")]
    before, after = (unhinted[-1], grades[-1][1]) if unhinted else (None, None)
    supports = [x.scores["support"] for x in steps if x.node == "check" and x.scores]
    redrafted = bool(supports) and nodes[-1] == "check" and len(supports) > 1
    return {
        "runs": 1,
        **{name: int(name == outcome) for name in _OUTCOMES.values()},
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


def _spent(steps: Sequence[Step]) -> dict[str, float | None]:
    usage = sum((step.usage for step in steps), Usage())
    same = ("model_calls", "unpriced_calls", "input_tokens", "cached_tokens", "output_tokens")
    return {
        **{name: getattr(usage, name) for name in (*same, "hint_cache_hits")},
        "cost_usd": usage.priced_usd,
        "hints": sum(step.node == "hint_search" for step in steps),
    }
