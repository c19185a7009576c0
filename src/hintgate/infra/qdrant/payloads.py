"""Chunks as Qdrant's payloads, and scopes as conditions on them, for Edge and a server alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Entry, Keywords, Vector
from hintgate.infra.index_records import chunk_of as chunk_of
from hintgate.infra.index_records import payload_of, rarity_of, required_labels
from hintgate.infra.index_records import require_embedder as require_embedder

DENSE, SPARSE = "dense", "keywords"
KEYWORD_FIELDS = ("document_id", "readers", "tags")
INTEGER_FIELDS = ("first_day", "last_day", "start")


@dataclass(frozen=True)
class Dialect:
    """Builds points and filters for Edge or the client, whose classes differ only in these."""

    models: ModuleType
    range: Any
    point: Any
    has_ids: Any
    keyword: Any
    integer: Any

    def sparse(self, keywords: Keywords) -> Any:
        terms = sorted(keywords)
        return self.models.SparseVector(indices=terms, values=[keywords[term] for term in terms])

    def point_of(self, entry: Entry) -> Any:
        vectors = {DENSE: entry.vector.tolist(), SPARSE: self.sparse(entry.keywords)}
        return self.point(id=entry.chunk.id, vector=vectors, payload=payload_of(entry))

    def missing_indexes(self, indexed: Collection[str]) -> dict[str, Any]:
        """The type of each field that filters use and that has no payload index yet."""
        kinds = dict.fromkeys(KEYWORD_FIELDS, self.keyword)
        kinds |= dict.fromkeys(INTEGER_FIELDS, self.integer)
        return {key: kind for key, kind in kinds.items() if key not in indexed}

    def of_documents(self, document_ids: Collection[str]) -> Any:
        return self.models.Filter(must=[self._any("document_id", list(document_ids))])

    def starting_between(self, document_id: str, first: int, last: int) -> Any:
        starts = self._in_range("start", gte=first, lte=last)
        return self.models.Filter(must=[self._any("document_id", [document_id]), starts])

    def admitting(self, scope: Scope, among: Collection[str] | None) -> Any:
        """The filter for what the scope admits, which must agree with `Scope.bars`."""
        must = [self._any(key, values) for key, values in required_labels(scope)]
        if among is not None:
            must.append(self.has_ids(among))
        if scope.as_of:
            day = scope.as_of.toordinal()
            invalid = [self._in_range("first_day", gt=day), self._in_range("last_day", lt=day)]
            return self.models.Filter(must=must or None, must_not=invalid)
        return self.models.Filter(must=must) if must else None

    def _in_range(self, key: str, **bounds: int) -> Any:
        return self.models.FieldCondition(key=key, range=self.range(**bounds))

    def _any(self, key: str, values: list[str]) -> Any:
        return self.models.FieldCondition(key=key, match=self.models.MatchAny(any=values))


def in_order(records: Sequence[Any]) -> list[Chunk]:
    return sorted((chunk_of(record.payload) for record in records), key=lambda chunk: chunk.start)


def with_vectors(records: Sequence[Any]) -> list[tuple[Chunk, Vector]]:
    return [(chunk_of(row.payload), np.array(row.vector[DENSE], np.float32)) for row in records]


def ranked(hits: Sequence[Any]) -> dict[str, float]:
    return {id_: -score for score, id_ in sorted((-point.score, str(point.id)) for point in hits)}


def rarity_from(hits: Sequence[Any], term: int, points: int) -> float:
    """A term's IDF, scaled. Qdrant reports none, but a one-term search scores IDF times weight."""
    if not hits:
        return 1.0
    stored = hits[0].vector[SPARSE]
    return rarity_of(hits[0].score / stored.values[stored.indices.index(term)], points)
