"""An evaluation's figures, each with a 95% interval."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest, rankdata

from hintgate.training.evaluation import thresholds
from hintgate.training.evaluation.certification import certify
from hintgate.training.evaluation.results import Result, Stage

_RESAMPLES = 2000


class Figure(BaseModel):
    value: float
    low: float
    high: float
    n: int


def summarise(results: Sequence[Result]) -> dict[str, Figure]:
    """All figures by name. One that no question has the labels for is left out."""
    drafted = [row for row in results if row.status]
    released = [row for row in drafted if row.status == "answered"]
    marked = [row for row in drafted if row.right is not None or row.confidence is None]
    gains = (row.recall - (row.hybrid_recall or 0) for row in results if row.recall is not None)
    costs = [row.cost_usd for row in results]
    by_model = any(row.mark_reason is not None for row in results)
    unmarked = [row.mark_failed for row in drafted]
    failed = [row.status == "failed" for row in drafted]
    answerable = [row.status == "answered" for row in drafted if row.answerable]
    unanswerable = [row.status == "answered" for row in drafted if not row.answerable]
    figures = {
        **_headline(drafted),
        "served_by_rule": share(
            row.status == "answered" and bool(row.right_by_rule)
            for row in drafted
            if by_model and row.served is not None
        ),
        "error_by_rule": share(
            not row.right_by_rule for row in released if by_model and row.right_by_rule is not None
        ),
        "unmarked": share(unmarked) if any(unmarked) else None,
        "recall_at_5": share(row.recall for row in results),
        "hybrid_recall_at_5": share(row.hybrid_recall for row in results),
        "recall_gain": bootstrap(gains),
        "exact_match": share(row.exact_match for row in results),
        "f1": share(row.f1 for row in results),
        "released": share(row.status == "answered" for row in drafted),
        "released_at_target": _released_at_target(marked),
        "released_if_certified": _released_if_certified(marked),
        "abstained": share(row.status == "abstained" for row in drafted),
        "failed": share(failed) if any(failed) else None,
        "answerable_released": share(answerable) if unanswerable else None,
        "unanswerable_released": share(unanswerable),
        "hint_search": share(row.searches > 1 for row in results),
        "sufficiency_auroc": auroc((row.sufficiency, row.sufficient) for row in results),
        "answer_auroc": auroc((row.confidence, row.right) for row in results),
        "steps": bootstrap(row.steps for row in results),
        "reranked": bootstrap((row.reranked for row in results), np.median),
        "model_calls": bootstrap(row.model_calls for row in drafted),
        "cost_usd": bootstrap(costs) if None not in costs and any(costs) else None,
        "median_seconds": bootstrap((row.seconds for row in results), np.median),
        "p95_seconds": bootstrap((row.seconds for row in results), partial(np.quantile, q=0.95)),
    }
    return {name: figure for name, figure in figures.items() if figure}


def by_type(results: Sequence[Result]) -> dict[str, dict[str, Figure]]:
    """Served, wrong, helped and reviews for each type of question, the commonest first."""
    drafted = [row for row in results if row.status]
    types = Counter(row.type for row in drafted if row.type).most_common()
    return {name: _headline([row for row in drafted if row.type == name]) for name, _ in types}


def losses(results: Sequence[Result]) -> dict[Stage, list[Result]]:
    """The answerable questions that were not served, by the stage that lost them, in its order."""
    return {stage: [row for row in results if row.lost_at == stage] for stage in get_args(Stage)}


def _headline(results: Sequence[Result]) -> dict[str, Figure]:
    """The four main figures, always shown together: any one can be met at the others' cost."""
    released = [row for row in results if row.status == "answered" and row.right is not None]
    figures = {
        "served": share(row.served for row in results),
        "error_among_released": share(not row.right for row in released),
        "helped": share(row.helped for row in results),
        "reviewed": share(row.status == "pending_review" for row in results),
    }
    return {name: figure for name, figure in figures.items() if figure}


def bootstrap(
    values: Iterable[float | None], statistic: Callable[[Any], Any] = np.mean
) -> Figure | None:
    """A percentile interval over questions, seeded so that it is the same each time."""
    sample = np.array([value for value in values if value is not None], dtype=float)
    if not len(sample):
        return None
    rng = np.random.default_rng(0)
    resampled = [statistic(rng.choice(sample, len(sample))) for _ in range(_RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Figure(value=statistic(sample), low=low, high=high, n=len(sample))


def auroc(scored: Iterable[tuple[float | None, bool | None]]) -> Figure | None:
    """How often a good case outscores a bad one. None unless there are both."""
    pairs = np.array([pair for pair in scored if None not in pair], dtype=float).reshape(-1, 2)

    def area(indices: Any) -> float:
        scores, good = pairs[indices.astype(int)].T
        goods, bads = good.sum(), (1 - good).sum()
        wins = rankdata(scores) @ good - goods * (goods + 1) / 2
        return float(wins / (goods * bads)) if goods and bads else 0.5

    return bootstrap(range(len(pairs)), area) if len(set(pairs[:, 1])) == 2 else None


def _released_at_target(marked: Sequence[Result]) -> Figure | None:
    """The share released at the target error. Optimistic: its threshold is fitted to these."""
    scores = np.array([(row.confidence or 0.0) if row.releasable else -1.0 for row in marked])
    right = np.array([bool(row.right) for row in marked])

    def released(indices: Any) -> float:
        drawn, good = scores[indices.astype(int)], right[indices.astype(int)]
        return float((drawn >= thresholds.release(drawn[drawn >= 0], good[drawn >= 0])).mean())

    return bootstrap(range(len(marked)), released)


def _released_if_certified(marked: Sequence[Result]) -> Figure | None:
    """What `calibrate` would certify on these same questions."""
    eligible = [row for row in marked if row.releasable]
    scores, right = [row.confidence or 0 for row in eligible], [bool(row.right) for row in eligible]
    point = certify(scores, right, len(marked), thresholds.TARGET_ERROR).certified
    threshold = point.threshold if point else np.inf
    return share(row.releasable and (row.confidence or 0) >= threshold for row in marked)


def share(values: Iterable[float | None]) -> Figure | None:
    figure = bootstrap(values)
    if figure and figure.value in (0, 1):
        # Resampling ten right answers says the error is surely zero. The exact interval does not.
        exact = binomtest(round(figure.value * figure.n), figure.n).proportion_ci()
        return Figure(value=figure.value, low=exact.low, high=exact.high, n=figure.n)
    return figure
