from contextlib import closing

import pytest

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.corpus.search import Corpus
from hintgate.infra.qdrant.edge import EdgeIndex
from tests.standins import DOCUMENTS, WordEmbedder


def found(corpus, query, collection="c"):
    hits = corpus.search(collection, query, 10)
    chunks = corpus.fetch(collection, [hit.chunk_id for hit in hits])
    return [chunks[hit.chunk_id] for hit in hits]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("INC-20431", "a"),
        ("replacing a laptop", "laptops"),
        ("有給休暇は何日ですか", "ja"),
        ("сколько дней отпуска", "ru"),
    ],
)
def test_search_finds_stems_identifiers_japanese_and_russian(corpus, query, wanted):
    more = [
        Document("a", "", "INC-20431 was a certificate."),
        Document("b", "", "INC-20432 was INC work on order 20431."),
        Document("ja", "", "年次有給休暇は二十日です。"),
        Document("ru", "", "Отпуск составляет двадцать восемь дней."),
    ]
    corpus.add("c", DOCUMENTS + more)
    assert found(corpus, query)[0].document_id == wanted


def test_a_passage_that_only_the_embedder_finds_is_fused_in(corpus):
    corpus.add("c", DOCUMENTS)
    hits = corpus.search("c", "annual", 10)
    assert [hit.keyword > 0 for hit in hits] == [True, False, False, False, False]
    assert all(hit.dense is not None for hit in hits)


def test_chunks_come_back_whole_after_reopening(tmp_path):
    text = "A *b*.\n\n| x | y |\n|-|-|\n| 1 | 2 |\n\n" + "- a long list item\n" * 200
    document = Document("p.md", "P", text, "markdown")
    with closing(EdgeIndex(tmp_path / "i")) as index:
        Corpus(index, WordEmbedder()).add("c", [document])
    with closing(EdgeIndex(tmp_path / "i")) as index:
        expected = {piece.id: piece for piece in chunk(document)}
        assert index.fetch("c", list(expected)) == expected


def test_a_long_tables_section_has_the_note_below_it(corpus):
    rows = "".join(f"| Zone {number} | {number} |\n" for number in range(90))
    text = f"## Parking\n\nFees:\n\n| Zone | Fee |\n|---|---|\n{rows}\nAll fees double at night."
    corpus.add("c", [document := Document("fees", "Fees", text, "markdown")])
    *_, late, note = chunks = chunk(document)
    assert (late.section, note.section) == ("Parking > Fees", "Parking")
    assert [piece.id for piece in corpus.section("c", late)] == [piece.id for piece in chunks]
