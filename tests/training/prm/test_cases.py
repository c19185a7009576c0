import pytest

from hintgate.graph.policy import Citation, Draft
from hintgate.graph.state import Checked, Edit, Step
from hintgate.reward.scorer import Observation, Verdict
from hintgate.training.prm.reviews.cases import from_decision, from_mark

SEEN = [Observation(head=head, features={"x": 1}) for head in ("support", "answer")]
STEPS = [Step(node="generate"), Step(node="check", scores={"support": 0.2, "answer": 0.3})] * 2


def labels(at, good):
    cases = from_mark("Q", STEPS, [[], SEEN] * 2, at, good, None)
    return {case.seen.head: case.good for case in cases}


def test_a_check_that_is_praised_for_catching_a_draft_does_not_praise_the_draft():
    assert labels(1, good=True) == {"support": False}
    assert labels(0, good=True) == {"support": True, "answer": True}


def test_a_mark_on_a_draft_that_lost_does_not_label_the_one_that_won():
    assert (labels(0, good=False), labels(2, good=False)) == ({"answer": False}, {})


@pytest.mark.parametrize(
    ("change", "taught"),
    [
        (("clik", "click"), []),
        (("Open the portal, clik Leave, and ", ""), []),
        (("10", "20"), [False]),
    ],
)
def test_fixing_a_typo_or_trimming_a_quote_does_not_make_a_draft_wrong(change, taught):
    text = "Open the portal, clik Leave, and give 10 days of notice."
    checked = Checked(
        draft=Draft(answer=text, short_answer=None, citations=[]),
        verdict=Verdict(support=1, answer=0.5, doubts=[], observed=SEEN),
    )
    edit = Edit(action="edit", answer=text.replace(*change))
    assert [case.good for case in from_decision("Q", checked, edit)] == taught


def test_an_edit_that_cites_another_document_makes_the_quote_wrong_though_it_has_those_words():
    checked = Checked(
        draft=Draft(answer="Parking permits last 25 days.", short_answer=None, citations=[]),
        verdict=Verdict(support=1, answer=0.5, doubts=[], observed=SEEN),
    )
    other = Citation(
        document_id="leave.md", title="Leave", version="1", quote="25 days", location=""
    )
    edit = Edit(action="edit", answer="25 days.", citations=[other], backed=True)
    assert [case.good for case in from_decision("Q", checked, edit)] == [False]
