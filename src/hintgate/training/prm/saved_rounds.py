"""A finished round of rollouts, kept on disk so that a stopped training resumes after it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from hintgate.reward.checkpoint import GRAPH_HEADS, HeadName
from hintgate.training.prm.rollouts import Rollout
from hintgate.training.prm.tables import Table, table

_FIELDS = [field.name for field in fields(Table)]


@dataclass(frozen=True)
class Round:
    tables: dict[HeadName, Table]
    best_search: NDArray[np.float64]
    """The best search score of each rollout."""

    @classmethod
    def of(cls, rollouts: Sequence[Rollout]) -> Self:
        heads = [head for head in GRAPH_HEADS if any(run.rows.get(head) for run in rollouts)]
        best_search = np.array([rollout.best_search for rollout in rollouts])
        return cls({head: table(head, rollouts) for head in heads}, best_search)

    @classmethod
    def load(cls, file: Path, key: str) -> Self | None:
        """Returns the saved round, or None if the file is missing, damaged or has another key."""
        try:
            with np.load(file) as arrays:
                if arrays["key"].item() != key:
                    return None
                heads = [head for head in GRAPH_HEADS if f"{head}.values" in arrays]
                return cls({head: _table(arrays, head) for head in heads}, arrays["best_search"])
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def save(self, file: Path, key: str) -> Self:
        arrays = {
            f"{head}.{name}": getattr(rows, name)
            for head, rows in self.tables.items()
            for name in _FIELDS
        }
        np.savez_compressed(
            file, allow_pickle=False, key=key, best_search=self.best_search, **arrays
        )
        return self


def _table(arrays: Any, head: HeadName) -> Table:
    stored = {name: arrays[f"{head}.{name}"] for name in _FIELDS}
    return Table(**{**stored, "features": tuple(stored["features"].tolist())})
