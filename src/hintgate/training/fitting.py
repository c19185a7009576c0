"""Fits one score's trees with scikit-learn and exports them as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from hintgate.errors import InvalidInput
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.trees import NODE, Trees
from hintgate.training.rollouts import Rollout

# The fewer rows a score has, the smaller its trees.
_SHAPES: dict[HeadName, dict[str, float]] = {
    "search": {"max_iter": 220, "max_depth": 6, "learning_rate": 0.06, "min_samples_leaf": 60},
    "rerank": {"max_iter": 200, "max_depth": 4, "learning_rate": 0.035, "min_samples_leaf": 40},
    "sufficiency": {"max_iter": 400, "max_depth": 6, "learning_rate": 0.035},
    "support": {"max_iter": 200, "max_depth": 3, "learning_rate": 0.03},
    "answer": {"max_iter": 200, "max_depth": 3, "learning_rate": 0.03},
}

# Directions that must hold on any documents, whatever a training set's quirks suggest.
_RAISES = (
    "first.score",
    "relevance.",
    "reader.",
    "agreement.",
    "copy.",
    "coverage.",
    "evidence.",
    "form.fits",
)
_LOWERS = ("missing.",)


class TooFewExamples(InvalidInput):
    def __init__(self, head: HeadName) -> None:
        super().__init__(
            f"The questions gave no mix of good and bad steps to train the {head} score on.",
            "Add questions (a few hundred at least, some of them hard), or raise --per-set.",
        )


@dataclass(frozen=True)
class Table:
    features: tuple[str, ...]
    values: NDArray[np.float32]
    labels: NDArray[np.bool_]
    rollout: NDArray[np.int64]
    """For each row, the position of the rollout that it came from."""

    def where(self, chosen: NDArray[np.bool_]) -> "Table":
        return Table(self.features, self.values[chosen], self.labels[chosen], self.rollout[chosen])


def table(head: HeadName, rollouts: Sequence[Rollout]) -> Table:
    parts = [(at, rows) for at, x in enumerate(rollouts) for rows in x.rows.get(head, [])]
    if not parts:
        raise TooFewExamples(head)
    features = tuple(sorted(parts[0][1].features))
    orders = {x: [x.index(name) for name in features] for x in {r.features for _, r in parts}}
    return Table(
        features,
        np.concatenate([rows.values[:, orders[rows.features]] for _, rows in parts]),
        np.array([label for _, rows in parts for label in rows.labels]),
        np.array([at for at, rows in parts for _ in rows.labels]),
    )


def fit(head: HeadName, rows: Table, seed: int) -> Trees:
    if rows.labels.all() or not rows.labels.any():
        raise TooFewExamples(head)
    model = HistGradientBoostingClassifier(
        **_SHAPES[head],
        l2_regularization=10.0,
        max_features=0.3,
        max_bins=127,
        monotonic_cst=[x.startswith(_RAISES) - x.startswith(_LOWERS) for x in rows.features],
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


def _export(model: Any, features: tuple[str, ...]) -> Trees:
    """scikit-learn has no public view of these trees, which is why `fit` checks the result."""
    sources = [predictor.nodes for (predictor,) in model._predictors]
    roots = np.cumsum([0, *map(len, sources[:-1])], dtype=np.int32)
    exported = []
    for root, source in zip(roots, sources, strict=True):
        nodes = np.zeros(len(source), dtype=NODE)
        leaf, own = source["is_leaf"].astype(bool), np.arange(len(source))
        nodes["feature"] = source["feature_idx"]
        nodes["threshold"] = source["num_threshold"]
        nodes["missing_left"] = source["missing_go_to_left"]
        nodes["value"] = source["value"]
        for side in ("left", "right"):
            nodes[side] = root + np.where(leaf, own, source[side])
        for at in own[~leaf][::-1]:  # children come after their parent
            children = [source["left"][at], source["right"][at]]
            nodes["value"][at] = np.average(
                nodes["value"][children], weights=source["count"][children]
            )
        exported.append(nodes)
    depth = max(int(source["depth"].max()) for source in sources)
    bias = float(model._baseline_prediction.item())
    return Trees(features, bias, depth, roots, np.concatenate(exported))
