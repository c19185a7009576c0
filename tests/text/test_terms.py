import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.text.analysis import Weights, analyse, excerpt
from hintgate.text.terms import is_latin, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("approved policies", "Approving the policy"),
        ("отпуска сотрудников", "Отпуск сотрудника"),
        ("ёлка", "елка"),
        ("Café Zoë", "cafe zoe"),
        ("ＩＮＣ－２０４３１", "inc-20431"),
        ("1,200", "1200"),
        ("the company’s", "company"),
    ],
)
def test_spellings_of_one_word_agree(one, other):
    assert terms(one) == terms(other) != []


def test_an_identifier_is_a_term_and_so_are_its_parts():
    assert terms("See INC-20431.") == ["see", "inc-20431", "inc", "20431"]
    assert terms("max_retries") == ["max_retries", "max", "retri"]
    assert terms("fetch-retries") == ["fetch-retri", "fetch", "retri"]
    assert terms("3.11") == ["3.11"]


def test_japanese_matches_without_spaces():
    assert set(terms("有給休暇")) <= set(terms("年次有給休暇は二十日です。"))
    assert "inc-20431" in terms("障害INC-20431の原因")


def test_an_acronym_is_not_a_stop_word():
    assert terms("is it IT") == ["it"]


@given(st.text())
def test_any_text_gives_terms_without_spaces(text):
    assert all(term and " " not in term for term in terms(text))


def test_scripts_that_english_models_cannot_read_are_recognised():
    assert is_latin("Où est le café ?")
    assert not is_latin("有給休暇は何日?")
    assert not is_latin("Сколько дней отпуска?")


def test_names_are_capitalised_runs_and_identifiers():
    text = "The film by J. R. van Dijk won. Tier 2 opened INC-20431 at the Bank of England."
    names = [name.text for name in analyse(text).names]
    assert names == ["J. R. van Dijk", "Tier 2", "INC-20431", "Bank of England"]


def test_an_excerpt_keeps_the_opening_and_the_sentence_asked_about():
    text = "Leave is generous. " + "Filler goes on here. " * 40 + "Interns get nine days."
    short = excerpt(text, Weights(terms("interns days"), {}), 45)
    assert short == "Leave is generous. Interns get nine days."
