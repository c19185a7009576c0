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
        """The rows of one step. `worth` ranks them more finely than their labels do."""
        features = tuple(sorted(rows[0]))
        return cls(features, matrix(rows, features), labels, worth or labels)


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
    step: NDArray[np.int64]
    worth: NDArray[np.float64]

    def where(self, chosen: NDArray[np.bool_]) -> "Table":
        return Table(self.features, *(getattr(self, x.name)[chosen] for x in fields(self)[1:]))

    def column(self, feature: str) -> NDArray[np.float32]:
        return self.values[:, self.features.index(feature)]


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
        step=np.array([at for at, (_, rows) in enumerate(parts) for _ in rows.labels]),
        worth=np.array([worth for _, rows in parts for worth in rows.worth], dtype=float),
    )


def stacked(head: HeadName, tables: Sequence[Table]) -> Table:
    if not tables:
        raise TooFewExamples(head)
    starts = np.cumsum([0, *(rows.step.max() + 1 for rows in tables)])
    tables = [replace(x, step=x.step + start) for x, start in zip(tables, starts, strict=False)]
    columns = (
        np.concatenate([getattr(x, field.name) for x in tables]) for field in fields(Table)[1:]
    )
    return Table(tables[0].features, *columns)
