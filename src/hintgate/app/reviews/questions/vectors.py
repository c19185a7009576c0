"""Holds the vectors of each collection's stored wordings in memory."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Row, bindparam, func, select, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database
from hintgate.app.db.tables import QuestionRow
from hintgate.corpus.index import Vector
from hintgate.errors import ModelUnavailable
from hintgate.graph.matching import Matcher
from hintgate.text.digest import digest
from hintgate.text.terms import is_latin

_BATCH = 500
_CACHE_SIZE = 1024

_Rows = Sequence[Row[*tuple[Any, ...]]]


@dataclass(frozen=True)
class Loaded:
    collection: str
    numbers: frozenset[int] = frozenset()
    """Of all the rows, with any that no model could read."""
    keys: list[tuple[int, str]] = field(default_factory=list)
    """The number and the narrowing of each row of the matrix."""
    matrix: NDArray[np.float32] | None = None

    @cached_property
    def last(self) -> int:
        return max(self.numbers, default=0)

    @cached_property
    def differs(self) -> ColumnElement[bool]:
        """Whether a row up to the last has been deleted since, or was committed out of order."""
        total = select(func.coalesce(func.sum(QuestionRow.number), 0))
        total = total.filter_by(collection=self.collection).where(QuestionRow.number <= self.last)
        return total.scalar_subquery() != sum(self.numbers)


class Vectors:
    def __init__(self, database: Database, matcher: Matcher) -> None:
        self._database = database
        self._matcher = matcher
        self._loaded: dict[str, Loaded] = {}
        self._loading = asyncio.Lock()
        self._recent: OrderedDict[str, Vector] = OrderedDict()

    def loaded(self, collection: str) -> Loaded:
        return self._loaded.get(collection) or Loaded(collection)

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """Return their vectors. A run looks for its question several times, and embeds it once."""
        keys = {text: digest(text) for text in texts}
        vectors = {text: self._recent[key] for text, key in keys.items() if key in self._recent}
        if new := [text for text in keys if text not in vectors]:
            vectors |= zip(new, await self._matcher.embed(new), strict=True)
            self._recent.update((keys[text], vectors[text]) for text in new)
            while len(self._recent) > _CACHE_SIZE:
                self._recent.popitem(last=False)
        return [vectors[text] for text in texts]

    async def refresh(self, collection: str) -> Loaded:
        """Load the rows that are missing, and drop those that are gone."""
        async with self._loading:
            old = self.loaded(collection)
            kept, rows = await self._database.read(lambda session: _changes(session, old))
            vectors = await self._vectors_of(rows)
            read = [row for row in rows if row.number in vectors]
            places = [at for at, (number, _) in enumerate(old.keys) if number in kept]
            parts = [old.matrix[places]] if old.matrix is not None and places else []
            parts += [np.frombuffer(vectors[row.number], "<f2") for row in read]
            self._loaded[collection] = new = Loaded(
                collection,
                kept.union(row.number for row in rows),
                [*(old.keys[at] for at in places), *((row.number, row.narrowing) for row in read)],
                np.vstack(parts, dtype=np.float32) if parts else None,
            )
        return new

    async def _vectors_of(self, rows: _Rows) -> dict[int, bytes]:
        vectors = {row.number: row.vector for row in rows if row.vector}
        for latin in (True, False):  # each has its own model, and one may be missing
            unread = [row for row in rows if not row.vector and is_latin(row.text) == latin]
            with suppress(ModelUnavailable):
                for start in range(0, len(unread), _BATCH):
                    vectors |= await self._store(unread[start : start + _BATCH])
        return vectors

    async def _store(self, rows: _Rows) -> dict[int, bytes]:
        """Embed and store them, which a transaction could not do, since it calls no model."""
        vectors = await self.embed([row.text for row in rows])
        packed = {
            row.number: vector.astype("<f2").tobytes()
            for row, vector in zip(rows, vectors, strict=True)
        }

        def store(session: Session) -> None:
            change = update(QuestionRow).where(QuestionRow.number == bindparam("row"))
            values = [{"row": number, "vector": vector} for number, vector in packed.items()]
            session.connection().execute(change, values)

        await self._database.write(store)
        return packed


def _changes(session: Session, old: Loaded) -> tuple[frozenset[int], _Rows]:
    """Return the numbers that are still there, and the rows that have not been loaded."""
    ours, kept, first = QuestionRow.collection == old.collection, old.numbers, old.last + 1
    if kept and session.scalar(select(old.differs)):
        present = frozenset(session.scalars(select(QuestionRow.number).where(ours)))
        kept, first = kept & present, min(present - kept, default=first)
    rows = select(QuestionRow.__table__).where(ours, QuestionRow.number >= first)
    found = session.execute(rows.order_by(QuestionRow.number))
    return kept, [row for row in found if row.number not in kept]
