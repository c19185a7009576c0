"""Chunks as Qdrant's payloads, and scopes as conditions on them, for Edge and a server alike."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import date
from types import ModuleType
from typing import Any

import numpy as np

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Block, Chunk
from hintgate.corpus.index import Entry, Keywords, Vector
from hintgate.errors import Conflict

DENSE, SPARSE = "dense", "keywords"
KEYWORD_FIELDS = ("document_id", "readers", "tags")
INTEGER_FIELDS = ("first_day", "last_day", "start")
_DATE_KEYS = {"valid_from": "first_day", "valid_until": "last_day"}  # ordinals, for ranges
_PLAIN_FIELDS = [field.name for field in fields(Chunk) if field.name not in ("blocks", *_DATE_KEYS)]
_EVERYONE = "\n"  # no group's name, key or value holds a control character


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
        return self.point(id=entry.chunk.id, vector=vectors, payload=_payload(entry))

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
        must = [self._any("tags", _tags(key, values)) for key, values in scope.filter.items()]
        if scope.groups is not None:
            must.append(self._any("readers", [_EVERYONE, *scope.groups]))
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


def _payload(entry: Entry) -> dict[str, Any]:
    chunk, attributes = entry.chunk, entry.attributes
    payload = {name: getattr(chunk, name) for name in _PLAIN_FIELDS} | {
        "blocks": [_compact_block(block, chunk) for block in chunk.blocks],
        "readers": attributes.groups or [_EVERYONE],
        "tags": [tag for key, values in attributes.metadata.items() for tag in _tags(key, values)],
    }
    # Not the chunk's own dates, which are the old ones when it is relabelled.
    for name, key in _DATE_KEYS.items():
        if day := getattr(attributes, name):
            payload[key] = day.toordinal()
    return payload


def chunk_of(payload: dict[str, Any]) -> Chunk:
    blocks = []
    for block in payload["blocks"]:
        text = payload["text"][block["start"] - payload["start"] : block["end"] - payload["start"]]
        blocks.append(Block(**{"quote": text, "plain": text, **block}))
    stored = {name: payload[name] for name in _PLAIN_FIELDS}
    days = {name: payload[key] for name, key in _DATE_KEYS.items() if key in payload}
    stored |= {name: date.fromordinal(day) for name, day in days.items()}
    return Chunk(**stored, blocks=tuple(blocks))


def in_order(records: Sequence[Any]) -> list[Chunk]:
    return sorted((chunk_of(record.payload) for record in records), key=lambda chunk: chunk.start)


def with_vectors(records: Sequence[Any]) -> list[tuple[Chunk, Vector]]:
    return [(chunk_of(row.payload), np.array(row.vector[DENSE], np.float32)) for row in records]


def require_embedder(entries: Sequence[Entry], embedder: str) -> None:
    if others := {entry.embedder for entry in entries} - {embedder}:
        cause = f"The index holds vectors of {embedder}, not of {min(others)}."
        raise Conflict(cause, "Run `hintgate reindex` to rebuild it with one model.")


def ranked(hits: Sequence[Any]) -> dict[str, float]:
    return {id_: -score for score, id_ in sorted((-point.score, str(point.id)) for point in hits)}


def rarity_from(hits: Sequence[Any], term: int, points: int) -> float:
    """A term's IDF, scaled. Qdrant reports none, but a one-term search scores IDF times weight."""
    if not hits:
        return 1.0
    stored = hits[0].vector[SPARSE]
    idf: float = hits[0].score / stored.values[stored.indices.index(term)]
    return min(max(round(idf / math.log(2 * max(points, 1) + 2), 4), 0.001), 0.999)


def _tags(key: str, values: list[str]) -> list[str]:
    return [f"{key}\n{value}" for value in values]


def _compact_block(block: Block, chunk: Chunk) -> dict[str, Any]:
    """The block's fields, less those that repeat the chunk's text, which saves two thirds."""
    text = chunk.text[block.start - chunk.start : block.end - chunk.start]
    repeated = [key for key in ("quote", "plain") if getattr(block, key) == text]
    return {key: value for key, value in vars(block).items() if key not in repeated}
