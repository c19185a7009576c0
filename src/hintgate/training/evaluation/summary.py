"""An evaluation's figures, each with a 95% interval."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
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
    """A figure that no question has the labels for is left out."""
    drafted = [x for x in results if x.status]
    released = [x for x in drafted if x.status == "answered"]
    gains = (x.recall - (x.hybrid_recall or 0) for x in results if x.recall is not None)
    costs = [x.cost_usd for x in results]
    by_model = any(x.mark_reason is not None for x in results)
    figures = {
        **_headline(drafted),
        "served_by_rule": share(
            x.status == "answered" and bool(x.right_by_rule)
            for x in drafted
            if by_model and x.served is not None
        ),
        "error_by_rule": share(
            not x.right_by_rule for x in released if by_model and x.right_by_rule is not None
        ),
        "unmarked": share(x.mark_failed for x in drafted)
        if any(x.mark_failed for x in drafted)
        else None,
        "recall_at_5": share(x.recall for x in results),
        "hybrid_recall_at_5": share(x.hybrid_recall for x in results),
        "recall_gain": bootstrap(gains),
        "exact_match": share(x.exact_match for x in results),
        "f1": share(x.f1 for x in results),
        "released": share(x.status == "answered" for x in drafted),
        "released_at_target": _released_at_target(drafted),
        "released_if_certified": _released_if_certified(drafted),
        "abstained": share(x.status == "abstained" for x in drafted),
        "failed": share(x.status == "failed" for x in drafted)
        if any(x.status == "failed" for x in drafted)
        else None,
        "answerable_released": share(x.status == "answered" for x in drafted if x.answerable)
        if not all(x.answerable for x in drafted)
        else None,
        "unanswerable_released": share(x.status == "answered" for x in drafted if not x.answerable),
        "hint_search": share(x.searches > 1 for x in results),
        "sufficiency_auroc": auroc((x.sufficiency, x.sufficient) for x in results),
        "answer_auroc": auroc((x.confidence, x.right) for x in results),
        "steps": bootstrap(x.steps for x in results),
        "reranked": bootstrap((x.reranked for x in results), np.median),
        "model_calls": bootstrap(x.model_calls for x in drafted),
        "cost_usd": bootstrap(costs) if None not in costs and any(costs) else None,
        "median_seconds": bootstrap((x.seconds for x in results), np.median),
        "p95_seconds": bootstrap((x.seconds for x in results), lambda x: np.quantile(x, 0.95)),
    }
    return {name: figure for name, figure in figures.items() if figure}


def by_type(results: Sequence[Result]) -> dict[str, dict[str, Figure]]:
    """Served, wrong, helped and reviews for each type of question, the commonest first."""
    drafted = [result for result in results if result.status]
    types = Counter(result.type for result in drafted if result.type)
    return {
        name: _headline([result for result in drafted if result.type == name])
        for name, _ in types.most_common()
    }


def losses(results: Sequence[Result]) -> dict[Stage, list[Result]]:
    """The answerable questions that were not served, by the stage that lost them, in its order."""
    return {
        stage: [result for result in results if result.lost_at == stage]
        for stage in get_args(Stage)
    }


def _headline(results: Sequence[Result]) -> dict[str, Figure]:
    """Always given together, since any one can be met by giving up the others."""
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

    def area(drawn: Any) -> float:
        scores, good = pairs[drawn.astype(int)].T
        goods, bads = good.sum(), (1 - good).sum()
        wins = rankdata(scores) @ good - goods * (goods + 1) / 2
        return float(wins / (goods * bads)) if goods and bads else 0.5

    return bootstrap(range(len(pairs)), area) if len(set(pairs[:, 1])) == 2 else None


def _released_at_target(results: Sequence[Result]) -> Figure | None:
    """Read off these results' own curve, so it flatters what a threshold fixed beforehand gives."""
    marked = [x for x in results if x.right is not None or x.confidence is None]
    scores = np.array([(x.confidence or 0.0) if x.releasable else -1.0 for x in marked])
    right = np.array([bool(x.right) for x in marked])

    def released(drawn: Any) -> float:
        some, good = scores[drawn.astype(int)], right[drawn.astype(int)]
        return float((some >= thresholds.release(some[some >= 0], good[some >= 0])).mean())

    return bootstrap(range(len(marked)), released)


def _released_if_certified(results: Sequence[Result]) -> Figure | None:
    """What `calibrate` would certify on these same questions."""
    marked = [x for x in results if x.right is not None or x.confidence is None]
    eligible = [x for x in marked if x.releasable]
    scores, right = [x.confidence or 0 for x in eligible], [bool(x.right) for x in eligible]
    at = certify(scores, right, len(marked), thresholds.TARGET_ERROR).certified
    return share(bool(at and x.releasable and (x.confidence or 0) >= at.threshold) for x in marked)


def share(values: Iterable[float | None]) -> Figure | None:
    figure = bootstrap(values)
    if figure and figure.value in (0, 1):
        # Resampling ten right answers says the error is surely zero. The exact interval does not.
        exact = binomtest(round(figure.value * figure.n), figure.n).proportion_ci()
        return Figure(value=figure.value, low=exact.low, high=exact.high, n=figure.n)
    return figure
