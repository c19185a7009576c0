import pytest

from hintgate.reward.disagreement import disagreement
from hintgate.reward.scorer import CheckRequest, Passage

LEAVE = "Employees get 25 days of annual leave."


def passage(name, text):
    return Passage(id=name, document_id=name, title=name, section="", text=text)


@pytest.mark.parametrize(
    ("question", "short", "ours", "theirs", "disputed"),
    [
        (
            "How much annual leave?",
            "25 days",
            LEAVE,
            "Employees get 30 days of annual leave.",
            True,
        ),
        ("How much annual leave?", "25 days", LEAVE, "Annual leave for employees: 25 days.", False),
        ("How much annual leave?", "25 days", LEAVE, "Employees get 10 days of sick leave.", False),
        (
            "Annual leave in Oslo?",
            "25 days",
            LEAVE,
            "Employees get 30 days of annual leave.",
            False,
        ),
        (
            "Who approves travel?",
            "Ann Lee",
            "Ann Lee approves travel.",
            "Bo Ek approves travel.",
            True,
        ),
        (
            "Can leave carry over?",
            None,
            "Leave can carry over.",
            "Leave can never carry over.",
            True,
        ),
    ],
)
def test_a_rival_statement_counts_unless_the_question_rules_it_out(
    question, short, ours, theirs, disputed
):
    request = CheckRequest(
        question=question,
        rarity={},
        answer="",
        short_answer=short,
        cited=[passage("Oslo", ours)],
        evidence=[],
        rivals=[passage("Oslo", ours), passage("Bergen", theirs)],
        sufficiency=1,
    )
    assert disagreement(request) == (f'Bergen says "{theirs}"' if disputed else None)


def test_an_earlier_hop_can_rule_a_rival_out():
    request = CheckRequest(
        question="How much annual leave does Ann get?",
        rarity={},
        answer="",
        short_answer="25 days",
        cited=[passage("Oslo", LEAVE), passage("Staff", "Ann works in Oslo.")],
        evidence=[],
        rivals=[passage("Bergen", "Employees get 30 days of annual leave.")],
        sufficiency=1,
    )
    assert disagreement(request.model_copy(update={"chained": True})) is None
    assert disagreement(request), "a runner-up is no hop"
