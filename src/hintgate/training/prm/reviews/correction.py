"""Corrects a trained score from a few hundred labels.

That is too few to grow trees from. So the score's logit is kept, and a ridge regression adds a
step function of each feature to it. The steps are stored as one-split trees among the others.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from hintgate.reward.trees import NODE, Trees
from hintgate.training.prm.fitting import direction

Values = NDArray[np.float32]
Labels = NDArray[np.bool_]
Floats = NDArray[np.float64]

_CUTS = (0.2, 0.4, 0.6, 0.8)
_PENALTIES = (3.0, 10.0, 30.0, 100.0, 1000.0)
_FOLDS = 5
_LIGHT_PENALTY = 0.5  # on the intercept, and on the slope's distance from 1


def corrected(trees: Trees, values: Values, good: Labels, folds: NDArray[np.int64]) -> Trees:
    """Returns the corrected trees. `folds` groups the rows for cross-validating the penalty."""
    logits, splits = trees.logits(values), _splits(values)
    above = np.array([values[:, at] > cut for at, cut in splits], dtype=float)
    above = above.reshape(len(splits), len(values)).T
    means = above.mean(axis=0)
    inputs = np.column_stack([np.ones(len(good)), logits, above - means])
    signs = [direction(trees.features[at]) for at, _ in splits]

    def held_out_loss(penalty: float) -> float:
        total = 0.0
        for held in (folds % _FOLDS == fold for fold in range(_FOLDS)):
            weights = _fit(inputs[~held], good[~held], signs, penalty)
            total += log_loss(logits[held] + inputs[held] @ weights, good[held]).sum()
        return total

    intercept, slope, *steps = _fit(inputs, good, signs, min(_PENALTIES, key=held_out_loss))
    nodes = trees.nodes.copy()
    nodes["value"] *= 1 + slope
    stumps, roots = [nodes], list(trees.roots)
    for (at, cut), step, mean in zip(splits, steps, means, strict=True):
        if step:
            roots.append(root := len(nodes) + 3 * (len(stumps) - 1))
            split = (at, cut, True, root + 1, root + 2, 0)
            low = (0, 0, True, root + 1, root + 1, -step * mean)
            high = (0, 0, True, root + 2, root + 2, step * (1 - mean))
            stumps.append(np.array([split, low, high], dtype=NODE))
    return replace(
        trees,
        bias=float((1 + slope) * trees.bias + intercept),
        roots=np.array(roots, dtype=np.int32),
        nodes=np.concatenate(stumps),
    )


def log_loss(logits: Floats, good: Labels) -> Floats:
    return np.asarray(np.logaddexp(0, np.where(good, -logits, logits)))


def _splits(values: Values) -> list[tuple[int, float]]:
    splits = []
    for at, column in enumerate(values.T):
        if len(known := column[~np.isnan(column)]):
            cuts = np.unique(np.quantile(known, _CUTS, method="lower"))
            splits += [(at, float(cut)) for cut in cuts if cut < known.max()]
    return splits


def _fit(inputs: Floats, good: Labels, signs: list[int], penalty: float) -> Floats:
    penalties = np.array([_LIGHT_PENALTY, 4 * _LIGHT_PENALTY, *[penalty] * len(signs)])

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = inputs[:, 1] + inputs @ weights
        gradient = inputs.T @ (expit(logits) - good) + penalties * weights
        return log_loss(logits, good).sum() + penalties @ weights**2 / 2, gradient

    # A feature keeps the direction that it must have on any documents.
    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    start = np.zeros(inputs.shape[1])
    result = minimize(loss, start, jac=True, bounds=[(None, None), (-0.8, None), *bounds])
    return np.asarray(result.x)
