"""The index on a Qdrant server. Each collection is an alias, which a rebuild moves in one step."""

import logging
import uuid
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException

from hintgate.corpus.attributes import EVERYTHING, Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Entry, Fence, Keywords, Vector, unfenced
from hintgate.errors import Unavailable
from hintgate.infra.qdrant import payloads
from hintgate.infra.qdrant.aliases import BATCH_POINTS, SERVER, Aliases, unless_missing
from hintgate.infra.qdrant.copying import replace_by_copy
from hintgate.infra.qdrant.payloads import DENSE, SPARSE, chunk_of

log = logging.getLogger(__name__)

_PREFIX = "hintgate-"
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
        self._aliases = Aliases(client, f"{_PREFIX}unattached")
        self._fields_indexed: set[str] = set()

    def attach(self, identity: str | None) -> str:
        """Return the identity, which prefixes collection names, so servers can be shared."""
        reusable = identity and identity.startswith(_PREFIX)
        prefix = str(identity) if reusable else f"{_PREFIX}{uuid.uuid4().hex[:12]}"
        self._aliases = Aliases(self._client, prefix)
        return prefix

    def embedder(self, collection: str) -> str | None:
        with self._if_present(collection) as name:
            return self._embedder_of(name)
        return None

    def replace(
        self,
        collection: str,
        document_ids: Collection[str],
        entries: Sequence[Entry],
        fence: Fence = unfenced,
    ) -> None:
        alias, written = self._aliases.of(collection), set[str]()
        with _translate_errors():
            if entries and self._aliases.target(alias) is None:
                payloads.require_embedder(entries, entries[0].embedder)
                fence()
                with unless_missing():
                    self._aliases.create(alias, entries[0].embedder, len(entries[0].vector), fence)
            # Asked again after each write, since a copy begun meanwhile may have missed it.
            while names := [name for name in self._aliases.to_write(alias) if name not in written]:
                with unless_missing():
                    self._write(names[0], document_ids, entries, fence)
                written.add(names[0])

    def drop(self, collection: str, fence: Fence = unfenced) -> None:
        fence()
        with _translate_errors():
            self._aliases.drop(self._aliases.of(collection))

    def promote(self, rebuilt: str, collection: str, fence: Fence = unfenced) -> None:
        source, alias = self._aliases.of(rebuilt), self._aliases.of(collection)
        with _translate_errors():
            self._aliases.cancel_copies(source, alias)
            exists = self._aliases.target(source) is not None
            fence()
            if exists:
                self._aliases.move(source, alias)
            else:
                self._aliases.drop(alias)

    def vectors(self, collection: str, document_ids: Collection[str]) -> list[tuple[Chunk, Vector]]:
        with self._if_present(collection) as name:
            condition = SERVER.of_documents(document_ids)
            records = self._matching(name, condition, [DENSE]) if document_ids else []
            return payloads.with_vectors(records)
        return []

    def between(self, collection: str, document_id: str, first: int, last: int) -> list[Chunk]:
        condition = SERVER.starting_between(document_id, first, last)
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
        vector = SERVER.sparse(query) if isinstance(query, Mapping) else query.tolist()
        with self._if_present(collection) as name:
            reply = self._client.query_points(
                name,
                vector,
                using=SPARSE if isinstance(query, Mapping) else DENSE,
                query_filter=SERVER.admitting(scope, among),
                limit=limit,
                with_payload=False,
            )
            return payloads.ranked(reply.points)
        return {}

    def rarity(self, collection: str, term_ids: Sequence[int]) -> list[float]:
        requests = [
            models.QueryRequest(
                query=SERVER.sparse({term: 1.0}), using=SPARSE, limit=1, with_vector=[SPARSE]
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
        with _translate_errors():
            replace_by_copy(self._client, self._aliases, self._aliases.of(collection))

    def close(self) -> None:
        self._client.close()

    def _embedder_of(self, name: str) -> str:
        if not (metadata := self._client.get_collection(name).config.metadata):
            raise Unavailable("The Qdrant server is too old.", "Use version 1.16 or later.")
        return str(metadata["embedder"])

    def _write(
        self, name: str, document_ids: Collection[str], entries: Sequence[Entry], fence: Fence
    ) -> None:
        payloads.require_embedder(entries, self._embedder_of(name))
        fence()
        # Old before new: a reader in between finds a gap, never outdated text.
        if document_ids:
            self._client.delete(name, SERVER.of_documents(document_ids))
        for start in range(0, len(entries), BATCH_POINTS):
            batch = entries[start : start + BATCH_POINTS]
            self._client.upsert(name, list(map(SERVER.point_of, batch)))

    @contextmanager
    def _if_present(self, collection: str) -> Iterator[str]:
        """Yield the collection's alias. The block ends early if there is no such collection."""
        with _translate_errors(), unless_missing():
            yield self._aliases.of(collection)

    def _matching(self, name: str, condition: models.Filter, with_vectors: Any) -> list[Any]:
        records, offset, more = list[Any](), None, True
        while more:
            page, offset = self._client.scroll(
                name, condition, BATCH_POINTS, offset=offset, with_vectors=with_vectors
            )
            records, more = [*records, *page], offset is not None
        return records

    def _index_missing_fields(self, alias: str) -> None:
        """Add the payload indexes that an earlier release lacked. Strict mode filters need them."""
        if alias not in self._fields_indexed and (name := self._aliases.target(alias)):
            indexed = self._client.get_collection(name).payload_schema
            for key, kind in SERVER.missing_indexes(indexed).items():
                # Filters are accepted at once, while a large collection is still being indexed.
                self._client.create_payload_index(name, key, kind, wait=False)
            self._fields_indexed.add(alias)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (ApiException, QdrantException) as error:
        code = getattr(error, "status_code", None) or type(getattr(error, "source", error)).__name__
        log.warning("Qdrant failed: %s", code)
        remedy = "Try again. If it persists, check HINTGATE_QDRANT_URL and HINTGATE_QDRANT_API_KEY."
        raise Unavailable(f"The Qdrant server failed ({code}).", remedy) from error
