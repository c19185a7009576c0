"""Chooses the gates from scores that were given to questions the model had not been fitted on."""

import numpy as np
from numpy.typing import NDArray

from hintgate.reward.scorer import LIKELY

TARGET_ERROR = 0.10
_ANSWERABLE_LOST = 0.02
_OFF_TOPIC_STOPPED = 0.75
_RIGHT_DRAFTS_LOST = 0.05
_MAX_REVIEWED = 0.2
_PROSE_ERROR = 0.03
_RIGHT_PROSE_LOST = 0.01
_MIN_SURE_DRAFTS = 30


def relevant(answerable: NDArray[np.float64], off_topic: NDArray[np.float64]) -> float:
    """The floor for a run's best search score: just high enough to stop most off-topic runs.

    Where many passages say the same thing they share the score, so a low one proves little, and
    the draft's own scores are the better judge.
    """
    loses_few = np.quantile(answerable, _ANSWERABLE_LOST) if len(answerable) else 0.0
    stops_most = np.quantile(off_topic, _OFF_TOPIC_STOPPED) if len(off_topic) else loses_few / 4
    return float(min(loses_few, stops_most))


def junk(scores: NDArray[np.float64], right: NDArray[np.bool_], release: float) -> float:
    """The score below which drafts are dropped: 5% of right ones, or more to spare reviewers."""
    loses_few = np.quantile(scores[right], _RIGHT_DRAFTS_LOST) if right.any() else 0.0
    spares = np.quantile(scores, max(0.0, (scores < release).mean() - _MAX_REVIEWED))
    return float(min(release, max(loses_few, spares)))


def release(
    scores: NDArray[np.float64], right: NDArray[np.bool_], error: float = TARGET_ERROR
) -> float:
    """The loosest threshold with at most that share wrong above it; 1 if there is none."""
    candidates = np.unique(scores)
    released = len(scores) - np.searchsorted(np.sort(scores), candidates)
    wrong = (~right).sum() - np.searchsorted(np.sort(scores[~right]), candidates)
    return float(candidates[wrong <= error * released].min(initial=1.0))


def prose_release(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The threshold for checked prose: a half, unless over 3% of the drafts above it are wrong.

    Few of them are wrong, and the lowest score that one of them had is mere chance.
    """
    likely = scores >= LIKELY
    if likely.any() and (~right[likely]).mean() <= _PROSE_ERROR:
        return LIKELY
    return release(scores[likely], right[likely], _PROSE_ERROR)


def prose_junk(
    scores: NDArray[np.float64], right: NDArray[np.bool_], backed: NDArray[np.bool_]
) -> float:
    """The score below which unbacked drafts are dropped, losing 1% of all the right ones."""
    at_risk, lost = np.sort(scores[right & ~backed]), int(_RIGHT_PROSE_LOST * right.sum())
    return float(at_risk[min(lost, len(at_risk) - 1)]) if len(at_risk) else 0.0


def prose_sure(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The loosest score before the judge with at most 3% wrong, if enough drafts reach it."""
    loosest = release(scores, right, _PROSE_ERROR)
    return loosest if (scores >= loosest).sum() >= _MIN_SURE_DRAFTS else 1.0
