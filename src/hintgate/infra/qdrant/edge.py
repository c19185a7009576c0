"""The embedded index: one Qdrant Edge shard a collection, so each has its own IDF."""

import shutil
import threading
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import qdrant_edge as edge

from hintgate.corpus.attributes import EVERYTHING, Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Entry, Fence, Keywords, Vector, unfenced
from hintgate.errors import DamagedIndex
from hintgate.infra.qdrant import payloads
from hintgate.infra.qdrant.payloads import DENSE, SPARSE, Dialect, chunk_of
from hintgate.text.digest import digest

_EDGE = Dialect(
    edge,
    edge.RangeFloat,
    edge.Point,
    lambda ids: edge.HasIdCondition({*ids}),
    keyword=edge.PayloadSchemaType.Keyword,
    integer=edge.PayloadSchemaType.Integer,
)
_IDENTITY_FILE = "identity.txt"
_EMBEDDER_FILE = "embedder.txt"
_BATCH_POINTS = 1000
_RARITY_CACHE_TERMS = 200_000


@dataclass
class _Shard:
    points: edge.EdgeShard
    embedder: str
    rarity: dict[int, float] = field(default_factory=dict)


class EdgeIndex:
    """Only one process at a time may open it, since Edge locks its folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards: dict[str, _Shard] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._moving = threading.Lock()  # no folder is moved while its shard is being optimised

    def attach(self, identity: str | None) -> str:
        file = self._folder / _IDENTITY_FILE
        if identity and file.exists() and file.read_bytes() == identity.encode():
            return identity
        self.close()
        if self._folder.exists():
            file.unlink(missing_ok=True)
            for path in self._folder.glob("[0-9a-f]" * 32 + "*"):
                shutil.rmtree(path)
        self._folder.mkdir(parents=True, exist_ok=True)
        file.write_text(identity := f"edge-{uuid.uuid4().hex}")
        return identity

    def embedder(self, collection: str) -> str | None:
        with self._lock(collection):
            if shard := self._shards.get(collection):
                return shard.embedder
            file = self._folder / digest(collection) / _EMBEDDER_FILE
            return file.read_text("utf-8") if file.exists() else None

    def replace(
        self,
        collection: str,
        document_ids: Collection[str],
        entries: Sequence[Entry],
        fence: Fence = unfenced,
    ) -> None:
        layout = (len(entries[0].vector), entries[0].embedder) if entries else None
        with self._open(collection, create=layout, fence=fence) as shard:
            if shard is None or not (document_ids or entries):
                return
            payloads.require_embedder(entries, shard.embedder)
            # Old before new: a crash in between leaves a gap to refill, never outdated text.
            outdated = _EDGE.of_documents(document_ids)
            shard.points.update(edge.UpdateOperation.delete_points_by_filter(outdated))
            for start in range(0, len(entries), _BATCH_POINTS):
                points = list(map(_EDGE.point_of, entries[start : start + _BATCH_POINTS]))
                shard.points.update(edge.UpdateOperation.upsert_points(points))
            shard.rarity.clear()
            shard.points.flush()

    def drop(self, collection: str, fence: Fence = unfenced) -> None:
        with self._moving, self._lock(collection):
            fence()
            self._remove(collection)

    def promote(self, rebuilt: str, collection: str, fence: Fence = unfenced) -> None:
        with self._moving, self._lock(rebuilt), self._lock(collection):
            fence()
            self._remove(collection)
            self._unload(rebuilt)
            if (path := self._folder / digest(rebuilt)).exists():
                path.rename(self._folder / digest(collection))

    def vectors(self, collection: str, document_ids: Collection[str]) -> list[tuple[Chunk, Vector]]:
        records = self._matching(collection, _EDGE.of_documents(document_ids), [DENSE])
        return payloads.with_vectors(records)

    def between(self, collection: str, document_id: str, first: int, last: int) -> list[Chunk]:
        condition = _EDGE.starting_between(document_id, first, last)
        return payloads.in_order(self._matching(collection, condition, with_vector=False))

    def fetch(self, collection: str, chunk_ids: Sequence[str]) -> dict[str, Chunk]:
        with self._open(collection) as shard:
            records: list[Any] = shard.points.retrieve([*chunk_ids], True, False) if shard else []
        return {str(record.id): chunk_of(record.payload) for record in records}

    def nearest(
        self,
        collection: str,
        query: Vector | Keywords,
        limit: int,
        among: Collection[str] | None = None,
        scope: Scope = EVERYTHING,
    ) -> dict[str, float]:
        if isinstance(query, Mapping):
            nearest = edge.Query.Nearest(_EDGE.sparse(query), using=SPARSE)
        else:
            nearest = edge.Query.Nearest(query.tolist(), using=DENSE)
        request = edge.SearchRequest(nearest, limit, filter=_EDGE.admitting(scope, among))
        with self._open(collection) as shard:
            hits = shard.points.search(request) if shard else []
        return payloads.ranked(hits)

    def rarity(self, collection: str, term_ids: Sequence[int]) -> list[float]:
        with self._open(collection) as shard:
            if shard is None:
                return [1.0] * len(term_ids)
            if len(shard.rarity) > _RARITY_CACHE_TERMS:
                shard.rarity.clear()
            if missing := [term for term in term_ids if term not in shard.rarity]:
                points = shard.points.info().points_count
                shard.rarity.update((term, _rarity(shard, term, points)) for term in missing)
            return [shard.rarity[term] for term in term_ids]

    def optimize(self, collection: str) -> None:
        # Outside the collection's lock, since Edge serves reads while it rebuilds.
        with self._moving:
            with self._open(collection) as shard:
                pass
            if shard is not None:
                shard.points.optimize()
                shard.rarity.clear()

    def purge_deleted(self, collection: str) -> None:
        """Copy the live points to a new shard, since Edge's log and pages keep deleted bytes."""
        self.drop(copy := f"{collection} copying")
        with self._open(collection) as shard:
            if shard is None:
                return
        offset, more = None, True
        while more:
            request = edge.ScrollRequest(offset, _BATCH_POINTS, with_payload=True, with_vector=True)
            with self._open(collection):
                records, offset = cast(tuple[list[Any], Any], shard.points.scroll(request))
            more = offset is not None
            if records:
                layout = (len(records[0].vector[DENSE]), shard.embedder)
                with self._open(copy, create=layout) as target:
                    assert target is not None
                    points = [edge.Point(old.id, old.vector, old.payload) for old in records]
                    target.points.update(edge.UpdateOperation.upsert_points(points))
                    target.points.flush()
        self.optimize(copy)
        self.promote(copy, collection)

    def close(self) -> None:
        for collection in list(self._shards):
            with self._lock(collection):
                self._unload(collection)

    def _matching(self, collection: str, condition: Any, with_vector: Any) -> list[Any]:
        with self._open(collection) as shard:
            if shard is None:
                return []
            count = shard.points.count(edge.CountRequest(filter=condition))
            request = edge.ScrollRequest(
                limit=count + 1, filter=condition, with_payload=True, with_vector=with_vector
            )
            return shard.points.scroll(request)[0]

    def _lock(self, collection: str) -> threading.Lock:
        return self._locks.setdefault(collection, threading.Lock())

    def _unload(self, collection: str) -> None:
        if shard := self._shards.pop(collection, None):
            shard.points.close()

    def _remove(self, collection: str) -> None:
        """Delete the shard. It is renamed first, so that a crash leaves no half-deleted one."""
        self._unload(collection)
        path = self._folder / digest(collection)
        shutil.rmtree(old := path.with_suffix(".old"), ignore_errors=True)
        if path.exists():
            shutil.rmtree(path.rename(old))

    @contextmanager
    def _open(
        self, collection: str, create: tuple[int, str] | None = None, fence: Fence = unfenced
    ) -> Iterator[_Shard | None]:
        """Hold the collection's lock. A missing shard is made with that size and embedder."""
        with self._lock(collection):
            fence()
            if collection not in self._shards:
                path = self._folder / digest(collection)
                if create and not path.exists():
                    _create(path, *create)
                if path.exists():
                    self._shards[collection] = shard = _load(path, collection)
                    _index_fields(shard.points)
            yield self._shards.get(collection)


def _load(path: Path, collection: str) -> _Shard:
    try:
        embedder = (path / _EMBEDDER_FILE).read_text("utf-8")
        return _Shard(edge.EdgeShard.load(str(path)), embedder)
    except Exception as error:  # Edge has no error type of its own
        raise DamagedIndex(
            f"The index of the collection {collection!r} cannot be opened ({error}).",
            "Run `hintgate reindex`, which rebuilds it from the stored documents.",
        ) from error


def _create(path: Path, size: int, embedder: str) -> None:
    """Build a shard in another folder and rename it, so that a crash leaves no half-made one."""
    building = path.with_suffix(".new")
    shutil.rmtree(building, ignore_errors=True)
    building.mkdir(parents=True)
    config = edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(size, edge.Distance.Cosine)},
        sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
    )
    points = edge.EdgeShard.create(str(building), config)
    _index_fields(points)
    points.close()
    (building / _EMBEDDER_FILE).write_text(embedder, "utf-8")
    building.rename(path)


def _index_fields(points: edge.EdgeShard) -> None:
    """Add the payload indexes that a new shard, or one of an earlier release, lacks."""
    for key, kind in _EDGE.missing_indexes(points.info().payload_schema).items():
        points.update(edge.UpdateOperation.create_field_index(key, kind))
    points.flush()


def _rarity(shard: _Shard, term: int, points: int) -> float:
    nearest = edge.Query.Nearest(_EDGE.sparse({term: 1.0}), using=SPARSE)
    hits = shard.points.search(edge.SearchRequest(nearest, 1, with_vector=[SPARSE]))
    return payloads.rarity_from(hits, term, points)
