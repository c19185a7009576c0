"""The transactions that change the index.

Each takes its locks in one message, calls the fence, and finishes in one message. So a writer that
freezes with locks is idle, which the server soon ends, and the counts of terms, which all writers
share, are locked only while the server itself is at work. Only hashes and numbers go into the SQL.
"""

import secrets
import uuid
from collections.abc import Collection, Sequence

from psycopg import sql

from hintgate.corpus.index import Entry, Fence
from hintgate.infra.pgvector import rows
from hintgate.infra.pgvector.catalogue import Replaced
from hintgate.infra.pgvector.connections import Connection, Connections, Row, begin, limits, send
from hintgate.infra.pgvector.extension import SETUP_LOCK
from hintgate.infra.pgvector.rows import array, hashed
from hintgate.infra.pgvector.tables import (
    ALL_CHUNKS,
    CATALOGUE,
    CREATE_SHARED,
    IDENTITY,
    LOCKS,
    Store,
)

_COPY_ROWS = 250  # so that no statement is long, even with a graph to extend


def attach(connections: Connections, identity: str | None) -> str:
    """Create the shared tables, and empty the index unless it has this identity.

    One that is empty already keeps its own, so replicas that start together agree.
    """
    named = f"value = {sql.quote(identity)}" if identity else "false"
    statements = (
        *CREATE_SHARED,
        f"DELETE FROM {IDENTITY} WHERE NOT {named} AND EXISTS (SELECT FROM {CATALOGUE})",
        f"DELETE FROM {CATALOGUE} WHERE NOT EXISTS (SELECT FROM {IDENTITY})",
        f"INSERT INTO {IDENTITY} SELECT 'pgvector-{uuid.uuid4().hex}'"
        f" WHERE NOT EXISTS (SELECT FROM {IDENTITY})",
        f"SELECT value FROM {IDENTITY}",
    )
    level = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
    found = connections.write(lambda link, _: send(link, level, limits(), SETUP_LOCK, *statements))
    return str(found[0][0])


def create(connections: Connections, collection: str, first: Entry, fence: Fence) -> None:
    """Give the collection empty tables, unless another writer has just done so."""

    def run(connection: Connection, idle: int) -> None:
        begin(connection)
        schema = (
            "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
        )
        [(extension,)] = send(connection, schema)
        store = Store(uuid.uuid4().hex[:16], first.embedder, len(first.vector), False, extension)
        if _lock(connection, idle, _alone(collection), _store_of(collection)):
            return
        fence()
        listed = f"'{hashed(collection)}', '{store.id}', {sql.quote(store.embedder)}, {store.width}"
        send(connection, *store.create(), f"INSERT INTO {CATALOGUE} VALUES ({listed})", "COMMIT")

    connections.write(run)


def replace(
    connections: Connections,
    collection: str,
    store: Store,
    document_ids: Collection[str],
    entries: Sequence[Entry],
    fence: Fence,
) -> None:
    stamp = secrets.randbits(63)
    by_id = {entry.chunk.id: entry for entry in entries}
    packed = [rows.pack_entry(entry, stamp) for entry in by_id.values()]
    documents = {*document_ids, *(entry.chunk.document_id for entry in entries)}
    # A row that is not committed keeps out its twin, and takes no room in the table of locks.
    locked = array(sorted(hashed(collection, id_) for id_ in documents))
    locks = (
        f"SELECT pg_advisory_xact_lock_shared({_key(collection)})",
        f"INSERT INTO {LOCKS} SELECT unnest('{locked}'::uuid[])",
    )
    finish = [
        _swap(store, array(map(hashed, document_ids)), rows.id_array(by_id), stamp),
        f"DELETE FROM {LOCKS} WHERE document = ANY('{locked}')",
        "COMMIT",
    ]

    def run(connection: Connection, idle: int) -> None:
        begin(connection)
        for start in range(0, len(packed), _COPY_ROWS):
            batches = zip(*packed[start : start + _COPY_ROWS], strict=True)
            for table, batch in zip((store.chunks, store.keywords), batches, strict=True):
                with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
                    copy.write(rows.copy_data(batch))
        if packed:  # every search would read through the keys that wait to be filed
            send(connection, f"SELECT gin_clean_pending_list('{store.keywords}_keys')")
        if _lock(connection, idle, *locks, _store_of(collection)) != [(store.id,)]:
            raise Replaced
        fence()
        send(connection, *finish)

    connections.write(run)


def rename(connections: Connections, source: str | None, collection: str, fence: Fence) -> bool:
    """Give the collection the source's tables, or none. Returns whether either had any."""
    names = [collection] if source is None else [collection, source]
    moved: list[str] = []  # kept for another attempt, in case this one did commit

    def run(connection: Connection, idle: int) -> bool:
        begin(connection)
        listed = ", ".join(f"'{hashed(name)}'" for name in names)
        present = f"SELECT name, store FROM {CATALOGUE} WHERE name IN ({listed})"
        stores = dict[str, str](_lock(connection, idle, *sorted(map(_alone, names)), present))
        fence()
        moved.append("" if source is None else stores.get(hashed(source), ""))
        name = hashed(collection)
        send(
            connection,
            f"DELETE FROM {CATALOGUE} WHERE name = '{name}' AND store <> '{moved[0]}'",
            f"UPDATE {CATALOGUE} SET name = '{name}' WHERE store = '{moved[0]}'",
            "COMMIT",
        )
        return bool(stores) or len(moved) > 1

    return connections.write(run)


def _swap(store: Store, documents: str, chunk_ids: str, stamp: int) -> str:
    """Delete the old rows, and count the terms again, in an order that cannot deadlock."""
    return f"""
        WITH old AS (
            DELETE FROM {store.chunks} WHERE stamp <> {stamp}
            AND (document = ANY('{documents}') OR id = ANY('{chunk_ids}')) RETURNING id
        ), gone AS (
            DELETE FROM {store.keywords}
            WHERE id = ANY(ARRAY(SELECT id FROM old)) AND stamp <> {stamp} RETURNING keys[:terms]
        ), changed AS (
            SELECT keys, -1 AS change FROM gone UNION ALL
            SELECT keys[:terms], 1 FROM {store.keywords}
            WHERE id = ANY('{chunk_ids}') AND stamp = {stamp}
        ), each_term AS (
            SELECT unnest(keys)::bigint & {ALL_CHUNKS - 1} AS term, change FROM changed
            UNION ALL SELECT {ALL_CHUNKS}, change FROM changed
        )
        INSERT INTO {store.counts} AS counts
        SELECT term, sum(change) FROM each_term GROUP BY term HAVING sum(change) <> 0 ORDER BY term
        ON CONFLICT (term) DO UPDATE SET chunks = counts.chunks + excluded.chunks
    """


def _lock(connection: Connection, idle: int, *statements: str) -> list[Row]:
    return send(
        connection, f"SET LOCAL idle_in_transaction_session_timeout = '{idle}s'", *statements
    )


def _alone(collection: str) -> str:
    return f"SELECT pg_advisory_xact_lock({_key(collection)})"


def _key(collection: str) -> int:
    return int(hashed("hintgate index", collection)[:15], 16)


def _store_of(collection: str) -> str:
    return f"SELECT store FROM {CATALOGUE} WHERE name = '{hashed(collection)}'"
