"""The index on a Qdrant server. Each collection is an alias, which a rebuild moves in one step."""

import logging
import uuid
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from hintgate.corpus.attributes import EVERYTHING, Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Entry, Keywords, Vector
from hintgate.errors import Unavailable
from hintgate.infra.qdrant import payloads
from hintgate.infra.qdrant.payloads import DENSE, SPARSE, Dialect, chunk_of
from hintgate.text.digest import digest

log = logging.getLogger(__name__)

_SERVER = Dialect(
    models,
    models.Range,
    models.PointStruct,
    lambda ids: models.HasIdCondition(has_id=[*ids]),
    keyword=models.PayloadSchemaType.KEYWORD,
    integer=models.PayloadSchemaType.INTEGER,
)
_PREFIX = "hintgate-"
_POINTS_AT_ONCE = 200  # a request may have 32 MB
_SECONDS = 30


def connect(url: str, key: str | None) -> QdrantClient:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Api key is used with an insecure connection")
        return QdrantClient(
            url=url.rstrip("/"), port=None, api_key=key, timeout=_SECONDS, check_compatibility=False
        )


class ServerIndex:
    """No contents are cached, since any replica may change them. It needs Qdrant 1.16 or later."""

    def __init__(self, client: QdrantClient) -> None:
        self._client = client
        self._identity = f"{_PREFIX}unattached"
        self._fields_indexed: set[str] = set()

    def attach(self, identity: str | None) -> str:
        """The name starts each collection's, so installations can share a server."""
        ours = identity and identity.startswith(_PREFIX)
        self._identity = str(identity) if ours else f"{_PREFIX}{uuid.uuid4().hex[:12]}"
        return self._identity

    def embedder(self, collection: str) -> str | None:
        with self._if_present(collection) as name:
            stated = self._client.get_collection(name).config.metadata
            if not stated:
                raise Unavailable("The Qdrant server is too old.", "Use version 1.16 or later.")
            return str(stated["embedder"])
        return None

    def replace(
        self, collection: str, document_ids: Collection[str], entries: Sequence[Entry]
    ) -> None:
        embedder = self.embedder(collection)
        if embedder is None and not entries:
            return
        payloads.require_embedder(entries, embedder or entries[0].embedder)
        with _explained():
            name = self._name(collection)
            if embedder is None:
                self._create(name, entries[0])
            # Old before new: a reader in between finds a gap, never outdated text.
            if document_ids:
                self._client.delete(name, _SERVER.of_documents(document_ids))
            for start in range(0, len(entries), _POINTS_AT_ONCE):
                some = entries[start : start + _POINTS_AT_ONCE]
                self._client.upsert(name, list(map(_SERVER.point_of, some)))

    def drop(self, collection: str) -> None:
        with _explained():
            self._point(self._name(collection), None)

    def promote(self, rebuilt: str, collection: str) -> None:
        with _explained():
            self._point(self._name(collection), self._aliases().get(self._name(rebuilt)))

    def vectors(self, collection: str, document_ids: Collection[str]) -> list[tuple[Chunk, Vector]]:
        with self._if_present(collection) as name:
            only = _SERVER.of_documents(document_ids)
            records = self._matching(name, only, [DENSE]) if document_ids else []
            return [(chunk_of(x.payload), np.array(x.vector[DENSE], np.float32)) for x in records]
        return []

    def between(self, collection: str, document_id: str, first: int, last: int) -> list[Chunk]:
        only = _SERVER.starting_between(document_id, first, last)
        with self._if_present(collection) as name:
            self._index_missing_fields(name)
            return payloads.in_order(self._matching(name, only, with_vectors=False))
        return []

    def fetch(self, collection: str, chunk_ids: Sequence[str]) -> dict[str, Chunk]:
        with self._if_present(collection) as name:
            records = self._client.retrieve(name, chunk_ids) if chunk_ids else []
            return {str(record.id): chunk_of(record.payload or {}) for record in records}
        return {}

    def nearest(
        self,
        collection: str,
        query: Vector | Keywords,
        limit: int,
        among: Collection[str] | None = None,
        scope: Scope = EVERYTHING,
    ) -> dict[str, float]:
        by_words = isinstance(query, Mapping)
        wanted = _SERVER.sparse(query) if isinstance(query, Mapping) else query.tolist()
        with self._if_present(collection) as name:
            found = self._client.query_points(
                name,
                wanted,
                using=SPARSE if by_words else DENSE,
                query_filter=_SERVER.admitting(scope, among),
                limit=limit,
                with_payload=False,
            )
            return payloads.ranked(found.points)
        return {}

    def rarity(self, collection: str, term_ids: Sequence[int]) -> list[float]:
        asked = [
            models.QueryRequest(
                query=_SERVER.sparse({term: 1.0}), using=SPARSE, limit=1, with_vector=[SPARSE]
            )
            for term in term_ids
        ]
        with self._if_present(collection) as name:
            points = self._client.count(name, exact=False).count
            found = self._client.query_batch_points(name, asked) if asked else []
            pairs = zip(found, term_ids, strict=True)
            return [payloads.rarity_from(x.points, term, points) for x, term in pairs]
        return [1.0] * len(term_ids)

    def optimize(self, collection: str) -> None:
        """The server does that by itself."""

    def forget_deleted(self, collection: str) -> None:
        """That is its optimiser's work."""

    def close(self) -> None:
        self._client.close()

    def _name(self, collection: str) -> str:
        return f"{self._identity}-{digest(collection)[:16]}"

    @contextmanager
    def _if_present(self, collection: str) -> Iterator[str]:
        """The block is left early if there is no such collection."""
        with _explained():
            try:
                yield self._name(collection)
            except UnexpectedResponse as error:
                if not _says_absent(error):
                    raise
            except ValueError as error:  # the client's local mode
                if "not found" not in str(error):
                    raise

    def _matching(self, name: str, only: models.Filter, with_vectors: Any) -> list[Any]:
        records, after, more = list[Any](), None, True
        while more:
            page, after = self._client.scroll(
                name, only, _POINTS_AT_ONCE, offset=after, with_vectors=with_vectors
            )
            records, more = [*records, *page], after is not None
        return records

    def _index_missing_fields(self, alias: str) -> None:
        """An earlier release indexed fewer, and strict mode refuses a filter on any other."""
        if alias not in self._fields_indexed and (name := self._aliases().get(alias)):
            indexed = self._client.get_collection(name).payload_schema
            for key, kind in _SERVER.missing_indexes(indexed).items():
                # Filters are accepted at once, while a large collection is still being indexed.
                self._client.create_payload_index(name, key, kind, wait=False)
            self._fields_indexed.add(alias)

    def _aliases(self) -> dict[str, str]:
        listed = self._client.get_aliases().aliases
        return {x.alias_name: x.collection_name for x in listed}

    def _create(self, alias: str, first: Entry) -> None:
        """The alias comes last, so that a crash leaves nothing half made in use."""
        self._client.create_collection(
            name := f"{self._identity}-data-{uuid.uuid4().hex[:12]}",
            {DENSE: models.VectorParams(size=len(first.vector), distance=models.Distance.COSINE)},
            {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
            metadata={"embedder": first.embedder},
        )
        for key, kind in _SERVER.missing_indexes(()).items():
            self._client.create_payload_index(name, key, kind)
        self._point(alias, name)

    def _point(self, alias: str, target: str | None) -> None:
        """Make it the target's only alias, and delete whatever of ours then has none."""
        changes: list[Any] = [
            models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=name))
            for name, named in self._aliases().items()
            if name == alias or named == target
        ]
        if target:
            made = models.CreateAlias(collection_name=target, alias_name=alias)
            changes.append(models.CreateAliasOperation(create_alias=made))
        if changes:
            self._client.update_collection_aliases(changes)
        used = set(self._aliases().values())
        for one in self._client.get_collections().collections:
            if one.name.startswith(f"{self._identity}-") and one.name not in used:
                self._client.delete_collection(one.name)


def _says_absent(error: UnexpectedResponse) -> bool:
    """A proxy's 404 must not pass for an empty collection."""
    return error.status_code == 404 and b"ollection" in error.content


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (ApiException, QdrantException) as error:
        said = getattr(error, "status_code", None) or type(getattr(error, "source", error)).__name__
        log.warning("Qdrant failed: %s", said)
        raise Unavailable(
            f"The Qdrant server failed ({said}).",
            "Try again. If it lasts, check HINTGATE_QDRANT_URL and HINTGATE_QDRANT_API_KEY.",
        ) from error
