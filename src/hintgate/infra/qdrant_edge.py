"""The embedded index: one Qdrant Edge shard a collection, so each has its own IDF."""

import math
import shutil
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge

from hintgate.corpus.documents import Block, Chunk, digest
from hintgate.corpus.index import Entry, Keywords, Vector
from hintgate.errors import Unavailable

_DENSE, _SPARSE = "dense", "keywords"
_RARITY_CACHE_TERMS = 200_000


@dataclass
class _Shard:
    points: edge.EdgeShard
    rarity: dict[int, float] = field(default_factory=dict)


class EdgeIndex:
    """Edge locks its folder, so only one process at a time may hold this."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards: dict[str, _Shard] = {}
        self._locks: dict[str, threading.Lock] = {}

    def holds(self, collection: str) -> bool:
        return (self._folder / digest(collection)).exists()

    def replace(
        self, collection: str, document_ids: Collection[str], entries: Sequence[Entry]
    ) -> None:
        points = [
            edge.Point(
                entry.chunk.id,
                {_DENSE: entry.vector.tolist(), _SPARSE: _sparse(entry.keywords)},
                _payload(entry.chunk),
            )
            for entry in entries
        ]
        with self._open(collection, create=len(entries[0].vector) if entries else None) as shard:
            if shard is None:
                return
            # Old before new: a crash in between leaves a gap to refill, never outdated text.
            shard.points.update(edge.UpdateOperation.delete_points_by_filter(_of(document_ids)))
            shard.points.update(edge.UpdateOperation.upsert_points(points))
            shard.points.flush()
            shard.rarity.clear()

    def vectors(self, collection: str, document_ids: Collection[str]) -> list[tuple[Chunk, Vector]]:
        with self._open(collection) as shard:
            if shard is None:
                return []
            count = shard.points.count(edge.CountRequest(filter=_of(document_ids)))
            request = edge.ScrollRequest(
                limit=count + 1, filter=_of(document_ids), with_payload=True, with_vector=[_DENSE]
            )
            records: list[Any] = shard.points.scroll(request)[0]
        return [
            (_chunk(record.payload), np.array(record.vector[_DENSE], dtype=np.float32))
            for record in records
        ]

    def fetch(self, collection: str, chunk_ids: Sequence[str]) -> dict[str, Chunk]:
        with self._open(collection) as shard:
            records: list[Any] = shard.points.retrieve([*chunk_ids], True, False) if shard else []
        return {str(record.id): _chunk(record.payload) for record in records}

    def nearest(
        self,
        collection: str,
        query: Vector | Keywords,
        limit: int,
        among: Collection[str] | None = None,
    ) -> dict[str, float]:
        if isinstance(query, Mapping):
            nearest = edge.Query.Nearest(_sparse(query), using=_SPARSE)
        else:
            nearest = edge.Query.Nearest(query.tolist(), using=_DENSE)
        only = None if among is None else edge.Filter(must=[edge.HasIdCondition({*among})])
        with self._open(collection) as shard:
            request = edge.SearchRequest(nearest, limit, filter=only)
            found = shard.points.search(request) if shard else []
        ranked = sorted((-point.score, str(point.id)) for point in found)
        return {chunk_id: -score for score, chunk_id in ranked}

    def rarity(self, collection: str, term_ids: Sequence[int]) -> list[float]:
        with self._open(collection) as shard:
            if shard is None:
                return [1.0] * len(term_ids)
            if len(shard.rarity) > _RARITY_CACHE_TERMS:
                shard.rarity.clear()
            if missing := [term for term in term_ids if term not in shard.rarity]:
                ceiling = math.log(2 * shard.points.info().points_count + 2)
                shard.rarity.update((term, _rarity(shard, term, ceiling)) for term in missing)
            return [shard.rarity[term] for term in term_ids]

    def optimize(self, collection: str) -> None:
        with self._open(collection) as shard:
            pass
        if shard is not None:  # outside the lock: Edge serves reads while it rebuilds
            shard.points.optimize()
            shard.rarity.clear()

    def close(self) -> None:
        for collection in list(self._shards):
            with self._locks[collection]:
                self._shards.pop(collection).points.close()

    @contextmanager
    def _open(self, collection: str, create: int | None = None) -> Iterator[_Shard | None]:
        """Hold the collection's lock. `create` is the vector size for a shard that is missing."""
        with self._locks.setdefault(collection, threading.Lock()):
            if collection not in self._shards:
                path = self._folder / digest(collection)
                if create and not path.exists():
                    _create(path, create)
                if path.exists():
                    self._shards[collection] = _Shard(_load(path, collection))
            yield self._shards.get(collection)


def _load(path: Path, collection: str) -> edge.EdgeShard:
    try:
        return edge.EdgeShard.load(str(path))
    except Exception as error:  # Edge has no error type of its own
        raise Unavailable(
            f"The index of the collection {collection!r} cannot be opened ({error}).",
            f"Stop Hintgate and delete {path}; it is rebuilt from the stored documents.",
        ) from error


def _create(path: Path, dimensions: int) -> None:
    """Built aside and renamed, so that a crash leaves no half-made shard."""
    building = path.with_suffix(".new")
    shutil.rmtree(building, ignore_errors=True)
    building.mkdir(parents=True)
    config = edge.EdgeConfig(
        vectors={_DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Cosine)},
        sparse_vectors={_SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
    )
    points = edge.EdgeShard.create(str(building), config)
    keyword = edge.PayloadSchemaType.Keyword
    points.update(edge.UpdateOperation.create_field_index("document_id", keyword))
    points.flush()
    points.close()
    building.rename(path)


def _rarity(shard: _Shard, term: int, ceiling: float) -> float:
    """Qdrant does not report IDF, but a one-term search scores IDF times the stored weight."""
    nearest = edge.Query.Nearest(_sparse({term: 1.0}), using=_SPARSE)
    found: list[Any] = shard.points.search(edge.SearchRequest(nearest, 1, with_vector=[_SPARSE]))
    if not found:
        return 1.0
    stored = found[0].vector[_SPARSE]
    idf: float = found[0].score / stored.values[stored.indices.index(term)]
    return min(max(round(idf / ceiling, 4), 0.001), 0.999)


def _sparse(keywords: Keywords) -> edge.SparseVector:
    indices = sorted(keywords)
    return edge.SparseVector(indices, [keywords[index] for index in indices])


def _of(document_ids: Collection[str]) -> edge.Filter:
    match = edge.MatchAny(list(document_ids))
    return edge.Filter(must=[edge.FieldCondition("document_id", match=match)])


def _payload(chunk: Chunk) -> dict[str, Any]:
    """Text that can be read off the chunk's own is left out, which saves two thirds."""
    payload = asdict(chunk)
    payload["blocks"] = list(payload["blocks"])
    for block in payload["blocks"]:
        own = chunk.text[block["start"] - chunk.start : block["end"] - chunk.start]
        for key in ("quote", "plain"):
            if block[key] == own:
                del block[key]
    return payload


def _chunk(payload: dict[str, Any]) -> Chunk:
    blocks = []
    for block in payload["blocks"]:
        own = payload["text"][block["start"] - payload["start"] : block["end"] - payload["start"]]
        blocks.append(Block(**{"quote": own, "plain": own, **block}))
    return Chunk(**{**payload, "blocks": tuple(blocks)})
