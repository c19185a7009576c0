"""Chunks as Qdrant's payloads, and scopes as conditions on them, for Edge and a server alike."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import date
from types import ModuleType
from typing import Any

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Block, Chunk
from hintgate.corpus.index import Entry, Keywords
from hintgate.errors import Conflict

DENSE, SPARSE = "dense", "keywords"
KEYWORD_FIELDS = ("document_id", "readers", "tags")
INTEGER_FIELDS = ("first_day", "last_day", "start")
_DAYS = {"valid_from": "first_day", "valid_until": "last_day"}  # as ordinals, which ranges compare
_AS_THEY_ARE = tuple(field.name for field in fields(Chunk) if field.name not in ("blocks", *_DAYS))
_EVERYONE = "\n"  # no group's name, key or value holds a control character


@dataclass(frozen=True)
class Dialect:
    """Edge and the client have classes of the same names and fields, but for these."""

    models: ModuleType
    range: Any
    point: Any
    having: Any
    keyword: Any
    integer: Any

    def sparse(self, keywords: Keywords) -> Any:
        indices = sorted(keywords)
        return self.models.SparseVector(indices=indices, values=[keywords[x] for x in indices])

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
        starts = self.models.FieldCondition(key="start", range=self.range(gte=first, lte=last))
        return self.models.Filter(must=[self._any("document_id", [document_id]), starts])

    def admitting(self, scope: Scope, among: Collection[str] | None) -> Any:
        """The counterpart of `Scope.bars`."""
        must = [self._any("tags", _tags(key, some)) for key, some in scope.filter.items()]
        if scope.groups is not None:
            must.append(self._any("readers", [_EVERYONE, *scope.groups]))
        if among is not None:
            must.append(self.having(among))
        day = scope.as_of and scope.as_of.toordinal()
        bounds = {"first_day": {"gt": day}, "last_day": {"lt": day}} if day else {}
        lapsed = [self.models.FieldCondition(key=x, range=self.range(**bounds[x])) for x in bounds]
        return (
            self.models.Filter(must=must or None, must_not=lapsed or None) if must or day else None
        )

    def _any(self, key: str, values: list[str]) -> Any:
        return self.models.FieldCondition(key=key, match=self.models.MatchAny(any=values))


def _payload(entry: Entry) -> dict[str, Any]:
    chunk, attributes = entry.chunk, entry.attributes
    payload = {name: getattr(chunk, name) for name in _AS_THEY_ARE} | {
        "blocks": [_without_own_text(block, chunk) for block in chunk.blocks],
        "readers": attributes.groups or [_EVERYONE],
        "tags": [tag for key, some in attributes.metadata.items() for tag in _tags(key, some)],
    }
    # Not the chunk's own dates, which are the old ones when it is relabelled.
    for name, key in _DAYS.items():
        if day := getattr(attributes, name):
            payload[key] = day.toordinal()
    return payload


def chunk_of(payload: dict[str, Any]) -> Chunk:
    blocks = []
    for block in payload["blocks"]:
        own = payload["text"][block["start"] - payload["start"] : block["end"] - payload["start"]]
        blocks.append(Block(**{"quote": own, "plain": own, **block}))
    stored = {name: payload[name] for name in _AS_THEY_ARE}
    stored |= {
        name: date.fromordinal(payload[key]) for name, key in _DAYS.items() if key in payload
    }
    return Chunk(**stored, blocks=tuple(blocks))


def in_order(records: Sequence[Any]) -> list[Chunk]:
    return sorted((chunk_of(record.payload) for record in records), key=lambda chunk: chunk.start)


def require_embedder(entries: Sequence[Entry], embedder: str) -> None:
    if foreign := {entry.embedder for entry in entries} - {embedder}:
        raise Conflict(
            f"The index holds vectors of {embedder}, not of {min(foreign)}.",
            "Run `hintgate reindex` to rebuild it with one model.",
        )


def ranked(found: Sequence[Any]) -> dict[str, float]:
    return {id_: -score for score, id_ in sorted((-point.score, str(point.id)) for point in found)}


def rarity_from(found: Sequence[Any], term: int, points: int) -> float:
    """Qdrant does not report IDF, but a one-term search scores IDF times the stored weight."""
    if not found:
        return 1.0
    stored = found[0].vector[SPARSE]
    idf: float = found[0].score / stored.values[stored.indices.index(term)]
    return min(max(round(idf / math.log(2 * max(points, 1) + 2), 4), 0.001), 0.999)


def _tags(key: str, values: list[str]) -> list[str]:
    return [f"{key}\n{value}" for value in values]


def _without_own_text(block: Block, chunk: Chunk) -> dict[str, Any]:
    """What can be read off the chunk's own text is left out, which saves two thirds."""
    own = chunk.text[block.start - chunk.start : block.end - chunk.start]
    return {
        key: value
        for key, value in vars(block).items()
        if not (key in ("quote", "plain") and value == own)
    }
