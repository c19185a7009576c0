"""Labelled feature rows, and their stacking into one table for a score."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from hintgate.errors import InvalidInput
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.features import Features
from hintgate.reward.trees import matrix

_FOLDS = 5


class TooFewExamples(InvalidInput):
    def __init__(self, head: HeadName) -> None:
        super().__init__(
            f"The questions gave no mix of good and bad steps to train the {head} score on.",
            "Add questions (a few hundred at least, some of them hard), or raise --per-set.",
        )


@dataclass(frozen=True)
class Rows:
    features: tuple[str, ...]
    values: NDArray[np.float32]
    labels: Sequence[bool]

    @classmethod
    def of(cls, rows: Sequence[Features], labels: Sequence[bool]) -> Self:
        features = tuple(sorted(rows[0]))
        return cls(features, matrix(rows, features), labels)


class Labelled(Protocol):
    @property
    def rows(self) -> Mapping[HeadName, Sequence[Rows]]: ...

    @property
    def group(self) -> str:
        """Whatever is about one document shares a group, and so a cross-validation fold."""


@dataclass(frozen=True)
class Table:
    features: tuple[str, ...]
    values: NDArray[np.float32]
    labels: NDArray[np.bool_]
    owner: NDArray[np.int64]
    """For each row, the position of what it came from."""
    fold: NDArray[np.int64]

    def where(self, chosen: NDArray[np.bool_]) -> "Table":
        return Table(
            self.features,
            self.values[chosen],
            self.labels[chosen],
            self.owner[chosen],
            self.fold[chosen],
        )


def table(head: HeadName, sources: Sequence[Labelled]) -> Table:
    parts = [(at, rows) for at, x in enumerate(sources) for rows in x.rows.get(head, [])]
    if not parts:
        raise TooFewExamples(head)
    owner = np.array([at for at, rows in parts for _ in rows.labels])
    return Table(
        features=parts[0][1].features,
        values=np.concatenate([rows.values for _, rows in parts]),
        labels=np.array([label for _, rows in parts for label in rows.labels]),
        owner=owner,
        fold=np.array([zlib.crc32(x.group.encode()) % _FOLDS for x in sources])[owner],
    )
