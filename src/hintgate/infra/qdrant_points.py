"""Chunks as Qdrant points, and scopes as filters on them."""

from collections.abc import Collection
from dataclasses import asdict, fields
from datetime import date
from typing import Any

import qdrant_edge as edge

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Block, Chunk
from hintgate.corpus.index import Entry, Keywords

DENSE, SPARSE = "dense", "keywords"
INDEXED = {
    "document_id": edge.PayloadSchemaType.Keyword,
    "readers": edge.PayloadSchemaType.Keyword,
    "tags": edge.PayloadSchemaType.Keyword,
    "first_day": edge.PayloadSchemaType.Integer,
    "last_day": edge.PayloadSchemaType.Integer,
}
_EVERYONE = "\n"  # no group's name, key or value holds a control character


def sparse(keywords: Keywords) -> edge.SparseVector:
    indices = sorted(keywords)
    return edge.SparseVector(indices, [keywords[index] for index in indices])


def point_of(entry: Entry) -> edge.Point:
    chunk, attributes = entry.chunk, entry.attributes
    payload = asdict(chunk) | {
        "blocks": [_without_own_text(block, chunk) for block in chunk.blocks],
        "readers": attributes.groups or [_EVERYONE],
        "tags": [tag for key, some in attributes.metadata.items() for tag in _tags(key, some)],
    }
    for key, day in (("first_day", attributes.valid_from), ("last_day", attributes.valid_until)):
        if day:
            payload[key] = day.toordinal()
    return edge.Point(
        chunk.id, {DENSE: entry.vector.tolist(), SPARSE: sparse(entry.keywords)}, payload
    )


def chunk_of(payload: dict[str, Any]) -> Chunk:
    blocks = []
    for block in payload["blocks"]:
        own = payload["text"][block["start"] - payload["start"] : block["end"] - payload["start"]]
        blocks.append(Block(**{"quote": own, "plain": own, **block}))
    stored = {field.name: payload[field.name] for field in fields(Chunk)}
    return Chunk(**{**stored, "blocks": tuple(blocks)})


def of_documents(document_ids: Collection[str]) -> edge.Filter:
    return edge.Filter(must=[_any("document_id", list(document_ids))])


def admitting(scope: Scope, among: Collection[str] | None) -> edge.Filter | None:
    """The counterpart of `Scope.bars`."""
    must: list[Any] = [_any("tags", _tags(key, some)) for key, some in scope.filter.items()]
    if scope.groups is not None:
        must.append(_any("readers", [_EVERYONE, *scope.groups]))
    if among is not None:
        must.append(edge.HasIdCondition({*among}))
    must_not = _not_in_force(scope.as_of) if scope.as_of else []
    return edge.Filter(must=must or None, must_not=must_not or None) if must or must_not else None


def _not_in_force(day: date) -> list[Any]:
    return [
        edge.FieldCondition("first_day", range=edge.RangeFloat(gt=day.toordinal())),
        edge.FieldCondition("last_day", range=edge.RangeFloat(lt=day.toordinal())),
    ]


def _any(key: str, values: list[str]) -> edge.FieldCondition:
    return edge.FieldCondition(key, match=edge.MatchAny(values))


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
