import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.graph.policies.chat.citing import cite, cites_anything, unmarked
from hintgate.graph.policies.chat.fields import fields
from hintgate.reward.scorer import Passage


def passage(text):
    return Passage(id=text, document_id="d", title="", section="", text=text)


PASSAGES = {
    "k1111": passage("Read argv[1]. See https://docs.example/a for more."),
    "k2222": passage("Run it twice."),
}


@pytest.mark.parametrize(
    ("written", "answer", "cites"),
    [
        ("One [k2222]. Two [k1111][k2222].", "One. [1] Two. [2][1]", [[0], [0, 1]]),
        ("One. [k1111, k2222] Two.", "One. [1][2] Two.", [[0, 1], [0, 1]]),
        ("[k1111] One.\n[k2222] Two.", "One. [1]\n Two. [2]", [[0], [1]]),
        ("一つ【k1111】。二つ (K2222)。", "一つ。 [1]二つ。 [2]", [[0], [1]]),
        ("It reads argv[1] (see 2) [k1111].", "It reads argv[1] (see 2). [1]", [[0]]),
        ("Use `a[7]` [k1111].", "Use `a[7]`. [1]", [[0]]),
        (
            "Do [k2222]:\n1. Go.\n2. Stop.\n\nEnd.",
            "Do: [1]\n1. Go.\n2. Stop.\n\nEnd.",
            [[0]] * 4,
        ),
        ("Do:\n- Go [k1111]\n- Stop [k2222]", "Do:\n- Go [1]\n- Stop [2]", [[0, 1], [0], [1]]),
        ("Run:\n```sh\nx[0]. Y\n```\n[k2222]", "Run:\n```sh\nx[0]. Y\n```\n[1]", [[0], [0]]),
    ],
)
def test_keys_become_numbers_after_their_sentences(written, answer, cites):
    rendered, prose = cite(written, PASSAGES)
    assert rendered.strip() == answer
    assert [statement.cites for statement in prose.statements] == cites
    assert not any(statement.flaw for statement in prose.statements)


@pytest.mark.parametrize(
    "sentence",
    [
        "35. It is twice.",
        "Use ports [80, 443] here.",
        "Fill in [Form B7](https://docs.example/a).",
        "It is " + "very, " * 100 + "long.",
    ],
)
def test_nothing_is_cut_out_of_a_sentence(sentence):
    passages = {"k1111": passage("Open ports [80, 443] at https://docs.example/a")}
    (statement,) = cite(f"{sentence} [k1111]", passages)[1].statements
    assert (statement.text, statement.flaw) == (sentence, None)


def test_a_link_must_be_the_passages_own():
    def flaw(link):
        return cite(f"See {link} [k1111].", PASSAGES)[1].statements[0].flaw

    assert flaw("https://docs.example/a") is flaw("[this](https://docs.example/a)") is None
    assert all(
        map(flaw, ["https://docs.example/a?q=1", "[this](//other.example)", "www.x.example"])
    )


PIECES = [
    "[k1111]",
    "[k2222]",
    "[k9]",
    "[",
    "]",
    "word",
    "Two",
    ". ",
    "\n",
    "\n\n",
    "```",
    "- ",
    ":",
]


@given(st.lists(st.sampled_from([*PIECES, "。", "あ", "# ", " ", "|", "1. "]), max_size=25))
def test_every_word_of_the_answer_is_in_a_sentence_that_gets_checked(pieces):
    written = "".join(pieces)
    if cites_anything(written, PASSAGES) and any(map(str.isalnum, unmarked(written, PASSAGES))):
        answer, prose = cite(written, PASSAGES)
        assert all(
            answer[statement.start : statement.end] == statement.text
            for statement in prose.statements
        )
        letters = sum(map(str.isalpha, answer))
        assert letters == sum(
            map(str.isalpha, "".join(statement.text for statement in prose.statements))
        )


def test_labels_are_read_however_a_model_decorates_them():
    reply = (
        "Sure!\n**Short answer:** 27\n- Query 1: a\n2. query： b\n## Answer:\nOne.\nQuery: c\nTwo."
    )
    found = fields(reply, "short answer", "query", "answer", last="answer")
    assert found == {
        "": ["Sure!"],
        "short answer": ["27"],
        "query": ["a", "b"],
        "answer": ["One.\nQuery: c\nTwo."],
    }
