"""Chooses the gates from scores that were given to questions the model had not been fitted on."""

import numpy as np
from numpy.typing import NDArray

TARGET_ERROR = 0.10
_ANSWERABLE_LOST = 0.02
_OFF_TOPIC_STOPPED = 0.75
_RIGHT_DRAFTS_LOST = 0.05


def relevant(answerable: NDArray[np.float64], off_topic: NDArray[np.float64]) -> float:
    """From each run's best search score. No higher than is needed to stop most off-topic ones.

    Where many passages say the same thing they share the score, so a low one proves little, and
    the draft's own scores are the better judge.
    """
    loses_few = np.quantile(answerable, _ANSWERABLE_LOST) if len(answerable) else 0.0
    stops_most = np.quantile(off_topic, _OFF_TOPIC_STOPPED) if len(off_topic) else loses_few / 4
    return float(min(loses_few, stops_most))


def junk(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """Dropping the drafts below it loses 5% of the right ones."""
    return float(np.quantile(scores[right], _RIGHT_DRAFTS_LOST)) if right.any() else 0.0


def release(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The loosest threshold with at most 10% wrong above it; 1 if there is none."""
    candidates = np.unique(scores)
    released, wrong = (
        len(x) - np.searchsorted(np.sort(x), candidates) for x in (scores, scores[~right])
    )
    return float(candidates[wrong <= TARGET_ERROR * released].min(initial=1.0))
