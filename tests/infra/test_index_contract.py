"""What every Index does. With TEST_QDRANT_URL set, a real server is tested too."""

import math
import os
from contextlib import ExitStack, closing
from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from qdrant_client import QdrantClient

from hintgate.corpus.attributes import Attributes, Scope
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.corpus.search import Corpus
from hintgate.errors import Conflict, Unavailable
from hintgate.infra.pgvector.index import PgVectorIndex
from hintgate.infra.qdrant import payloads
from hintgate.infra.qdrant.edge import EdgeIndex
from hintgate.infra.qdrant.server import ServerIndex, connect
from tests.corpus.test_search import found
from tests.infra.pgvector_setup import with_pgvector
from tests.standins import DOCUMENTS, WordEmbedder

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

REAL = os.environ.get("TEST_QDRANT_URL")
KINDS = ["edge", "local mode", "over HTTP", "pgvector", *(["server"] if REAL else [])]


@pytest.fixture(params=KINDS)
def corpus(request, home):
    if request.param == "over HTTP":
        request.getfixturevalue("qdrant")
    index = {
        "edge": lambda: EdgeIndex(home / "index"),
        "local mode": lambda: ServerIndex(QdrantClient(":memory:")),
        "over HTTP": lambda: ServerIndex(connect(os.environ["HINTGATE_QDRANT_URL"], "key")),
        "pgvector": lambda: PgVectorIndex(with_pgvector(request.getfixturevalue("postgresql"))),
        "server": lambda: ServerIndex(connect(REAL, None)),
    }[request.param]()
    with closing(index), ExitStack() as stack:
        index.identity = index.attach(None)
        for name in ("c", "C", "new"):
            stack.callback(index.drop, name)
        yield Corpus(index, WordEmbedder(), WordEmbedder("other words"))


def test_collections_do_not_mix(corpus):
    corpus.add("c", DOCUMENTS[:1])
    corpus.add("C", DOCUMENTS[1:2])
    assert [piece.document_id for piece in found(corpus, "Beacon")] == ["leave"]
    assert found(corpus, "Beacon", "never-written") == []


def test_replacing_drops_the_old_text_and_embeds_only_the_new(corpus):
    page = "## Leave\n\nTwenty days.\n\n## Pay\n\n{}."
    corpus.add("c", [Document("p.md", "P", page.format("Monthly"), "markdown")])
    corpus.embedder.embedded.clear()
    corpus.add("c", [Document("p.md", "P", "Intro.\n\n" + page.format("Weekly"), "markdown")])
    assert corpus.embedder.embedded == ["P\nIntro.", "P > Pay\nWeekly."]
    assert {piece.text for piece in found(corpus, "monthly")} == {
        "Intro.",
        "Twenty days.",
        "Weekly.",
    }


def test_rarity_is_bm25s_idf_as_a_share_of_the_highest(corpus):
    corpus.add("c", DOCUMENTS)
    rarity = corpus.rarity("c", ["day", "annual", "absent"])
    assert rarity["day"] == pytest.approx(math.log(1 + 3.5 / 2.5) / math.log(12), abs=1e-3)
    assert rarity["day"] < rarity["annual"] < rarity["absent"] == 1
    corpus.add("c", [Document("new", "", "Absent.")])
    assert corpus.rarity("c", ["absent"])["absent"] < 1


def test_a_collection_never_written_to_reads_as_empty(corpus):
    index = corpus.index
    index.replace("c", ["a"], [])
    index.purge_deleted("c")
    assert (index.embedder("c"), index.vectors("c", ["a"]), index.fetch("c", [])) == (None, [], {})
    assert index.rarity("c", [1, 2]) == [1, 1]
    assert index.between("c", "a", 0, 100) == []


def test_chunks_and_vectors_come_back_whole_however_many(corpus):
    text = "".join(f"## Part {n}\n\n| x | y |\n|-|-|\n| {n} | 休暇 |\n\n" for n in range(230))
    corpus.add("c", [document := Document("p.md", "P", text, "markdown"), DOCUMENTS[0]])
    expected = {piece.id: piece for piece in chunk(document)}
    assert corpus.fetch("c", list(expected)) == expected
    stored = corpus.index.vectors("c", ["p.md"])
    assert {piece.id for piece, _ in stored} == expected.keys()
    assert stored[0][1] == pytest.approx(
        corpus.embedder.embed([stored[0][0].searchable])[0], abs=1e-5
    )
    assert corpus.index.vectors("c", []) == []


def manual(document_id, parts):
    text = "".join(f"## Part {n}\n\nStep {n}.\n\n" for n in range(parts))
    return Document(document_id, "Manual", text, "markdown")


def test_between_returns_one_documents_chunks_in_order_with_both_ends(corpus):
    corpus.add("c", [document := manual("a.md", 230), manual("b.md", 10)])
    chunks, between = chunk(document), corpus.index.between
    first, last = chunks[3].start, chunks[7].start
    assert between("c", "a.md", first, last) == chunks[3:8]
    assert between("c", "a.md", first + 1, last - 1) == chunks[4:7]
    assert between("c", "a.md", -100, len(document.text)) == chunks
    assert between("c", "a.md", last, first) == between("c", "absent", 0, last) == []


def test_between_reads_an_index_written_before_starts_were_indexed(corpus, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(payloads, "INTEGER_FIELDS", ("first_day", "last_day"))
        corpus.add("c", [document := manual("a.md", 5)])
    if embedded := isinstance(corpus.index, EdgeIndex):
        corpus.index.close()
    chunks = chunk(document)
    assert corpus.index.between("c", "a.md", chunks[1].start, chunks[2].start) == chunks[1:3]
    if embedded:  # which would give the same, but by reading every chunk of the document
        assert "start" in corpus.index._shards["c"].points.info().payload_schema


def test_chunks_carry_their_documents_dates(corpus):
    start = date(2026, 1, 1)
    dated = Document("d", "", "Leave.", attributes=Attributes(valid_from=start))
    corpus.add("c", [dated])
    [piece] = chunk(dated)
    assert (piece.valid_from, piece.valid_until) == (start, None)
    assert corpus.fetch("c", [piece.id]) == {piece.id: piece}


def test_it_refuses_the_vectors_of_another_model(corpus):
    corpus.add("c", DOCUMENTS)
    entries = corpus.prepare("new", [(DOCUMENTS[0], chunk(DOCUMENTS[0]))], "other words")
    with pytest.raises(Conflict, match="holds vectors of words"):
        corpus.index.replace("c", ["leave"], entries)
    assert found(corpus, "annual leave")[0].document_id == "leave"


def test_promoting_replaces_the_contents_and_dropping_empties_them(corpus):
    corpus.add("c", DOCUMENTS[:1])
    corpus.add("new", DOCUMENTS[1:2])
    corpus.index.promote("new", "c")
    assert [piece.document_id for piece in found(corpus, "leave")] == ["beacon"]
    assert corpus.index.embedder("new") is None
    corpus.index.drop("c")
    assert found(corpus, "Beacon") == []


def test_forgetting_deleted_chunks_keeps_the_rest_as_it_was(corpus):
    corpus.add("c", DOCUMENTS)
    corpus.index.replace("c", ["beacon"], [])
    before = found(corpus, "days of leave")
    corpus.index.purge_deleted("c")
    assert found(corpus, "days of leave") == before
    assert len(before) == len(DOCUMENTS) - 1


def test_it_is_empty_unless_it_is_the_one_that_the_database_names(corpus):
    corpus.add("c", DOCUMENTS)
    assert corpus.index.attach(corpus.index.identity) == corpus.index.identity
    assert found(corpus, "Beacon")
    assert corpus.index.attach("another") not in ("another", corpus.index.identity)
    assert found(corpus, "Beacon") == []
    corpus.index.attach(corpus.index.identity)


def test_a_server_that_fails_is_not_taken_for_an_empty_one(qdrant):
    qdrant.down = True
    with closing(ServerIndex(connect(os.environ["HINTGATE_QDRANT_URL"], None))) as index:
        for call in (index.embedder, index.drop, lambda name: index.fetch(name, ["x"])):
            with pytest.raises(Unavailable, match=r"Qdrant server failed \(503\)"):
                call("c")


days = st.none() | st.integers(0, 2).map(lambda offset: date(2026, 1, 1) + timedelta(offset))
words = st.lists(st.sampled_from(["a", "b", "*"]), max_size=2)
metadata = st.dictionaries(st.sampled_from(["k", "k.x"]), words, max_size=2)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(days, days, days, words, st.none() | words, metadata, metadata)
def test_the_index_admits_exactly_what_the_scope_does(
    corpus, start, end, day, readers, groups, stated, wanted
):
    start, end = sorted([start, end]) if start and end else (start, end)
    attributes = Attributes(valid_from=start, valid_until=end, groups=readers, metadata=stated)
    corpus.add("c", [Document("d", "", "Leave.", attributes=attributes)])
    scope = Scope(groups=groups, as_of=day, filter=wanted)
    for search in (corpus.search, corpus.search_keywords):
        assert bool(search("c", "leave", 5, scope)) == (scope.exclusion_reason(attributes) is None)
