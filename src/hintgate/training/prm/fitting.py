"""Fits one score's trees with scikit-learn and exports them as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits
from treelite.model import TreeAccessor
from treelite.sklearn import import_model

from hintgate.reward.checkpoint import HeadName
from hintgate.reward.trees import NODE, Trees
from hintgate.training.prm.ranking import fit_ranker
from hintgate.training.prm.tables import Table, TooFewExamples

# The fewer rows a score has, the smaller its trees.
_SHAPES: dict[HeadName, dict[str, float]] = {
    "search": {"max_iter": 220, "max_depth": 6, "learning_rate": 0.06, "min_samples_leaf": 60},
    "rerank": {"max_iter": 200, "max_depth": 4, "learning_rate": 0.035, "min_samples_leaf": 40},
    "sufficiency": {"max_iter": 400, "max_depth": 6, "learning_rate": 0.035},
    "choice": {"max_iter": 250, "max_depth": 3, "learning_rate": 0.035, "min_samples_leaf": 40},
    "support": {"max_iter": 250, "max_depth": 3, "learning_rate": 0.03},
    "answer": {"max_iter": 250, "max_depth": 3, "learning_rate": 0.03},
    "prose": {"max_iter": 300, "max_depth": 3, "learning_rate": 0.04, "min_samples_leaf": 10},
    "claim": {"max_iter": 400, "max_depth": 5, "learning_rate": 0.03},
    "conflict": {"max_iter": 120, "max_depth": 3, "learning_rate": 0.05},
    "whole": {"max_iter": 200, "max_depth": 3, "learning_rate": 0.03},
    "reply": {"max_iter": 200, "max_depth": 4, "learning_rate": 0.04},
}

# Directions that must hold on any documents, whatever a training set's quirks suggest.
_RAISES = (
    "first.score", "verifier.", "relevance.", "reader.", "reading.", "answerable.", "agreement.",
    "coverage.", "evidence.", "wording.", "inference.", "judge.",
)  # fmt: skip
_LOWERS = (
    "missing.", "novel.", "numbers.", "dates.", "units.", "names.", "negation.", "contradiction.",
    "uncited.", "rival.",
)  # fmt: skip


@dataclass(frozen=True)
class Recipe:
    per_set: int = 1000
    seed: int = 0
    at_once: int = 3


@dataclass(frozen=True)
class Fitted:
    heads: dict[HeadName, Trees]
    thresholds: dict[str, float]
    metrics: dict[str, float]
    borrowed: tuple[HeadName, ...] = ()
    """The heads taken from the shipped checkpoint, for lack of examples."""


def direction(feature: str) -> int:
    return feature.startswith(_RAISES) - feature.startswith(_LOWERS)


def cross_validated(head: HeadName, rows: Table, seed: int) -> NDArray[np.float64]:
    """Returns each row's score from trees that saw nothing about the same document."""
    scores = np.zeros(len(rows.labels))
    for fold in np.unique(rows.fold):
        trees = fit(head, rows.where(rows.fold != fold), seed)
        scores[rows.fold == fold] = trees.probabilities(rows.values[rows.fold == fold])
    return scores


def fit(head: HeadName, rows: Table, seed: int) -> Trees:
    if head == "plan":
        return fit_ranker(rows, seed)
    if rows.labels.all() or not rows.labels.any():
        raise TooFewExamples(head)
    model = HistGradientBoostingClassifier(
        **_SHAPES[head],
        l2_regularization=10.0,
        max_features=0.3,
        max_bins=127,
        monotonic_cst=None if head == "conflict" else list(map(direction, rows.features)),
        early_stopping=False,
        random_state=seed,
    )
    # A feature that is never known cannot be binned; as a constant it is simply never used.
    values = np.where(np.isnan(rows.values).all(axis=0), np.float32(0), rows.values)
    # OpenMP threads spin while they wait, which is a hundred times slower on a busy machine.
    with threadpool_limits(1):
        expected = model.fit(values, rows.labels).predict_proba(values[:200])[:, 1]
    trees = _export(model, rows.features)
    if not np.allclose(trees.probabilities(values[:200]), expected, atol=1e-6):
        raise RuntimeError("scikit-learn has changed how it stores trees")
    return trees


def _export(classifier: HistGradientBoostingClassifier, features: tuple[str, ...]) -> Trees:
    """Converts the trees through Treelite, since scikit-learn has no public view of them."""
    model = import_model(classifier)
    trees = [model.get_tree_accessor(index) for index in range(model.num_tree)]
    roots = np.cumsum([0, *(len(tree.get_field("cleft")) for tree in trees[:-1])], dtype=np.int32)
    nodes = np.concatenate(list(map(_nodes, trees, roots.tolist())))
    bias = float(model.get_header_accessor().get_field("base_scores")[0])
    return Trees(features, bias, int(model.get_tree_depth().max()), roots, nodes)


def _nodes(tree: TreeAccessor, root: int) -> NDArray[np.void]:
    """Returns one tree's nodes. An inner node gets its leaves' mean, weighted by their rows."""
    left, right, counts = map(tree.get_field, ("cleft", "cright", "data_count"))
    nodes, own, leaf = np.zeros(len(left), dtype=NODE), np.arange(len(left)), left < 0
    nodes["feature"] = np.where(leaf, 0, tree.get_field("split_index"))
    nodes["threshold"] = tree.get_field("threshold")
    nodes["missing_left"] = tree.get_field("default_left")
    nodes["value"] = tree.get_field("leaf_value")
    nodes["left"], nodes["right"] = root + np.where(leaf, own, [left, right])
    for parent in own[~leaf][::-1]:  # children come after their parent
        children = [left[parent], right[parent]]
        nodes["value"][parent] = np.average(nodes["value"][children], weights=counts[children])
    return nodes
