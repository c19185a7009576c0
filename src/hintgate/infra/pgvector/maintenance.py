"""Building the graph and freeing space, while searches and writers go on."""

from contextlib import suppress

from psycopg import errors

from hintgate.infra.pgvector.connections import Connections, Row, limits, send
from hintgate.infra.pgvector.tables import ALL_CHUNKS, CATALOGUE, PREFIX, Store

GRAPH_FROM = 2_000_000
"""Chunks times their width, below which reading every vector is about as fast as a graph."""

_BUILD_SECONDS = 24 * 3600
_VACUUM_SECONDS = 60
_UNUSED = (
    "SELECT string_agg(relname, ', ' ORDER BY relname) FROM pg_class, LATERAL"
    f" (SELECT substring(relname FROM '^{PREFIX}([0-9a-f]{{16}})_') AS id) named"
    " WHERE relkind = 'r' AND pg_table_is_visible(oid) AND id IS NOT NULL"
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
            connections.maintain(f"DROP INDEX CONCURRENTLY IF EXISTS {store.graph}", _BUILD_SECONDS)
        if not whole:
            connections.maintain(store.create_graph(), _BUILD_SECONDS)
        _run(connections, f"UPDATE {CATALOGUE} SET has_graph = true WHERE store = '{store.id}'")


def vacuum(connections: Connections, store: Store) -> None:
    """Free deleted rows for reuse. What takes too long is left to the server's own vacuum."""
    unused = f"SELECT term FROM {store.counts} WHERE chunks = 0 FOR UPDATE SKIP LOCKED"
    _run(connections, f"DELETE FROM {store.counts} WHERE term = ANY(ARRAY({unused}))")
    tables = f"{store.counts}, {store.keywords}, {store.chunks}"
    with suppress(errors.QueryCanceled):
        connections.maintain(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) {tables}", _VACUUM_SECONDS)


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
                connections.end_stalled()
                _end_builds(connections, tables)
                _run(connections, *statements)


def _end_builds(connections: Connections, tables: str) -> None:
    connections.query(
        "SELECT pg_cancel_backend(pid) FROM pg_stat_progress_create_index"
        " WHERE datname = current_database() AND relid = ANY($1::regclass[])",
        [f"{{{tables}}}"],
    )


def _run(connections: Connections, *statements: str) -> list[Row]:
    return connections.write(lambda connection, _: send(connection, limits(), *statements))
