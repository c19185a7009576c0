"""Chooses the gates from scores that were given to questions the model had not been fitted on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

TARGET_ERROR = 0.10
_ANSWERABLE_LOST = 0.02
_OFF_TOPIC_STOPPED = 0.75
_RIGHT_DRAFTS_LOST = 0.05


def relevant(answerable: Sequence[float], off_topic: Sequence[float]) -> float:
    """From each run's best search score. No higher than is needed to stop most off-topic ones.

    Where many passages say the same thing they share the score, so a low one proves little, and
    the draft's own scores are the better judge.
    """
    loses_few = np.quantile(answerable, _ANSWERABLE_LOST)
    stops_most = np.quantile(off_topic, _OFF_TOPIC_STOPPED) if off_topic else loses_few / 4
    return float(min(loses_few, stops_most))


def junk(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """Dropping the drafts below it loses 5% of the right ones."""
    return float(np.quantile(scores[right], _RIGHT_DRAFTS_LOST)) if right.any() else 0.0


def release(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The loosest threshold with at most 10% wrong above it; 1 if there is none."""
    candidates = np.unique(scores)
    meeting = (x for x in candidates if (~right[scores >= x]).mean() <= TARGET_ERROR)
    return float(next(meeting, 1.0))
