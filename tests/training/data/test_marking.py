"""Marking everyday answers, and finding the stage that lost a question."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from hintgate.corpus.documents import Document
from hintgate.graph.policies.chat.caller import Caller
from hintgate.graph.policies.chat.model import Reply
from hintgate.graph.policies.chat.prices import Prices
from hintgate.graph.policy import Citation, Draft
from hintgate.graph.state import State
from hintgate.prompts import shipped
from hintgate.training.data import marking
from hintgate.training.data.evidence import holds
from hintgate.training.data.examples import Example, read_examples
from hintgate.training.evaluation.marker import Marker
from hintgate.training.evaluation.results import ResultFile
from hintgate.training.evaluation.runner import Evaluation
from hintgate.training.evaluation.summary import by_type, losses, summarise
from tests.standins import DOCUMENTS, DOUBTFUL, GATES, QUESTION, SURE, UNSUPPORTED, Script

LEAVE = "27 days of annual leave"


def example(**labels):
    return Example(**{"id": "1", "question": QUESTION, **labels})


def draft(answer, *quotes):
    cited = {"document_id": "d", "title": "", "location": "", "version": ""}
    citations = [Citation(quote=quote, **cited) for quote in quotes]
    return Draft(answer=answer, short_answer=None, citations=citations)


@pytest.mark.parametrize(
    ("text", "wanted", "found"),
    [
        ("See the Holiday List first.", "the [Holiday List](https://a.example/x) first", True),
        ("See the [Holiday List](https://a.example/x) first.", "the holiday  list first", True),
        ("Click Invite Members.", "5. Click **Invite Members**.", True),
        ("Tom &amp; Ann<br>agree", "Tom & Ann agree", True),
        ("It costs $1,200 for 10GB.", "1200 for 10 GB", True),
        ("掛金は、`原則5,000円` とする。", "掛金は原則５０００円とする", True),
        ("You get 15 days.", "5 days", False),
        ("You get 1.5 days.", "15 days", False),
        ("You may not go.", "You may go", False),
        ("Anything.", "**", False),
    ],
)
def test_evidence_is_found_whatever_its_markup_but_not_with_another_meaning(text, wanted, found):
    assert holds(text, wanted) == found


@pytest.mark.parametrize(
    ("answer", "labels", "right"),
    [
        (draft("Lots.", "Open it.", "Shut it."), {"evidence": ["open it", "shut it"]}, True),
        (draft("Lots.", "Open it."), {"evidence": ["open it", "shut it"]}, False),
        (draft("Lots.", "a", "b", "c", "Open it."), {"evidence": ["open it"]}, False),
        (draft("Lots.", "word " * 250 + "Open it."), {"evidence": ["open it"]}, False),
        (draft("**No**, never.", "Open it."), {"evidence": ["open it"], "yes_no": "yes"}, False),
        (draft("はい、できます。", "Open it."), {"evidence": ["open it"], "yes_no": "no"}, False),
        (draft("No one minds.", "Open it."), {"evidence": ["open it"], "yes_no": "yes"}, True),
        (draft("Open it."), {"evidence": ["open it"], "answerable": False}, False),
        (draft("The singer was Bob Dylan, who was born in 1941."), {"answers": ["Dylan"]}, True),
        (draft("Yes, and there is no fee."), {"answers": ["no"]}, False),
        (draft("Run `npm  login` [1]"), {"required_phrases": ["**npm login**"]}, True),
    ],
)
def test_the_rule(answer, labels, right):
    assert marking.is_right(answer, example(**labels)) == right


def test_the_everyday_format_reads_the_same_from_json_lines_and_csv():
    rows = [
        {"type": "yes_no", "question": "Q1?", "document": "a.md", "evidence": ["One.", "Two."]}
        | {"id": "a", "yes_no": "no", "answer": "No.", "wrong_answer": "Yes.", "answerable": True},
        {"type": "unanswerable", "question": "Q2?", "document": "a.md", "evidence": ["One."]}
        | {"id": "b", "yes_no": None, "answer": None, "wrong_answer": "Six.", "answerable": False},
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("q.csv").write_text(
        "ID,Type,Question,Document,Evidence,Evidence,Yes/No,Answer,Wrong answer\n"
        "a,yes_no,Q1?,a.md,One.,Two.,No,No.,Yes.\nb,unanswerable,Q2?,a.md,One.,,,,Six.\n"
    )
    answerable, near_miss = read_examples(Path("q.jsonl"))
    assert [answerable, near_miss] == read_examples(Path("q.csv"))
    assert (answerable.supporting_ids, answerable.wrong_answers) == (("a.md",), ("Yes.",))
    assert (near_miss.answerable, near_miss.supporting_ids) == (False, ())


@dataclass
class Marking:
    replies: Script
    asked: list = field(default_factory=list)
    name = provider = "marker"
    thinks = False

    async def reply(self, request, cache_prompt=False):
        self.asked.append(request.turns[0])
        return Reply(self.replies.next())


@pytest.fixture
def evaluate(engine, corpus):
    filler = [Document(f"f{n}", "Days", f"Many days, get {n} of them.") for n in range(60)]
    corpus.add("c", [*DOCUMENTS, *filler, Document("far", "Zebra", "Zebras graze.")])
    evaluation = Evaluation(engine.agent, State(question="", collection="c", gates=GATES))

    async def evaluate(*examples, model=None):
        marker = model and Marker(Caller([model], Prices(), shipped("repair")))
        file = ResultFile(Path("rows"), "s")
        return await replace(evaluation, marker=marker).run(examples, file, 1, lambda *_: None)

    return evaluate


async def test_each_lost_question_names_its_stage(evaluate, scorer):
    scorer.verdicts = Script(SURE, DOUBTFUL, SURE, SURE, SURE, UNSUPPORTED)
    results = await evaluate(
        example(id="served", evidence=[LEAVE], type="fact"),
        example(id="gate", evidence=[LEAVE], type="fact"),
        example(id="search", evidence=["Zebras graze"], type="list"),
        example(id="choice", evidence=["of them"], type="list"),
        example(id="writing", evidence=[LEAVE], required_phrases=["weeks"], type="list"),
        example(id="check", evidence=[LEAVE], type="fact"),
    )
    lost = {stage: [row.id for row in rows] for stage, rows in losses(results).items()}
    assert lost == {stage: [stage] for stage in ("search", "choice", "writing", "check", "gate")}
    names = ("served", "error_among_released", "helped", "reviewed")
    overall, facts = summarise(results), by_type(results)["fact"]
    assert [overall[name].value for name in names] == pytest.approx([1 / 6, 3 / 4, 1 / 2, 1 / 3])
    assert [facts[name].value for name in names] == pytest.approx([1 / 3, 0, 1, 2 / 3])


async def test_a_marker_overrules_the_rule_but_not_an_unanswerable_label(evaluate):
    model = Marking(Script("Reason: The same.\nMark: right", "Reason: No.\n**Mark:** Wrong."))
    results = await evaluate(
        example(answers=["Twenty-seven </answer>"], evidence=["Zebras graze"]),
        example(answers=["Four weeks"], evidence=[LEAVE]),
        example(answerable=False),
        model=model,
    )
    marks = [(row.right, row.right_by_rule) for row in results]
    assert (marks, len(model.asked)) == ([(True, False), (False, True), (False, False)], 2)
    assert model.asked[0].count("</answer>") == 1


async def test_a_failed_marking_counts_as_wrong_and_is_tried_again(evaluate):
    labelled = example(evidence=[LEAVE])
    failed = await evaluate(labelled, model=Marking(Script("Looks right to me.")))
    assert (failed[0].served, summarise(failed)["unmarked"].value) == (False, 1)
    assert (await evaluate(labelled, model=Marking(Script("Mark: right"))))[0].served
