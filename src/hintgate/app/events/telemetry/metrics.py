"""Every metric. Its name is the same in the log and in CloudWatch, and prefixed in Prometheus."""

from dataclasses import dataclass
from typing import Literal

_SCORES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_RUN = (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7.5, 10, 15, 30, 60, 120, 300)
_WAIT = (10, 30, 60, 300, 900, 1800, *(3600 * hours for hours in (1, 2, 4, 8, 24, 48, 96, 336)))


@dataclass(frozen=True)
class Metric:
    description: str
    kind: Literal["counter", "histogram", "gauge"] = "counter"
    unit: Literal["Count", "Seconds", "None"] = "Count"
    buckets: tuple[float, ...] = ()


def _score(description: str) -> Metric:
    return Metric(description, "histogram", "None", _SCORES)


METRICS = {
    # When the agent first stops. Flags are 0 or 1, so that their mean is a rate.
    "runs": Metric("Questions asked"),
    "answered": Metric("Runs that the gate released"),
    "reused": Metric("Runs that got a reviewer's earlier answer"),
    "escalated": Metric("Runs that went to a reviewer"),
    "abstained": Metric("Runs that gave no answer"),
    "failed": Metric("Runs that failed"),
    "hint_generated": Metric("Runs that used HintSearch"),
    "retrieval_quality_before": _score("Sufficiency after the first search"),
    "retrieval_quality_after": _score("Sufficiency after the last search"),
    "hinted_quality_before": _score("Sufficiency after the first search, where hints followed"),
    "hinted_quality_after": _score("Sufficiency after the last search, where hints were used"),
    "checked": Metric("Runs that wrote a draft"),
    "check_failed": Metric("Runs with a draft that failed the check"),
    "answer_score": _score("The PRM's score for the draft"),
    "run_seconds": Metric("From the question to the first stop", "histogram", "Seconds", _RUN),
    # Then too, and again after a reviewer's retry.
    "model_calls": Metric("Calls of a generative model"),
    "unpriced_calls": Metric("Calls whose cost is unknown"),
    "input_tokens": Metric("Tokens sent, cached ones included"),
    "cached_tokens": Metric("Tokens read from the prompt cache"),
    "output_tokens": Metric("Tokens written"),
    "cost_usd": Metric("Dollars, of the calls whose cost is known", unit="None"),
    "hints": Metric("HintSearch steps"),
    "hint_cache_hits": Metric("Hints taken from the cache"),
    "reviews_opened": Metric("Escalations, those after a retry included"),
    # When a person acts.
    "reviews_closed": Metric("Reviews decided or expired"),
    "decision_seconds": Metric("From escalation to a decision", "histogram", "Seconds", _WAIT),
    "audited": Metric("Released drafts of the uniform sample that were judged"),
    "audited_wrong": Metric("Those of them that were wrong"),
    "praise": Metric("Askers who said that a run helped"),
    "complaints": Metric("Askers who said that it did not"),
    # Read from the database, for all collections together.
    "reviews_pending": Metric("Reviews waiting", "gauge"),
    "reviews_overdue": Metric("Reviews past their deadline", "gauge"),
    "oldest_review_seconds": Metric("Age of the oldest pending review", "gauge", "Seconds"),
    "audits_pending": Metric("Audits waiting", "gauge"),
}
