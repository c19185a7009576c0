"""The index on a Qdrant server. Each collection is an alias, which a rebuild moves in one step."""

import logging
import uuid
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from hintgate.corpus.attributes import EVERYTHING, Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Entry, Fence, Keywords, Vector, unfenced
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
_BATCH_POINTS = 200  # a request may have 32 MB
_TIMEOUT = 30  # seconds


def connect(url: str, key: str | None) -> QdrantClient:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Api key is used with an insecure connection")
        return QdrantClient(
            url=url.rstrip("/"), port=None, api_key=key, timeout=_TIMEOUT, check_compatibility=False
        )


class ServerIndex:
    """No contents are cached, since any replica may change them. It needs Qdrant 1.16 or later."""

    def __init__(self, client: QdrantClient) -> None:
        self._client = client
        self._identity = f"{_PREFIX}unattached"
        self._fields_indexed: set[str] = set()

    def attach(self, identity: str | None) -> str:
        """Return the identity, which prefixes collection names, so servers can be shared."""
        reusable = identity and identity.startswith(_PREFIX)
        self._identity = str(identity) if reusable else f"{_PREFIX}{uuid.uuid4().hex[:12]}"
        return self._identity

    def embedder(self, collection: str) -> str | None:
        with self._if_present(collection) as name:
            metadata = self._client.get_collection(name).config.metadata
            if not metadata:
                raise Unavailable("The Qdrant server is too old.", "Use version 1.16 or later.")
            return str(metadata["embedder"])
        return None

    def replace(
        self,
        collection: str,
        document_ids: Collection[str],
        entries: Sequence[Entry],
        fence: Fence = unfenced,
    ) -> None:
        embedder = self.embedder(collection)
        if embedder is None and not entries:
            return
        payloads.require_embedder(entries, embedder or entries[0].embedder)
        fence()
        with _translate_errors():
            name = self._name(collection)
            if embedder is None:
                self._create(name, entries[0])
            # Old before new: a reader in between finds a gap, never outdated text.
            if document_ids:
                self._client.delete(name, _SERVER.of_documents(document_ids))
            for start in range(0, len(entries), _BATCH_POINTS):
                batch = entries[start : start + _BATCH_POINTS]
                self._client.upsert(name, list(map(_SERVER.point_of, batch)))

    def drop(self, collection: str, fence: Fence = unfenced) -> None:
        fence()
        with _translate_errors():
            self._move_alias(self._name(collection), None)

    def promote(self, rebuilt: str, collection: str, fence: Fence = unfenced) -> None:
        fence()
        with _translate_errors():
            self._move_alias(self._name(collection), self._aliases().get(self._name(rebuilt)))

    def vectors(self, collection: str, document_ids: Collection[str]) -> list[tuple[Chunk, Vector]]:
        with self._if_present(collection) as name:
            condition = _SERVER.of_documents(document_ids)
            records = self._matching(name, condition, [DENSE]) if document_ids else []
            return payloads.with_vectors(records)
        return []

    def between(self, collection: str, document_id: str, first: int, last: int) -> list[Chunk]:
        condition = _SERVER.starting_between(document_id, first, last)
        with self._if_present(collection) as name:
            self._index_missing_fields(name)
            return payloads.in_order(self._matching(name, condition, with_vectors=False))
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
        vector = _SERVER.sparse(query) if isinstance(query, Mapping) else query.tolist()
        with self._if_present(collection) as name:
            reply = self._client.query_points(
                name,
                vector,
                using=SPARSE if isinstance(query, Mapping) else DENSE,
                query_filter=_SERVER.admitting(scope, among),
                limit=limit,
                with_payload=False,
            )
            return payloads.ranked(reply.points)
        return {}

    def rarity(self, collection: str, term_ids: Sequence[int]) -> list[float]:
        requests = [
            models.QueryRequest(
                query=_SERVER.sparse({term: 1.0}), using=SPARSE, limit=1, with_vector=[SPARSE]
            )
            for term in term_ids
        ]
        with self._if_present(collection) as name:
            points = self._client.count(name, exact=False).count
            replies = self._client.query_batch_points(name, requests) if requests else []
            pairs = zip(replies, term_ids, strict=True)
            return [payloads.rarity_from(reply.points, term, points) for reply, term in pairs]
        return [1.0] * len(term_ids)

    def optimize(self, collection: str) -> None:
        """Nothing to do: the server optimises by itself."""

    def purge_deleted(self, collection: str) -> None:
        """Nothing to do: the server's optimiser removes deleted points."""

    def close(self) -> None:
        self._client.close()

    def _name(self, collection: str) -> str:
        return f"{self._identity}-{digest(collection)[:16]}"

    @contextmanager
    def _if_present(self, collection: str) -> Iterator[str]:
        """Yield the collection's alias. The block ends early if there is no such collection."""
        with _translate_errors():
            try:
                yield self._name(collection)
            except UnexpectedResponse as error:
                if not _is_missing_collection(error):
                    raise
            except ValueError as error:  # the client's local mode
                if "not found" not in str(error):
                    raise

    def _matching(self, name: str, condition: models.Filter, with_vectors: Any) -> list[Any]:
        records, offset, more = list[Any](), None, True
        while more:
            page, offset = self._client.scroll(
                name, condition, _BATCH_POINTS, offset=offset, with_vectors=with_vectors
            )
            records, more = [*records, *page], offset is not None
        return records

    def _index_missing_fields(self, alias: str) -> None:
        """Add the payload indexes that an earlier release lacked. Strict mode filters need them."""
        if alias not in self._fields_indexed and (name := self._aliases().get(alias)):
            indexed = self._client.get_collection(name).payload_schema
            for key, kind in _SERVER.missing_indexes(indexed).items():
                # Filters are accepted at once, while a large collection is still being indexed.
                self._client.create_payload_index(name, key, kind, wait=False)
            self._fields_indexed.add(alias)

    def _aliases(self) -> dict[str, str]:
        aliases = self._client.get_aliases().aliases
        return {alias.alias_name: alias.collection_name for alias in aliases}

    def _create(self, alias: str, first: Entry) -> None:
        """Create a collection, then its alias, so that a crash leaves nothing half made in use."""
        self._client.create_collection(
            name := f"{self._identity}-data-{uuid.uuid4().hex[:12]}",
            {DENSE: models.VectorParams(size=len(first.vector), distance=models.Distance.COSINE)},
            {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
            metadata={"embedder": first.embedder},
        )
        for key, kind in _SERVER.missing_indexes(()).items():
            self._client.create_payload_index(name, key, kind)
        self._move_alias(alias, name)

    def _move_alias(self, alias: str, target: str | None) -> None:
        """Make it the target's only alias, then delete this index's collections that have none."""
        changes: list[Any] = [
            models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=name))
            for name, current in self._aliases().items()
            if name == alias or current == target
        ]
        if target:
            creation = models.CreateAlias(collection_name=target, alias_name=alias)
            changes.append(models.CreateAliasOperation(create_alias=creation))
        if changes:
            self._client.update_collection_aliases(changes)
        used = set(self._aliases().values())
        for collection in self._client.get_collections().collections:
            if collection.name.startswith(f"{self._identity}-") and collection.name not in used:
                self._client.delete_collection(collection.name)


def _is_missing_collection(error: UnexpectedResponse) -> bool:
    """Whether the 404 is Qdrant's own. A proxy's must not pass for an empty collection."""
    return error.status_code == 404 and b"ollection" in error.content


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (ApiException, QdrantException) as error:
        code = getattr(error, "status_code", None) or type(getattr(error, "source", error)).__name__
        log.warning("Qdrant failed: %s", code)
        remedy = "Try again. If it persists, check HINTGATE_QDRANT_URL and HINTGATE_QDRANT_API_KEY."
        raise Unavailable(f"The Qdrant server failed ({code}).", remedy) from error
