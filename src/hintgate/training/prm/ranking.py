"""Fits the plan score with RAG-Gym's pairwise loss: log(1 + exp(worse - better)) over siblings.

scikit-learn has no ranking objective, so this boosts its regression trees by Newton's method.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor

from hintgate.reward.trees import NODE, Trees
from hintgate.training.prm.tables import Table, TooFewExamples

_TREES, _DEPTH, _RATE, _LEAF = 120, 5, 0.1, 40
_MARGIN = 0.2  # between two plan values, for the pair to count


def pairs(rows: Table) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Returns each pair's better row, its worse row, and a weight. A step's weights sum to 1."""
    better, worse, weights = [], [], []
    for siblings in np.split(np.arange(len(rows.step)), np.flatnonzero(np.diff(rows.step)) + 1):
        gaps = rows.worth[siblings, None] - rows.worth[None, siblings]
        first, second = np.nonzero(gaps > _MARGIN)
        better.append(siblings[first])
        worse.append(siblings[second])
        weights.append(gaps[first, second] / (gaps[first, second].sum() or 1))
    return np.concatenate(better), np.concatenate(worse), np.concatenate(weights)


def fit_ranker(rows: Table, seed: int) -> Trees:
    better, worse, weights = pairs(rows)
    if not len(better):
        raise TooFewExamples("plan")
    count, rng = len(rows.labels), np.random.RandomState(seed)
    used = np.union1d(better, worse)
    scores, exported, roots = np.zeros(count), [], [0]
    for _ in range(_TREES):
        wrong = expit(scores[worse] - scores[better])
        slopes, curves = weights * wrong, weights * wrong * (1 - wrong)
        gradient = np.bincount(better, slopes, count) - np.bincount(worse, slopes, count)
        curvature = np.bincount(better, curves, count) + np.bincount(worse, curves, count) + 1e-3
        tree = DecisionTreeRegressor(
            max_depth=_DEPTH, min_samples_leaf=_LEAF, max_features=0.4, random_state=rng
        )
        tree.fit(rows.values[used], (gradient / curvature)[used], sample_weight=curvature[used])
        scores[used] += _RATE * tree.predict(rows.values[used])
        exported.append(_nodes(tree.tree_, roots[-1]))
        roots.append(roots[-1] + len(exported[-1]))
    nodes = np.concatenate(exported)
    return Trees(rows.features, 0.0, _DEPTH, np.array(roots[:-1], np.int32), nodes)


def _nodes(tree: Any, root: int) -> NDArray[np.void]:
    """Returns the nodes of a regressor's `tree_`, whose arrays scikit-learn documents."""
    nodes, own = np.zeros(tree.node_count, dtype=NODE), np.arange(tree.node_count)
    leaf = tree.children_left < 0
    nodes["feature"] = np.maximum(tree.feature, 0)
    nodes["threshold"] = tree.threshold
    nodes["missing_left"] = tree.missing_go_to_left
    nodes["left"] = root + np.where(leaf, own, tree.children_left)
    nodes["right"] = root + np.where(leaf, own, tree.children_right)
    nodes["value"] = _RATE * tree.value.ravel()
    return nodes
