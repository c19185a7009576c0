"""Calibrates scores as probabilities, and measures their error, on held-out questions."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from hintgate.reward.trees import Trees
from hintgate.training.prm.tables import Table

_MIN_ROWS = 20  # of each label
_BINS = 10


def calibrated(trees: Trees, held: Table) -> Trees:
    """Returns the trees with Platt scaling folded into the leaves. Scores keep their order."""
    if min(held.labels.sum(), (~held.labels).sum()) < _MIN_ROWS:
        return trees
    logits = logit(np.clip(trees.probabilities(held.values), 1e-9, 1 - 1e-9))
    model = LogisticRegression().fit(logits[:, None], held.labels)
    slope, intercept = float(model.coef_.item()), float(model.intercept_.item())
    if slope <= 0:
        return trees
    nodes = trees.nodes.copy()
    nodes["value"] *= slope
    return replace(trees, bias=slope * trees.bias + intercept, nodes=nodes)


def calibration_error(scores: NDArray[np.float64], good: NDArray[np.bool_]) -> float:
    """Returns the mean gap between a score and the share of such cases that are good."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - good)).sum() / len(scores))
