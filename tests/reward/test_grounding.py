from random import Random

from hypothesis import given
from hypothesis import strategies as st

from hintgate.corpus.analysis import Analysis
from hintgate.reward import checkpoint
from hintgate.reward.grounding.checker import Examiner, ground
from hintgate.reward.grounding.details import details
from hintgate.reward.grounding.source import Source, claims
from hintgate.reward.scorer import GroundingRequest
from hintgate.training.grounding.corruption import corrupt
from tests.standins import OverlapModels

SHIPPED = checkpoint.load(checkpoint.SHIPPED)

pieces = ["A claim. ", "日本語です。", "\r\n", "\n\n", "- ", "1. ", "# H\n", "|a|b|\n|-|-|\n", "😀"]
texts = st.lists(st.sampled_from(pieces) | st.text(max_size=4), min_size=1).map("".join)


def test_claims_leave_out_bullets_and_reference_marks():
    stated = claims("Two things [1]:\n1. Leave is paid.\n- It is\nlong. Really.")
    assert [x.words.text for x in stated] == [
        "Two things:",
        "Leave is paid.",
        "It is long.",
        "Really.",
    ]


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


@given(texts, texts, st.none() | st.just("What is claimed?"))
def test_offsets_are_true_for_any_text(answer, context, question):
    trained, examiner = SHIPPED, Examiner(OverlapModels(), OverlapModels())
    request = GroundingRequest(answer=answer, context=context, question=question)
    found = ground(request, examiner, trained.heads, trained.manifest.thresholds)
    weakest = min(claim.score for claim in found.sentences)
    assert found.grounded == (weakest >= trained.manifest.thresholds.supported)
    for claim in found.sentences:
        assert answer[claim.start : claim.end] == claim.text
        assert (
            not claim.source or context[claim.source.start : claim.source.end] == claim.source.text
        )
