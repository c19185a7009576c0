"""Which tables hold each collection. What is remembered of that is checked by every statement."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from psycopg import errors

from hintgate.errors import DamagedIndex
from hintgate.infra.pgvector.connections import Connections, Row, translate_errors
from hintgate.infra.pgvector.rows import hashed
from hintgate.infra.pgvector.tables import CATALOGUE, Store

T = TypeVar("T")

TRUSTED_SECONDS = 0.1
"""For how long a check stands. Whoever replaces a collection waits as long before returning."""

_PLAIN_EFFORT_CHUNKS = 100_000
_LOOK_UP = (
    "SELECT store, embedder, width, has_graph, extnamespace::regnamespace::text"
    f" FROM {CATALOGUE}, pg_extension WHERE name = $1 AND extname = 'vector'"
)


class Replaced(Exception):
    """The collection is no longer in the tables that it was."""


class Reader:
    """Runs queries on one collection's tables."""

    def __init__(self, connections: Connections, collection: str, store: Store) -> None:
        self._connections = connections
        self._collection = collection
        self.store = store
        self.checked = 0.0
        self.size = 0  # as last seen, which only chooses between plans

    @property
    def effort(self) -> float:
        """How much wider a search is made, to find as much: twice for each tenfold size."""
        return math.pow(max(self.size / _PLAIN_EFFORT_CHUNKS, 1), math.log10(2))

    def query(
        self, statement: str, values: Sequence[object], settings: Mapping[str, object] = {}
    ) -> list[Row]:
        """Its rows, in any order. Their first column must not be null."""
        began = time.monotonic()
        rows = self._connections.query(
            f"SELECT store, has_graph, found.* FROM {CATALOGUE} LEFT JOIN ({statement}) found"
            f" ON true WHERE name = ${len(values) + 1}",
            [*values, hashed(self._collection)],
            settings,
        )
        if not rows or rows[0][0] != self.store.id:
            raise Replaced
        if rows[0][1] != self.store.has_graph:
            self.store = replace(self.store, has_graph=rows[0][1])
        self.checked = began
        return [row[2:] for row in rows if row[2] is not None]


class Catalogue:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._readers: dict[str, Reader] = {}

    def current(self, collection: str) -> Store | None:
        """The collection's store, with no round trip if it has only just been checked."""
        reader = self._readers.get(collection)
        if reader is None or time.monotonic() - reader.checked > TRUSTED_SECONDS:
            reader = self.look_up(collection)
        return reader.store if reader else None

    def look_up(self, collection: str) -> Reader | None:
        began = time.monotonic()
        with translate_errors():
            try:
                rows = self._connections.query(_LOOK_UP, [hashed(collection)])
            except errors.UndefinedTable:  # nothing was ever attached
                rows = []
        if not rows:
            self._readers.pop(collection, None)
            return None
        store, reader = Store(*rows[0]), self._readers.get(collection)
        if reader is None or reader.store != store:
            self._readers[collection] = reader = Reader(self._connections, collection, store)
        reader.checked = began
        return reader

    def using(self, collection: str, work: Callable[[Reader], T], absent: T) -> T:
        """Run `work`, and again if the collection was replaced meanwhile."""
        reader = self._readers.get(collection) or self.look_up(collection)
        with translate_errors():
            while reader:
                try:
                    return work(reader)
                except (Replaced, errors.UndefinedTable):
                    stale, reader = reader, self.look_up(collection)
                    if reader and reader.store.id == stale.store.id:
                        raise DamagedIndex(
                            f"A table of the index of the collection {collection!r} is missing.",
                            "Run `hintgate reindex`, which rebuilds it from the stored documents.",
                        ) from None
        return absent
