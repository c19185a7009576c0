"""Chooses the gates from scores that were given to questions the model had not been fitted on."""

import numpy as np
from numpy.typing import NDArray

TARGET_ERROR = 0.10
_ANSWERABLE_LOST = 0.02
_RIGHT_DRAFTS_LOST = 0.05


def relevant(best_search_of_answerable: NDArray[np.float64]) -> float:
    """Abstaining below it loses 2% of the questions that the documents answer."""
    return float(np.quantile(best_search_of_answerable, _ANSWERABLE_LOST))


def junk(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """Dropping the drafts below it loses 5% of the right ones."""
    return float(np.quantile(scores[right], _RIGHT_DRAFTS_LOST)) if right.any() else 0.0


def release(scores: NDArray[np.float64], right: NDArray[np.bool_]) -> float:
    """The loosest threshold with at most 10% wrong above it; 1 if there is none."""
    candidates = np.unique(scores)
    meeting = (x for x in candidates if (~right[scores >= x]).mean() <= TARGET_ERROR)
    return float(next(meeting, 1.0))
