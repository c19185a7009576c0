"""Search by vector. The graph only proposes: every score is computed at full precision."""

from collections.abc import Collection, Mapping

from hintgate.corpus.attributes import Scope
from hintgate.corpus.index import Vector
from hintgate.infra.pgvector import rows
from hintgate.infra.pgvector.catalogue import Reader
from hintgate.infra.pgvector.connections import Row

NARROW = 20_000
"""The most chunks that a scope may admit and still be searched exactly."""

_BREADTH, _MOST_BREADTH = 100, 1000
_LONG_SCAN = {
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": 200_000,
    "hnsw.scan_mem_multiplier": 4,
}


def nearest(
    reader: Reader, vector: Vector, limit: int, among: Collection[str] | None, scope: Scope
) -> list[Row]:
    """Ids with scores, from the cheapest of the searches that finds enough."""
    store = reader.store
    values: list[object] = [rows.pack_vector(vector)]
    query, admitted = f"$1::{store.extension}.vector", rows.admitting(scope, values)
    checked = f"({admitted}) IS TRUE"  # which the planner cannot look up in an index

    def best(source: str, settings: Mapping[str, object] = {}) -> list[Row]:
        score = f"{store.extension}.inner_product(embedding, {query})"
        ranked = f"SELECT id, {score} AS score FROM {source} ORDER BY 2 DESC, 1 LIMIT {limit:d}"
        return reader.query(f"SELECT id::text, score FROM ({ranked}) best", values, settings)

    def by_graph(wanted: int, settings: Mapping[str, object]) -> list[Row]:
        wanted *= 4 if store.binary_graph else 1
        breadth = min(max(2 * wanted, round(_BREADTH * reader.effort)), _MOST_BREADTH)
        return best(
            f"(SELECT id, embedding FROM {store.chunks} WHERE {checked}"
            f" ORDER BY {store.rough_distance(query)} LIMIT {wanted}) near",
            {"hnsw.ef_search": breadth, **settings},
        )

    if among is not None:
        values.append(rows.id_array(among))
        return best(f"{store.chunks} WHERE id = ANY(${len(values)}::uuid[]) AND {checked}")
    everything = f"{store.chunks} WHERE {admitted}"
    if not store.has_graph:
        return best(everything)
    if len(found := by_graph(limit + 5, {"hnsw.iterative_scan": "off"})) == limit:
        return found
    size = f"SELECT count(*) FROM (SELECT FROM {everything} LIMIT {NARROW + 1}) admitted"
    [(count,)] = reader.query(f"{size} WHERE {query} IS NOT NULL", values)
    if count > NARROW and len(found := by_graph(4 * limit, _LONG_SCAN)) == limit:
        return found
    return best(everything)
