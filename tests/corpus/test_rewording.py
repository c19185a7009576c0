import pytest

from hintgate.corpus.abbreviations import expanded
from hintgate.corpus.attributes import EVERYTHING, Attributes, Scope
from hintgate.corpus.documents import Document
from hintgate.corpus.spelling import corrected

PAGES = [
    Document("a", "Accounts", "Reset your password. Keep receipts. Maintenance is on Monday."),
    Document("b", "Cars", "A rental car needs a permit. Run kubectl. See ticket INC-20431."),
    Document("c", "Leave", "Paid time off (PTO) is 27 days. Ask the IC (Incident Commander)."),
    Document(
        "d", "Teams", "A project manager (PM) and a product manager (PM). A city air plan (CAP)."
    ),
    Document(
        "e",
        "Plans",
        "The takeover needs a reduction in force (RIF).",
        attributes=Attributes(groups=["board"]),
    ),
]


@pytest.fixture(autouse=True)
def pages(corpus):
    corpus.add("c", PAGES)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("lost my pasword, and a reciept!", "lost my password, and a receipt!"),
        ("Pasword rules", "Password rules"),
        ("next maintainance", "next maintenance"),
    ],
)
def test_a_typo_becomes_the_documents_word(corpus, typed, meant):
    assert corrected(corpus, "c", typed, EVERYTHING) == meant


@pytest.mark.parametrize(
    "typed",
    [
        "Is there dental cover or a rented car?",
        "Run kubectx on INC-20432",
        "Set reset_pasword, pasword2, pasword.txt or `the pasword`",
        "Use --pasword, @pasword, #pasword, $pasword or pasword@example.com",
        "Who is Ann Permitt?",
        "any holliday?",
    ],
)
def test_a_real_word_an_identifier_a_name_and_a_word_of_no_document_stay(corpus, typed):
    assert corrected(corpus, "c", typed, EVERYTHING) == typed


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("how much pto?", "how much pto (Paid time off)?"),
        ("How much paid time off?", "How much paid time off (PTO)?"),
        ("Who is the IC?", "Who is the IC (Incident Commander)?"),
        ("Is PTO paid time off?", None),
        ("Who is my PM?", None),
        ("Is there a cap on plans?", None),
        ("Open pto.xlsx or PTO-12", None),
    ],
)
def test_an_abbreviation_gets_its_one_definition(corpus, typed, meant):
    assert expanded(corpus, "c", typed, EVERYTHING)[0] == (meant or typed)


def test_a_document_that_the_asker_may_not_read_changes_nothing(corpus):
    def searched(*groups):
        scope = Scope(groups=list(groups))
        filled, read = expanded(corpus, "c", corrected(corpus, "c", "takeovr RIF", scope), scope)
        return filled, [chunk.document_id for chunk in read]

    assert searched() == ("takeovr RIF", [])
    assert searched("board") == ("takeover RIF (reduction in force)", ["e"])
    corpus.add("c", [Document("f", "", "A pasword.", attributes=Attributes(groups=["board"]))])
    assert corrected(corpus, "c", "my pasword", Scope(groups=[])) == "my password"
