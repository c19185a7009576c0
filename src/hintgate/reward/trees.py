"""Gradient-boosted trees as plain arrays: no pickle, and no training library when serving."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hintgate.reward.features import Features

NODE = np.dtype(
    [
        ("feature", "<i4"),
        ("threshold", "<f8"),
        ("missing_left", "?"),
        ("left", "<i4"),
        ("right", "<i4"),
        ("value", "<f8"),
    ]
)
"""A leaf is its own left and right child. An inner node's value is the mean of its leaves'."""


class Head(Protocol):
    def predict(self, rows: Sequence[Features]) -> list[float]: ...

    def explain(self, row: Features) -> dict[str, float]: ...


def matrix(rows: Sequence[Features], names: Sequence[str]) -> NDArray[np.float32]:
    values = [[row[name] for name in names] for row in rows]
    return np.array(values, dtype=np.float32).reshape(len(rows), len(names))


@dataclass(frozen=True)
class Trees:
    features: tuple[str, ...]
    bias: float
    depth: int
    roots: NDArray[np.int32]
    nodes: NDArray[np.void]

    def predict(self, rows: Sequence[Features]) -> list[float]:
        return [float(score) for score in self.probabilities(matrix(rows, self.features))]

    def probabilities(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(1 / (1 + np.exp(-self.logits(values))))

    def logits(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(self.bias + self.nodes["value"][self._paths(values)[-1]].sum(axis=1))

    def explain(self, row: Features) -> dict[str, float]:
        """How far each feature moved the logit, summed along the paths that the row took."""
        path = np.array(self._paths(matrix([row], self.features)))[:, 0]
        moves = np.diff(self.nodes["value"][path], axis=0)
        split_on = self.nodes["feature"][path[:-1]]
        totals = np.bincount(split_on.ravel(), moves.ravel(), len(self.features))
        return dict(zip(self.features, totals.tolist(), strict=True))

    def without(self, retired: Container[str]) -> "Trees":
        """The same trees for rows that lack these features, which then count as unknown."""
        kept = [at for at, name in enumerate(self.features) if name not in retired]
        nodes = self.nodes.copy()
        lacking = ~np.isin(nodes["feature"], kept) & (nodes["feature"] < len(self.features))
        child = np.where(nodes["missing_left"], nodes["left"], nodes["right"])
        nodes["left"][lacking] = nodes["right"][lacking] = child[lacking]
        nodes["feature"] = np.where(lacking, 0, np.searchsorted(kept, nodes["feature"]))
        return replace(self, features=tuple(self.features[at] for at in kept), nodes=nodes)

    def _paths(self, values: NDArray[np.float32]) -> list[NDArray[np.int32]]:
        """For each depth, the node that each row has reached in each tree."""
        nodes, flat = self.nodes, values.ravel()
        row_starts = np.arange(len(values))[:, None] * values.shape[1]
        path = [np.tile(self.roots, (len(values), 1))]
        for _ in range(self.depth):
            at = path[-1]
            value = flat.take(row_starts + nodes["feature"].take(at))
            left = value <= nodes["threshold"].take(at)
            left |= np.isnan(value) & nodes["missing_left"].take(at)
            path.append(np.where(left, nodes["left"].take(at), nodes["right"].take(at)))
        return path
