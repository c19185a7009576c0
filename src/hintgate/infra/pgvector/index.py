"""The index in PostgreSQL, which any number of replicas may read and write at once."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import psycopg

from hintgate.corpus.attributes import EVERYTHING, Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Entry, Fence, Keywords, Vector, unfenced
from hintgate.errors import Conflict, Unavailable
from hintgate.infra.index_records import require_embedder
from hintgate.infra.pgvector import dense, extension, keywords, maintenance, rows, writing
from hintgate.infra.pgvector.catalogue import TRUSTED_SECONDS, Catalogue, Reader, Replaced
from hintgate.infra.pgvector.connections import Connections, Row, translate_errors

log = logging.getLogger(__name__)


class PgVectorIndex:
    """A database holds one. Nothing is contacted before its first use."""

    def __init__(self, url: str) -> None:
        self._connections = Connections(url)
        self._catalogue = Catalogue(self._connections)

    def attach(self, identity: str | None) -> str:
        with translate_errors():
            if cause := self._connections.write(lambda link, _: extension.install(link)):
                raise Unavailable(
                    cause,
                    "Have an administrator install pgvector 0.8 or later, and run"
                    " `CREATE EXTENSION vector` in this database.",
                )
            attached = writing.attach(self._connections, identity)
        if attached != identity:
            self._retire()
        return attached

    def embedder(self, collection: str) -> str | None:
        store = self._catalogue.current(collection)
        return store.embedder if store else None

    def drop(self, collection: str, fence: Fence = unfenced) -> None:
        self._rename(None, collection, fence)

    def promote(self, rebuilt: str, collection: str, fence: Fence = unfenced) -> None:
        self._rename(rebuilt, collection, fence)

    def replace(
        self,
        collection: str,
        document_ids: Collection[str],
        entries: Sequence[Entry],
        fence: Fence = unfenced,
    ) -> None:
        def write(reader: Reader) -> bool:
            store = reader.store
            if any(entry.embedder != store.embedder for entry in entries):
                self._confirm(collection, reader)
            require_embedder(entries, store.embedder)
            for width in {len(entry.vector) for entry in entries}:
                self._require_width(collection, reader, width)
            writing.replace(self._connections, collection, store, document_ids, entries, fence)
            return True

        if not (document_ids or entries):
            return
        while not self._catalogue.using(collection, write, False) and entries:
            require_embedder(entries, entries[0].embedder)
            with translate_errors():
                writing.create(self._connections, collection, entries[0], fence)

    def vectors(self, collection: str, document_ids: Collection[str]) -> list[tuple[Chunk, Vector]]:
        def read(reader: Reader) -> list[Row]:
            store = reader.store
            return reader.query(
                f"SELECT payload, {store.extension}.vector_send(embedding) FROM {store.chunks}"
                " WHERE document = ANY($1::uuid[])",
                [rows.array(map(rows.hashed, document_ids))],
            )

        found = self._catalogue.using(collection, read, list[Row]()) if document_ids else []
        return [(rows.unpack_chunk(chunk), rows.unpack_vector(vector)) for chunk, vector in found]

    def fetch(self, collection: str, chunk_ids: Sequence[str]) -> dict[str, Chunk]:
        chunks = self._chunks(collection, "id = ANY($1::uuid[])", rows.id_array(chunk_ids))
        by_id = {chunk.id: chunk for chunk in chunks}
        return {id_: by_id[id_] for id_ in chunk_ids if id_ in by_id}

    def between(self, collection: str, document_id: str, first: int, last: int) -> list[Chunk]:
        condition = "document = $1::uuid AND start BETWEEN $2::bigint AND $3::bigint"
        chunks = self._chunks(collection, condition, rows.hashed(document_id), first, last)
        return sorted(chunks, key=lambda chunk: chunk.start)

    def nearest(
        self,
        collection: str,
        query: Vector | Keywords,
        limit: int,
        among: Collection[str] | None = None,
        scope: Scope = EVERYTHING,
    ) -> dict[str, float]:
        def search(reader: Reader) -> list[Row]:
            if isinstance(query, Mapping):
                return keywords.nearest(reader, query, limit, among, scope) if query else []
            self._require_width(collection, reader, len(query))
            return dense.nearest(reader, query, limit, among, scope)

        found = self._catalogue.using(collection, search, list[Row]())
        return dict(sorted(dict(found).items(), key=lambda row: (-row[1], row[0]))[:limit])

    def rarity(self, collection: str, term_ids: Sequence[int]) -> list[float]:
        absent = [1.0] * len(term_ids)
        if not term_ids:
            return absent
        return self._catalogue.using(collection, lambda at: keywords.rarity(at, term_ids), absent)

    def purge_deleted(self, collection: str) -> None:
        """Vacuum. The bytes stay in the server's files and log until it overwrites them."""
        with translate_errors(), suppress(psycopg.errors.UndefinedTable):  # if never attached
            maintenance.drop_unused(self._connections)
        self._catalogue.using(
            collection, lambda reader: maintenance.vacuum(self._connections, reader.store), None
        )

    def optimize(self, collection: str) -> None:
        """Build the graph of a collection that has grown large. Until then, search is exact."""
        self._drop_unused()
        if (store := self._catalogue.current(collection)) and not store.has_graph:
            try:
                maintenance.build_graph(self._connections, store)
            except psycopg.Error as error:
                cause = str(error).partition("\n")[0]
                log.warning(
                    "The graph of %r will be built after a later write: %s", collection, cause
                )
            self._catalogue.look_up(collection)

    def close(self) -> None:
        self._connections.close()

    def _chunks(self, collection: str, condition: str, *values: object) -> list[Chunk]:
        def read(reader: Reader) -> list[Row]:
            statement = f"SELECT payload FROM {reader.store.chunks} WHERE {condition}"
            return reader.query(statement, values)

        return [
            rows.unpack_chunk(row[0])
            for row in self._catalogue.using(collection, read, list[Row]())
        ]

    def _confirm(self, collection: str, reader: Reader) -> None:
        """Before anything is refused for what is remembered of the collection."""
        store = self._catalogue.current(collection)
        if store is None or store.id != reader.store.id:
            raise Replaced

    def _require_width(self, collection: str, reader: Reader, width: int) -> None:
        if width != reader.store.width:
            self._confirm(collection, reader)
            cause = f"The index holds vectors of {reader.store.width} numbers, not of {width}."
            raise Conflict(cause, "Run `hintgate reindex` to rebuild it with one model.")

    def _rename(self, source: str | None, collection: str, fence: Fence) -> None:
        with translate_errors():
            changed = writing.rename(self._connections, source, collection, fence)
        if changed:
            self._retire()

    def _retire(self) -> None:
        """Wait until no replica can still believe in the old tables, and drop them."""
        time.sleep(TRUSTED_SECONDS)
        self._drop_unused()

    def _drop_unused(self) -> None:
        with suppress(psycopg.Error):  # they are out of reach, and a later call drops them
            maintenance.drop_unused(self._connections)
