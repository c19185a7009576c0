from pathlib import Path

import pytest

from hintgate.errors import Conflict
from hintgate.graph.policy import Draft
from hintgate.graph.state import State
from hintgate.training.data import marking
from hintgate.training.data.examples import Example
from hintgate.training.evaluation.results import ResultFile
from hintgate.training.evaluation.runner import Evaluation
from hintgate.training.evaluation.summary import auroc, bootstrap, summarise
from tests.standins import DOCUMENTS, DOUBTFUL, GATES, QUESTION, SURE, Script


def example(**labels):
    return Example(**{"id": "1", "question": QUESTION, **labels})


@pytest.mark.parametrize(
    ("answer", "gold", "f1", "right"),
    [
        ("The Bob Dylan.", "bob dylan", 1, True),
        ("Dylan", "Bob Dylan", 2 / 3, True),
        ("Bob Marley and friends", "Bob Dylan", 1 / 3, False),
        ("25 days", "27 days", 1 / 2, False),
        ("May 1941", "24 May 1941", 4 / 5, True),
        ("1200 euros", "1,200 euros", 1, True),
        ("東京都", "東京", 4 / 5, True),
    ],
)
def test_answers_are_marked_by_f1_and_their_numbers(answer, gold, f1, right):
    draft, labels = (
        Draft(answer="x", short_answer=answer, citations=[]),
        example(answers=["?", gold]),
    )
    assert (marking.f1(draft, labels), marking.is_right(draft, labels)) == (
        pytest.approx(f1),
        right,
    )


def test_a_procedure_is_marked_by_its_required_phrases():
    draft = Draft(answer="1. Call 4410.\n2. Sign out.", short_answer=None, citations=[])
    assert marking.is_right(draft, example(required_phrases=["call 4410", "sign out"]))
    assert not marking.is_right(draft, example(required_phrases=["call 441"]))
    misleading = draft.model_copy(update={"short_answer": "4400"})
    assert not marking.is_right(misleading, example(required_phrases=["call 4410"]))


def test_recall_counts_distinct_documents():
    assert marking.recall_at(5, list("aaabcdef"), example(supporting_ids=["e", "f"])) == 0.5


def test_the_bootstrap_interval_of_a_fair_coin():
    figure = bootstrap([0, 1] * 50)
    assert (figure.value, figure.low, figure.high) == pytest.approx((0.5, 0.4, 0.6), abs=0.011)


def test_auroc_worked_by_hand():
    assert (
        auroc([(0.9, True), (0.5, True), (0.5, False), (0.1, False), (None, True)]).value == 0.875
    )
    assert auroc([(0.9, True)]) is None


@pytest.fixture
def evaluate(engine, corpus):
    corpus.add("c", DOCUMENTS)

    async def evaluate(*examples):
        evaluation = Evaluation(engine.agent, State(question="", collection="c", gates=GATES))
        return await evaluation.run(examples, ResultFile(Path("rows"), "s"), 1, lambda *_: None)

    return evaluate


async def test_figures_worked_by_hand(evaluate, scorer):
    scorer.verdicts = Script(SURE, SURE, SURE, DOUBTFUL)
    figures = summarise(
        await evaluate(
            example(answers=["27 days"], supporting_ids=["leave"]),
            example(answers=["25 days"], supporting_ids=["leave", "missing"]),
            example(answerable=False),
            example(answers=["27 days."]),
        )
    )
    expected = {
        "recall_at_5": 3 / 4,
        "exact_match": 2 / 3,
        "f1": 5 / 6,
        "released": 3 / 4,
        "error_among_released": 2 / 3,
        "reviewed": 1 / 4,
        "unanswerable_released": 1,
    }
    assert {name: figures[name].value for name in expected} == pytest.approx(expected)
    assert figures["abstained"].high == pytest.approx(1 - 0.025 ** (1 / 4))  # none of four


async def test_gold_labels_never_reach_the_graph(evaluate, scorer, generator):
    await evaluate(example(id="GOLD", answers=["GOLD"], supporting_ids=["GOLD"]))
    assert scorer.requests
    assert "GOLD" not in repr((scorer.requests, generator.prompts))


async def test_a_row_that_was_cut_off_is_run_again(evaluate, generator):
    examples = example(answers=["a"]), example(answers=["b"])
    await evaluate(*examples)
    Path("rows").write_bytes(Path("rows").read_bytes()[:-20])
    assert len(await evaluate(*examples)) == 2
    assert (len(generator.prompts), len(ResultFile(Path("rows"), "s").results)) == (3, 2)


@pytest.mark.parametrize("content", ["my notes", '{"question": "mine"}\n'])
def test_another_file_is_never_overwritten(content):
    Path("mine").write_text(content)
    with pytest.raises(Conflict, match="not a file of results"):
        ResultFile(Path("mine"), "s", fresh=True)
    assert Path("mine").read_text() == content
