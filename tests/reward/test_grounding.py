from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.reward import checkpoint
from hintgate.reward.grounding.checker import Checker
from hintgate.reward.grounding.examiner import Examiner
from hintgate.reward.grounding.figures import wrong_scope_reason
from hintgate.reward.grounding.source import Source, claims
from hintgate.reward.scorer import CheckRequest, GroundingRequest, Passage, Reasoning
from hintgate.text.analysis import Analysis
from hintgate.text.details import details
from hintgate.training.prm.grounding.corruption import corrupt
from hintgate.training.prm.grounding.twins import twinned
from tests.standins import OverlapModels

SHIPPED = checkpoint.load(checkpoint.SHIPPED)
CHECKER = Checker(
    Examiner(OverlapModels(), OverlapModels()), SHIPPED.heads, SHIPPED.info.thresholds
)
LEAVE = Passage(
    id="1", document_id="d", title="Leave", section="", text="Leave is 27 days. Ask Ingrid first."
)

pieces = ["A claim. ", "日本語です。", "\r\n", "\n\n", "- ", "1. ", "# H\n", "|a|b|\n|-|-|\n", "😀"]
texts = st.lists(st.sampled_from(pieces) | st.text(max_size=4), min_size=1).map("".join)


def test_claims_leave_out_bullets_and_reference_marks():
    stated = claims("Two things [1]:\n1. Leave is paid.\n- It is\nlong. Really.")
    assert [claim.words.text for claim in stated] == [
        "Two things:",
        "Leave is paid.",
        "It is long.",
        "Really.",
    ]


def test_brackets_that_the_context_has_too_are_not_reference_marks():
    context = "The path is in argv[1]. The ports are [8080, 8443]."
    stated = claims("The path is in argv[2] [1]. The ports are [80, 44] (Passage 2).", context)
    assert [claim.words.text for claim in stated] == [
        "The path is in argv[2].",
        "The ports are [80, 44].",
    ]


@pytest.mark.parametrize(
    ("question", "fact", "more"),
    [
        ("What is the meal allowance in 2024?", "The meal allowance is ${}.", "Keep receipts."),
        ("Каковы суточные в 2024 году?", "Суточные составляют {} евро.", "Храните чеки."),
        ("2024年の日当はいくらですか。", "日当は{}ドルです。", "領収書が必要です。"),
    ],
)
def test_a_figure_for_another_year_is_caught_at_any_length(question, fact, more):
    context = f"# 2023\n\n{fact.format(40)}\n\n# 2024\n\n{fact.format(55)} {more}"

    def first_reason(figure):
        answer = f"{fact.format(figure)} {more} {more}"
        found = CHECKER.ground(GroundingRequest(answer=answer, context=context, question=question))
        return found.grounded, found.sentences[0].reason

    assert first_reason(40) == (False, "The context gives this figure for 2023, not 2024.")
    assert first_reason(55) == (True, "It is copied from the source.")


def test_a_figure_for_another_product_is_caught():
    source = Source("The Basic plan costs $10. The Pro plan costs $25. Support costs $5 more.")
    question = Analysis("How much is the Pro plan?")
    answers = ["$10", "The Pro plan is $10.", "$25", "The Basic plan is $10.", "Support is $5."]
    assert [
        answer for answer in answers if wrong_scope_reason(question, Analysis(answer), source)
    ] == answers[:2]


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("未使用の日数は繰り越せません。", "未使用の日数は繰り越せます。"),
        ("年次有給休暇は20日です。", "年次有給休暇は25日です。"),
        ("Неиспользованные дни не переносятся.", "Неиспользованные дни переносятся."),
        ("Главный офис находится в Москве.", "Главный офис находится в Казани."),
    ],
)
def test_a_changed_detail_is_caught_in_japanese_and_russian(true, false):
    found = CHECKER.ground(GroundingRequest(answer=f"{true}\n{false}", context=true))
    assert [claim.verdict for claim in found.sentences] == ["supported", "contradicted"]


def test_a_premise_gathers_what_one_sentence_lacks():
    source = Source("Oslo has a harbour. Rain is common. Ingrid runs the office.")
    chosen = source.premise(Analysis("Ingrid runs the office by the harbour."))
    assert (chosen, source.reading(chosen)) == (
        [2, 0],
        "Oslo has a harbour. Ingrid runs the office.",
    )


def test_details_are_compared_by_value():
    assert details("Three kilometers for €1,200") == details("3 kilometres for 1200 euros")
    assert details("3 days").units != details("3 weeks").units


def test_each_kind_of_detail_gets_corrupted():
    true = "Leave from Ingrid Solvang is 25 days in March."
    changed = [corrupt(true, true, Random(seed)) for seed in range(40)]
    assert true not in changed
    for detail in ("Ingrid", "25", "days", "March", "is 2"):
        assert any(detail not in sentence for sentence in changed)


def test_a_draft_is_checked_sentence_by_sentence():
    quote = "Leave is [27 days](leave.md). Ask Ingrid first."
    draft = CheckRequest(
        question="How long is leave?",
        rarity={},
        answer=f"27 days\n\n{quote}\n\nThe sauna opens at 9 on Mondays.",
        short_answer="27 days",
        cited=[LEAVE],
        quotes=[quote],
        evidence=[],
        sufficiency=1,
    )
    short, copied, _, invented = CHECKER.sentences_of(draft, 0.7, "")
    assert (short.text, short.score, short.source.text) == ("27 days", 0.7, "Leave is 27 days.")
    assert (copied.verdict, copied.score) == ("supported", 1)
    assert invented.verdict != "supported"


def test_a_drafts_figure_for_another_year_is_not_supported():
    passage = LEAVE.model_copy(update={"title": "Leave in 2024"})

    def verdict(year):
        draft = CheckRequest(
            question=f"How long is leave in {year}?",
            rarity={},
            answer="27 days\n\nLeave is 27 days.",
            short_answer="27 days",
            cited=[passage],
            evidence=[],
            sufficiency=1,
        )
        return CHECKER.sentences_of(draft, 0.9, "")[0].verdict

    assert (verdict(2024), verdict(2025)) == ("supported", "undecided")


def test_an_intermediate_answer_needs_a_statement_that_the_evidence_backs():
    steps = [
        Reasoning(answer="Ingrid", statement="Ask Ingrid first."),
        Reasoning(answer="Olav", statement="Ask Ingrid first."),
        Reasoning(answer="Olav", statement="The sauna is run by Olav Dahl on 9 Mondays."),
    ]
    assert [score >= 0.5 for score in CHECKER.backing(steps, [LEAVE])] == [True, False, False]


def test_a_twin_differs_in_its_answer_and_in_what_the_question_names():
    for seed in range(10):
        twin = twinned(
            "How long is leave?", "Leave is 27 days.", "27 days", LEAVE.text, Random(seed)
        )
        which = twin.question.removeprefix("How long is leave in ").rstrip("?")
        named = [claim.words.text for claim in claims(twin.context) if which in claim.words.text]
        assert ["27 days" in text and twin.wrong_answer not in text for text in named] == [True]
        assert twin.wrong_answer in twin.context


@given(texts, texts, st.none() | st.just("What is claimed?"))
def test_offsets_are_true_for_any_text(answer, context, question):
    found = CHECKER.ground(GroundingRequest(answer=answer, context=context, question=question))
    assert found.grounded == (min(claim.score for claim in found.sentences) >= 0.5)
    for claim in found.sentences:
        assert answer[claim.start : claim.end] == claim.text
        assert (
            not claim.source or context[claim.source.start : claim.source.end] == claim.source.text
        )


@pytest.mark.parametrize(
    ("text", "figures"),
    [("twenty-five days", set()), ("forty-two", set()), ("a five-day week", {5})],
)
def test_a_compound_number_is_not_read_as_its_parts(text, figures):
    assert details(text).numbers == figures
