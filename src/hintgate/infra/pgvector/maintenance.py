"""Building the graph and freeing space, while searches and writers go on."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import psycopg
from psycopg import errors

from hintgate.infra.pgvector.connections import Connections, Row, connect, limits, send
from hintgate.infra.pgvector.tables import ALL_CHUNKS, CATALOGUE, PREFIX, Store

GRAPH_FROM = 2_000_000
"""Chunks times their width, below which reading every vector is about as fast as a graph."""

_BUILD_SECONDS = 24 * 3600
_VACUUM_SECONDS = 20
_WATCH_SECONDS = 2
# A graph is built several times faster while it fits. Memory is taken only as it is needed.
_MORE_MEMORY = (
    "SELECT wanted / 1024"
    " FROM greatest(512 << 20, pg_size_bytes(current_setting('shared_buffers'))) wanted"
    " WHERE wanted > pg_size_bytes(current_setting('maintenance_work_mem'))"
)
# Of replicas that froze in the middle of a statement, which no limit of the server's ends.
_END_STALLED = (
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE application_name = 'hintgate' AND usename = session_user"
    " AND datname = current_database() AND state = 'active' AND wait_event_type = 'Client'"
    " AND state_change < now() - interval '5 s' AND pid IN"
    f" (SELECT pid FROM pg_locks WHERE starts_with(relation::regclass::text, '{PREFIX}'))"
)
_UNUSED = (
    "SELECT string_agg(relname, ', ' ORDER BY relname) FROM pg_class, LATERAL"
    f" (SELECT substring(relname FROM '^{PREFIX}([0-9a-f]{{16}})_') AS id) named"
    " WHERE relkind = 'r' AND id IS NOT NULL AND relnamespace ="
    f" (SELECT relnamespace FROM pg_class WHERE oid = '{CATALOGUE}'::regclass)"
    f" AND id NOT IN (SELECT store FROM {CATALOGUE}) GROUP BY id"
)


def build_graph(connections: Connections, store: Store) -> None:
    """Build it if the collection needs one and nobody else is at it. Writers then extend it."""
    claim = f"""
        UPDATE {CATALOGUE} SET build_began = now() WHERE store = '{store.id}' AND NOT has_graph
        AND coalesce(build_began < now() - interval '1 min', true)
        AND (SELECT chunks FROM {store.counts} WHERE term = {ALL_CHUNKS}) * width >= {GRAPH_FROM}
        AND NOT EXISTS (SELECT FROM pg_stat_progress_create_index
            WHERE datname = current_database() AND relid = '{store.chunks}'::regclass)
        RETURNING (SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('{store.graph}'))
    """
    for (whole,) in _run(connections, claim):
        if whole is False:  # a build was interrupted
            drop = f"DROP INDEX CONCURRENTLY IF EXISTS {store.graph}"
            _run_alone(connections, drop, _BUILD_SECONDS)
        if not whole:
            _run_alone(connections, store.create_graph(), _BUILD_SECONDS, _memory(connections))
        _run(connections, f"UPDATE {CATALOGUE} SET has_graph = true WHERE store = '{store.id}'")


def vacuum(connections: Connections, store: Store) -> None:
    """Free deleted rows for reuse. What takes too long is left to the server's own vacuum."""
    unused = f"SELECT term FROM {store.counts} WHERE chunks = 0 FOR UPDATE SKIP LOCKED"
    _run(connections, f"DELETE FROM {store.counts} WHERE term = ANY(ARRAY({unused}))")
    tables = f"{store.counts}, {store.keywords}, {store.chunks}"
    for indexes in ("OFF", "ON"):  # the rows first, since a large graph takes minutes
        statement = f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP {indexes}) {tables}"
        with suppress(errors.QueryCanceled):
            _run_alone(connections, statement, _VACUUM_SECONDS)


def drop_unused(connections: Connections) -> None:
    """Drop the tables of collections that were dropped or replaced."""
    for (tables,) in _run(connections, _UNUSED):
        # The first lock lets searches pass. A late one waits only behind the second.
        statements = (
            "SET LOCAL lock_timeout = '2s'",
            f"LOCK {tables} IN EXCLUSIVE MODE",
            "SET LOCAL lock_timeout = '100ms'",
            f"DROP TABLE {tables}",
        )
        with suppress(errors.UndefinedTable):  # another replica was first
            try:
                _run(connections, *statements)
            except errors.LockNotAvailable:
                connections.query(_END_STALLED)
                _end_builds(connections, tables)
                _run(connections, *statements)


def _memory(connections: Connections) -> dict[str, object]:
    """More for a build, if the server gives little. Parallel workers would take it all at once."""
    for (kilobytes,) in connections.query(_MORE_MEMORY):
        return {"maintenance_work_mem": kilobytes, "max_parallel_maintenance_workers": 0}
    return {}


def _end_builds(connections: Connections, tables: str) -> None:
    connections.query(
        "SELECT pg_cancel_backend(pid) FROM pg_stat_progress_create_index"
        " WHERE datname = current_database() AND relid = ANY($1::regclass[])",
        [f"{{{tables}}}"],
    )


def _run_alone(
    connections: Connections, statement: str, seconds: int, settings: Mapping[str, object] = {}
) -> None:
    """Run what allows no transaction around it. Behind a pooler, the only limit is our own."""
    done, deadline = threading.Event(), time.monotonic() + seconds

    def watch() -> None:
        while not done.wait(_WATCH_SECONDS):
            with suppress(psycopg.Error):
                if connections.closed.is_set() or time.monotonic() > deadline:
                    connection.cancel_safe()
                else:
                    connections.query(_END_STALLED)

    with connect(connections.url, {"statement_timeout": f"{seconds}s", **settings}) as connection:
        (watcher := threading.Thread(target=watch, daemon=True)).start()
        try:
            connection.execute(statement)
        finally:
            done.set()
            watcher.join()


def _run(connections: Connections, *statements: str) -> list[Row]:
    return connections.write(lambda connection, _: send(connection, limits(), *statements))
