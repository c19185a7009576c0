"""What the pgvector index finds, in collections that count as large."""

import math
from contextlib import closing

import numpy as np
import pytest

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Document
from hintgate.corpus.search import Corpus
from hintgate.errors import Conflict
from hintgate.infra.pgvector import dense, keywords, maintenance
from hintgate.infra.qdrant.edge import EdgeIndex
from tests.infra.pgvector_setup import attached, entry, sql, texts, with_pgvector
from tests.standins import DOCUMENTS, WordEmbedder

SIZE, HIGH = 600, 2**32 - 1
GRAPHS = "SELECT indisvalid FROM pg_index WHERE indexrelid::regclass::text LIKE '%_graph'"


@pytest.fixture
def url(postgresql):
    return with_pgvector(postgresql)


@pytest.fixture
def index(url):
    with attached(url) as index:
        yield index


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(maintenance, "GRAPH_FROM", 100)
    monkeypatch.setattr(keywords, "EXACT", 20)
    monkeypatch.setattr(keywords, "BUDGET", 160)
    for module in (dense, keywords):
        monkeypatch.setattr(module, "NARROW", 12)


@pytest.fixture
def entries(index, small_limits):
    """Term t is in every t-th chunk, and the weights differ."""
    made = [
        entry(
            str(n),
            keywords={t: 0.5 + n * t % 601 / 400 for t in (1, 2, 3, 5, 7, 97) if n % t == 0},
            metadata={"of 4": [n % 4], "of 30": [n % 30], "of 100": [n % 100]},
        )
        for n in range(SIZE)
    ]
    index.replace("c", [], made)
    index.optimize("c")
    return made


def bm25(entries, query):
    counts = {term: sum(term in one.keywords for one in entries) for term in query}
    idf = {term: math.log((len(entries) + 1) / (count + 0.5)) for term, count in counts.items()}
    return {
        one.chunk.id: sum(idf[term] * one.keywords.get(term, 0) for term in query)
        for one in entries
    }


def best(scores, limit):
    return dict(sorted(scores.items(), key=lambda pair: -pair[1])[:limit])


def test_scores_and_rarity_are_those_of_the_embedded_index(index, tmp_path):
    documents = [*DOCUMENTS, Document("ja", "休暇", "年次有給休暇は二十日です。")]
    with closing(EdgeIndex(tmp_path)) as edge:
        theirs, ours = (Corpus(one, WordEmbedder()) for one in (edge, index))
        for corpus in (theirs, ours):
            corpus.add("c", documents)
        for question in ("days of annual leave", "有給休暇は何日?", "absent", "?"):
            expected, found = (
                {hit.chunk_id: (hit.keyword, hit.dense) for hit in one.search("c", question, 10)}
                for one in (theirs, ours)
            )
            assert found == {id_: pytest.approx(pair, abs=1e-5) for id_, pair in expected.items()}
        words = ["day", "annual", "休暇", "absent"]
        assert ours.rarity("c", words) == theirs.rarity("c", words)


def test_few_chunks_are_scored_and_the_best_are_among_them(index, entries, url, monkeypatch):
    assert sql(url, GRAPHS) == [(True,)]
    monkeypatch.setattr(keywords, "_in_scope", None)  # which would score every match
    for terms in ([97, 1], [2, 3, 5, 7], [2], [3, 1234]):
        query = dict.fromkeys(terms, 1.0)
        assert index.nearest("c", query, 3) == pytest.approx(best(bm25(entries, query), 3))
    vector = entry("question").vector
    cosines = {one.chunk.id: one.vector @ vector for one in entries}
    assert index.nearest("c", 3 * vector, 5) == pytest.approx(best(cosines, 5), abs=1e-6)


@pytest.mark.parametrize("parts", [4, 30, 100])
def test_a_filtered_search_is_never_short(index, entries, parts):
    scope, admitted = Scope(filter={f"of {parts}": ["1"]}), entries[1::parts]
    for query in (entry("question").vector, {1: 1.0, 2: 1.0, 97: 1.0}):
        found = index.nearest("c", query, 10, scope=scope)
        assert len(found) == min(10, len(admitted))
        assert found.keys() <= {one.chunk.id for one in admitted}


def test_deleted_chunks_neither_shorten_a_search_nor_count(index, entries):
    index.replace("c", [one.chunk.document_id for one in entries[30:]], [])
    assert len(index.nearest("c", entry("question").vector, 25)) == 25
    query = {2: 1.0, 3: 1.0}
    assert index.nearest("c", query, 5) == pytest.approx(best(bm25(entries[:30], query), 5))
    assert len(index.nearest("c", {1: 1.0}, 1000)) == 30


@pytest.mark.parametrize("width", [1024, 3072, 4096])
def test_wide_vectors_get_a_graph_and_keep_their_precision(index, url, small_limits, width):
    index.replace("c", [], made := [entry(str(n), width=width) for n in range(30)])
    index.optimize("c")
    assert sql(url, GRAPHS) == [(True,)]
    found = index.nearest("c", made[7].vector, 3)
    assert next(iter(found.items())) == (made[7].chunk.id, pytest.approx(1, abs=1e-6))
    assert np.allclose(index.vectors("c", ["7"])[0][1], made[7].vector, atol=1e-7)
    with pytest.raises(Conflict, match=f"vectors of {width} numbers, not of 8"):
        index.replace("c", ["7"], [entry("7")])


def test_an_interrupted_build_of_the_graph_is_begun_again(index, entries, url):
    sql(url, "UPDATE pg_index SET indisvalid = false WHERE indexrelid::regclass::text ~ '_graph'")
    sql(url, "UPDATE hintgate_index_collections SET has_graph = false, build_began = '2000-01-01'")
    assert len(index.nearest("c", entries[0].vector, 5)) == 5
    index.optimize("c")
    assert sql(url, GRAPHS) == [(True,)]


def test_no_character_is_special(index):
    odd = "a\0b \ud800 '\"\\ %s $1 {休暇} 🙂"
    made = entry(odd, odd, {HIGH: 1.0, 0: 2.0}, embedder="it's 100% \\", groups=['"{a,b}\\'])
    index.replace(odd, [odd], [made, made])
    assert (texts(index, odd, odd), index.embedder(odd)) == ([odd], made.embedder)
    for term in (HIGH, 0):
        assert index.nearest(odd, {term: 1.0}, 5, scope=Scope(groups=['"{a,b}\\']))
        assert index.rarity(odd, [term]) < [1]
    assert index.nearest(odd, {HIGH: 1.0}, 5, scope=Scope(groups=["a"])) == {}
    assert index.fetch(odd, [odd]) == index.nearest(odd, made.vector, 5, among=[odd]) == {}


def test_purging_forgets_the_terms_that_only_deleted_chunks_had(index, url):
    index.replace("c", [], [entry("a", keywords={1: 1.0}), entry("b", keywords={2: 1.0})])
    index.replace("c", ["b"], [])
    assert index.rarity("c", [2]) == [1]
    index.purge_deleted("c")
    store = index._catalogue.current("c")
    assert sql(url, f"SELECT term FROM {store.counts} WHERE term < 10") == [(1,)]
    vacuumed = f"SELECT pg_stat_get_vacuum_count('{store.chunks}'::regclass) > 0"
    assert sql(url, vacuumed) == [(True,)]
