"""Chooses the gates from scores that were given to questions the model had not been fitted on."""

import numpy as np
from numpy.typing import NDArray

from hintgate.reward.scorer import LIKELY

TARGET_ERROR = 0.10
_ANSWERABLE_LOST = 0.02
_OFF_TOPIC_STOPPED = 0.75
_RIGHT_DRAFTS_LOST = 0.05
_MOST_REVIEWED = 0.2
_PROSE_ERROR = 0.03
_RIGHT_PROSE_LOST = 0.01
_FEWEST_SURE = 30


def relevant(answerable: NDArray[np.float64], off_topic: NDArray[np.float64]) -> float:
    """From each run's best search score. No higher than is needed to stop most off-topic ones.

    Where many passages say the same thing they share the score, so a low one proves little, and
    the draft's own scores are the better judge.
    """
    loses_few = np.quantile(answerable, _ANSWERABLE_LOST) if len(answerable) else 0.0
    stops_most = np.quantile(off_topic, _OFF_TOPIC_STOPPED) if len(off_topic) else loses_few / 4
    return float(min(loses_few, stops_most))


def junk(scores: NDArray[np.float64], right: NDArray[np.bool_], release: float) -> float:
    """Dropping the drafts below it loses 5% of the right ones, or more to spare the reviewers."""
    loses_few = np.quantile(scores[right], _RIGHT_DRAFTS_LOST) if right.any() else 0.0
    spares = np.quantile(scores, max(0.0, (scores < release).mean() - _MOST_REVIEWED))
    return float(min(release, max(loses_few, spares)))


def release(
    scores: NDArray[np.float64], right: NDArray[np.bool_], error: float = TARGET_ERROR
) -> float:
    """The loosest threshold with at most that share wrong above it; 1 if there is none."""
    candidates = np.unique(scores)
    released, wrong = (
        len(x) - np.searchsorted(np.sort(x), candidates) for x in (scores, scores[~right])
    )
    return float(candidates[wrong <= error * released].min(initial=1.0))


def prose_release(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """From the drafts that passed their check: a half, unless over 3% of those above it are wrong.

    Few of them are wrong, and the lowest score that one of them had is mere chance.
    """
    likely = scores >= LIKELY
    if likely.any() and (~right[likely]).mean() <= _PROSE_ERROR:
        return LIKELY
    return release(scores[likely], right[likely], _PROSE_ERROR)


def prose_junk(
    scores: NDArray[np.float64], right: NDArray[np.bool_], backed: NDArray[np.bool_]
) -> float:
    """Dropping the unbacked drafts below it loses 1% of all the right ones."""
    at_risk, lost = np.sort(scores[right & ~backed]), int(_RIGHT_PROSE_LOST * right.sum())
    return float(at_risk[min(lost, len(at_risk) - 1)]) if len(at_risk) else 0.0


def prose_sure(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """From scores given before the judge: the loosest with 3% wrong, if enough drafts show it."""
    loosest = release(scores, right, _PROSE_ERROR)
    return loosest if (scores >= loosest).sum() >= _FEWEST_SURE else 1.0
