from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.graph.policy import Draft
from hintgate.training.data.examples import Example
from hintgate.training.data.labels import gold, with_repeats

DOCUMENTS = {
    name: Document(name, "", text, "markdown")
    for name, text in {
        "guide": "## Pay\n\nMonthly.\n\n## Leave\n\nAsk early.\n\nAnnual leave is 27 days.",
        "faq": "Annual leave: 27 days.",
        "returns": "Return goods within 27 days.",
    }.items()
}
EXAMPLE = Example(
    id="1", question="How long is annual leave?", answers=["27 days"], supporting_ids=["guide"]
)
PAY, LEAVE, FAQ, RETURNS = (
    piece.id for document in DOCUMENTS.values() for piece in chunk(document)
)


def test_the_gold_chunk_and_its_repeats_advance_the_evidence_once(corpus):
    corpus.add("c", list(DOCUMENTS.values()))
    labels = with_repeats(gold(EXAMPLE, DOCUMENTS), corpus, "c")
    assert [
        chunk_id for chunk_id in (PAY, LEAVE, FAQ, RETURNS) if labels.advances(chunk_id, [])
    ] == [LEAVE, FAQ]
    assert labels.suffices([FAQ])
    assert not labels.advances(LEAVE, [FAQ])


def test_the_wrong_paragraph_of_the_right_chunk_is_a_wrong_draft():
    def right(answer):
        draft = Draft(answer=answer, short_answer=None, citations=[])
        return gold(EXAMPLE, DOCUMENTS).right(draft, [LEAVE])

    assert (right("Annual leave is 27 days."), right("Ask early.")) == (True, False)
