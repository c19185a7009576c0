"""Search by BM25. Scores are exact, but in a large collection only likely chunks are scored."""

import math
from collections.abc import Collection, Iterable, Sequence

from hintgate.corpus.attributes import Scope
from hintgate.corpus.index import Keywords
from hintgate.infra.index_records import rarity_of
from hintgate.infra.pgvector import candidates, rows
from hintgate.infra.pgvector.candidates import Clause
from hintgate.infra.pgvector.catalogue import Reader
from hintgate.infra.pgvector.connections import Row
from hintgate.infra.pgvector.dense import NARROW
from hintgate.infra.pgvector.rows import SPARSE_WIDTH, array, key_of
from hintgate.infra.pgvector.tables import ALL_CHUNKS

EXACT = 1500
"""If no more chunks than this match, all of them are scored."""
BUDGET = 600
"""About how many are scored otherwise, at the least effort."""

_SPARE = 20  # candidates for each result, at least
_MOST_ADMITTED, _FEW_ADMITTED = 0.5, 0.05  # as shares of the candidates
_LARGE = 20  # times `EXACT`: in such a collection, few searches match so little


def rarity(reader: Reader, terms: Sequence[int]) -> list[float]:
    counts = _counts(reader, terms)
    size = counts.pop(ALL_CHUNKS, 0)
    return [rarity_of(_idf(counts[term], size), size) if term in counts else 1.0 for term in terms]


def nearest(
    reader: Reader, query: Keywords, limit: int, among: Collection[str] | None, scope: Scope
) -> list[Row]:
    """Ids with scores, some of them twice. A small collection takes one round trip."""
    if among is not None:
        return _exactly(reader, query, limit, among, scope)[0]
    large = reader.size > _LARGE * EXACT
    found, counts = (
        ([], _counts(reader, query)) if large else _exactly(reader, query, limit, None, scope)
    )
    reader.size = size = counts.pop(ALL_CHUNKS, 0)
    few = min(size, sum(counts.values())) <= EXACT
    if not counts or (few and not large):
        return found
    weights = {term: query[term] * _idf(count, size) for term, count in counts.items()}
    if few:
        return [row[:2] for row in _in_scope(reader, weights, limit, scope)]

    def likely(share: float) -> list[Row]:
        budget = max(BUDGET * reader.effort, _SPARE * limit)
        clauses = candidates.clauses(counts, size, int(budget / share))
        return _among_likely(reader, weights, limit, clauses, scope)

    found = likely(1)
    share = found[0][2] if found else 0
    if _FEW_ADMITTED <= share < _MOST_ADMITTED:
        found = likely(share)
    if share < _FEW_ADMITTED or len(found) < limit:
        found += (admitted := _in_scope(reader, weights, limit, scope))
        if admitted and admitted[0][2] == NARROW:
            found += likely(_FEW_ADMITTED)
    return [row[:2] for row in found]


def _counts(reader: Reader, terms: Iterable[int]) -> dict[int, int]:
    """How many chunks have each term, if any do."""
    statement = f"SELECT term, chunks FROM {reader.store.counts} WHERE term = ANY($1::bigint[])"
    return dict(reader.query(f"{statement} AND chunks > 0", [array([ALL_CHUNKS, *terms])]))


def _exactly(
    reader: Reader,
    query: Keywords,
    limit: int,
    among: Collection[str] | None,
    scope: Scope,
) -> tuple[list[Row], dict[int, int]]:
    """The best chunks, unless more than `EXACT` match, and how many chunks have each term."""
    store = reader.store
    terms = list({term % SPARSE_WIDTH: term for term in query}.values())
    values: list[object] = [array(terms), array(query[term] for term in terms)]
    size = f"(SELECT chunks FROM {store.counts} WHERE term = {ALL_CHUNKS})"
    if among is None:
        values.append(array(map(key_of, terms)))
        few = f"(SELECT least(sum(chunks), {size}) <= {EXACT} FROM counted)"
        source = f"keys && $3::int[] AND {few}"
    else:
        values.append(rows.id_array(among))
        source = "id = ANY($3::uuid[])"
    idf = f"ln(({size} + 1) / (chunks + 0.5::float8))"
    weight = f"(($2::float8[])[array_position($1, term)] * {idf})"
    weights = f"""(
        SELECT ('{{' || string_agg(term % {SPARSE_WIDTH} + 1 || ':' || {weight}, ',')
            || '}}/{SPARSE_WIDTH}')::{store.extension}.sparsevec FROM counted
    )"""
    statement = f"""
        WITH counted AS MATERIALIZED (
            SELECT term, chunks FROM {store.counts} WHERE term = ANY($1::bigint[]) AND chunks > 0
        )
        SELECT id::text, score, 0 AS term FROM (
            SELECT id, {store.extension}.inner_product(weights, {weights}) AS score
            FROM {store.keywords} WHERE {source} AND ({rows.admitting(scope, values)}) IS TRUE
            ORDER BY 2 DESC, 1 LIMIT {limit:d}
        ) best WHERE score > 0
    """
    if among is None:
        statement += "UNION ALL SELECT '', chunks, term FROM counted"
        statement += f" UNION ALL SELECT '', coalesce({size}, 0), {ALL_CHUNKS}"
    found = reader.query(statement, values)
    counts = {term: int(count) for id_, count, term in found if not id_}
    return [row[:2] for row in found if row[0]], counts


def _among_likely(
    reader: Reader, weights: Keywords, limit: int, clauses: Sequence[Clause], scope: Scope
) -> list[Row]:
    """Ids and scores, each with the share of the candidates that the scope admitted."""
    values: list[object] = [
        rows.pack_sparse(weights),
        array(f'"{array(clause.every)}"' for clause in clauses),
        array(f'"{array(clause.some)}"' for clause in clauses),
        array(clause.most for clause in clauses),
    ]
    statement = f"""
        WITH scored AS MATERIALIZED (
            SELECT id, score, admitted
            FROM unnest($2::text[], $3::text[], $4::int[]) clause(all_of, one_of, most), LATERAL (
                SELECT id, {_score(reader)}, {rows.admitting(scope, values)} AS admitted
                FROM {reader.store.keywords}
                WHERE keys @> all_of::int[] AND keys && one_of::int[] LIMIT most
            ) matching
        )
        SELECT id::text, score, (SELECT avg(admitted::int)::float8 FROM scored) AS share FROM (
            SELECT DISTINCT score, id FROM (
                SELECT score, id FROM scored WHERE admitted AND score > 0
                ORDER BY 1 DESC, 2 LIMIT {limit * len(clauses):d}
            ) repeated ORDER BY 1 DESC, 2 LIMIT {limit:d}
        ) best
    """
    return reader.query(statement, values)


def _in_scope(reader: Reader, weights: Keywords, limit: int, scope: Scope) -> list[Row]:
    """Ids and scores, each with how many chunks were scored: all that match, up to `NARROW`."""
    values: list[object] = [rows.pack_sparse(weights), array(map(key_of, weights))]
    statement = f"""
        SELECT id::text, score, count(*) OVER () FROM (
            SELECT id, {_score(reader)} FROM {reader.store.keywords}
            WHERE keys && $2::int[] AND {rows.admitting(scope, values)} LIMIT {NARROW}
        ) scored ORDER BY 2 DESC, scored.id LIMIT {limit:d}
    """
    return [row for row in reader.query(statement, values) if row[1] > 0]


def _score(reader: Reader) -> str:
    extension = reader.store.extension
    return f"{extension}.inner_product($1::{extension}.sparsevec, weights) AS score"


def _idf(count: int, size: int) -> float:
    return math.log((size + 1) / (count + 0.5))
