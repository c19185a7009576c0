"""Labelled feature rows, and their stacking into one table for a score."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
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
    worth: Sequence[float]

    @classmethod
    def of(
        cls, rows: Sequence[Features], labels: Sequence[bool], worth: Sequence[float] = ()
    ) -> Self:
        """Returns the rows of one step. `worth` ranks them more finely than their labels do."""
        features = tuple(sorted(rows[0]))
        return cls(features, matrix(rows, features), labels, worth or labels)


class Labelled(Protocol):
    @property
    def rows(self) -> Mapping[HeadName, Sequence[Rows]]: ...

    @property
    def group(self) -> str:
        """Rows about one document share a group, and so a cross-validation fold."""


@dataclass(frozen=True)
class Table:
    features: tuple[str, ...]
    values: NDArray[np.float32]
    labels: NDArray[np.bool_]
    owner: NDArray[np.int64]
    """For each row, the index of its source."""
    fold: NDArray[np.int64]
    step: NDArray[np.int64]
    worth: NDArray[np.float64]

    def where(self, chosen: NDArray[np.bool_]) -> "Table":
        return Table(self.features, *(getattr(self, name)[chosen] for name in _COLUMNS))

    def column(self, feature: str) -> NDArray[np.float32]:
        return self.values[:, self.features.index(feature)]


_COLUMNS = [field.name for field in fields(Table)[1:]]


def table(head: HeadName, sources: Sequence[Labelled]) -> Table:
    parts = [(at, rows) for at, source in enumerate(sources) for rows in source.rows.get(head, [])]
    if not parts:
        raise TooFewExamples(head)
    owner = np.array([at for at, rows in parts for _ in rows.labels])
    return Table(
        features=parts[0][1].features,
        values=np.concatenate([rows.values for _, rows in parts]),
        labels=np.array([label for _, rows in parts for label in rows.labels]),
        owner=owner,
        fold=np.array([zlib.crc32(source.group.encode()) % _FOLDS for source in sources])[owner],
        step=np.array([step for step, (_, rows) in enumerate(parts) for _ in rows.labels]),
        worth=np.array([worth for _, rows in parts for worth in rows.worth], dtype=float),
    )


def stacked(head: HeadName, tables: Sequence[Table]) -> Table:
    if not tables:
        raise TooFewExamples(head)
    starts = zip(tables, np.cumsum([0, *(rows.step.max() + 1 for rows in tables)]), strict=False)
    tables = [replace(rows, step=rows.step + start) for rows, start in starts]
    columns = (np.concatenate([getattr(rows, name) for rows in tables]) for name in _COLUMNS)
    return Table(tables[0].features, *columns)
