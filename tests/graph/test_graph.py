import json

import pytest

from hintgate.errors import ScorerFailure
from hintgate.graph.budget import Budget, Usage
from hintgate.graph.build import build_graph
from hintgate.graph.routing import outcome
from hintgate.graph.state import State
from hintgate.graph.thread import run_once
from hintgate.reward.scorer import Claim, Grade, Planning, Reasoning, Verdict
from tests.standins import DOCUMENTS, DOUBTFUL, GATES, JUNK, QUESTION, SURE, UNSUPPORTED, Script

TWO_HOPS = "Who leads the owner of the Beacon service?"


@pytest.fixture
def run(engine, corpus):
    corpus.add("c", DOCUMENTS)

    async def run(question=QUESTION, **more):
        start = State(question=question, collection="c", gates=GATES, **more)
        return await run_once(build_graph(engine.agent), start)

    return run


def path(stop):
    return " ".join(step.node for step in stop.state.steps)


async def test_sufficient_evidence_is_answered_with_one_model_call(run):
    stop = await run()
    assert path(stop) == "retrieve grade generate check"
    assert outcome(stop.state) == "answered"
    assert (
        stop.state.best.draft.answer
        == "27 days\n\n**Leave**\n\nEmployees get 27 days of annual leave."
    )
    assert (stop.state.usage.model_calls, stop.state.usage.input_tokens) == (1, 100)


async def test_a_hint_follows_the_name_in_the_evidence(run, scorer, generator):
    scorer.enough, generator.replies = 2, Script("Marisol Quennell")
    stop = await run(TWO_HOPS)
    assert path(stop) == "retrieve grade hint_search retrieve grade generate check"
    assert stop.state.steps[2].hint == (
        "The evidence does not mention: leads, owner. Follow Kestrel."
    )
    assert stop.state.steps[2].reasoning == Reasoning(
        answer="Kestrel", statement="The service is owned by Kestrel."
    )
    assert stop.state.steps[2].scores == {"sufficiency": 0.2, "plan": 0.8, "support": 1.0}
    assert stop.state.steps[3].queries[0] == "Kestrel"
    assert [kept.document_id for step in stop.state.steps for kept in step.kept] == [
        "beacon",
        "kestrel",
    ]
    assert stop.state.best.draft.citations[0].document_id == "kestrel"


async def test_no_query_builds_on_an_unsupported_intermediate_answer(run, scorer):
    scorer.enough, scorer.unfounded = 2, ("Kestrel",)
    stop = await run(TWO_HOPS, evidence_only=True)
    assert stop.state.steps[2].reasoning is None
    assert not any("Kestrel" in query for query in stop.state.steps[3].queries)


async def test_an_unsupported_sentence_stops_release_and_is_searched_for(run, scorer):
    text = "Laptops are replaced yearly."
    claim = Claim(text=text, start=0, end=1, verdict="undecided", score=0.2, source=None, reason="")
    scorer.verdicts = Script(SURE.model_copy(update={"sentences": [claim]}))
    stop = await run()
    assert stop.state.steps[4].hint.startswith(f'Nothing confirms "{text}"')
    assert any(query.startswith(text) for query in stop.state.steps[5].queries)
    assert stop.waiting


async def test_a_scorer_that_skips_plans_fails_the_run(run, scorer):
    async def plan(request):
        return Planning(plans=[])

    scorer.enough, scorer.plan = 2, plan
    with pytest.raises(ScorerFailure, match="every plan"):
        await run(TWO_HOPS)


async def test_one_shot_never_retries(run, scorer):
    scorer.enough, scorer.verdicts = 2, Script(UNSUPPORTED)
    stop = await run(TWO_HOPS, strategy="one-shot")
    assert path(stop) == "retrieve grade generate check"
    assert stop.waiting


async def test_with_nothing_relevant_no_draft_is_written(run, generator):
    stop = await run("sourdough?", strategy="one-shot")
    assert (outcome(stop.state), stop.waiting, generator.prompts) == ("abstained", False, [])


@pytest.mark.parametrize(("verdict", "waiting"), [(DOUBTFUL, True), (JUNK, False)])
async def test_a_doubtful_draft_waits_for_review_and_junk_does_not(run, scorer, verdict, waiting):
    scorer.verdicts = Script(verdict)
    stop = await run()
    assert stop.waiting is waiting
    assert outcome(stop.state) != "answered"


async def test_confidence_alone_does_not_release_an_unsupported_draft(run, scorer):
    scorer.verdicts = Script(Verdict(support=0.3, answer=0.99, doubts=[]))
    assert (await run()).waiting


async def test_an_unsupported_draft_becomes_the_next_hint(run, scorer, generator):
    scorer.verdicts = Script(UNSUPPORTED, SURE)
    generator.replies = Script("Beacon", "Marisol Quennell")
    stop = await run(TWO_HOPS)
    assert path(stop) == "retrieve grade generate check hint_search retrieve grade generate check"
    assert 'Nothing confirms "Beacon"' in stop.state.steps[4].hint
    assert stop.state.best.draft.short_answer == "Marisol Quennell"


async def test_a_worse_second_draft_does_not_replace_the_first(run, scorer, generator):
    scorer.verdicts, generator.replies = Script(UNSUPPORTED, JUNK), Script("Kestrel", "telemetry")
    stop = await run(TWO_HOPS)
    assert (stop.waiting, stop.state.usage.drafts) == (True, 2)
    assert stop.state.best.draft.short_answer == "Kestrel"


@pytest.mark.parametrize(
    "limit",
    [{"searches": 1}, {"drafts": 1}, {"model_calls": 2}, {"tokens": 105}, {"seconds": 1e-9}],
)
async def test_each_budget_stops_a_retry(run, scorer, limit):
    scorer.verdicts = Script(UNSUPPORTED)
    assert "hint_search" in path(await run(TWO_HOPS))
    assert path(await run(TWO_HOPS, budget=Budget(**limit))) == "retrieve grade generate check"


def test_the_dollar_budget_stops_a_retry():
    assert Budget(cost_usd=0.1).allows_retry(Usage(priced_usd=0.09))
    assert not Budget(cost_usd=0.1).allows_retry(Usage(priced_usd=0.1))


async def test_a_scorer_that_is_never_satisfied_cannot_keep_a_run_going(run, scorer):
    scorer.enough, scorer.verdicts = 99, Script(UNSUPPORTED)
    stop = await run(TWO_HOPS, budget=Budget(searches=2, drafts=99, model_calls=99))
    assert (stop.state.usage.searches, stop.waiting) == (2, True)


async def test_a_scorer_that_returns_nan_fails_the_run(run, scorer):
    async def check(request):
        return Verdict(support=float("nan"), answer=float("nan"), doubts=[])

    scorer.check = check
    with pytest.raises(ScorerFailure):
        await run()


async def test_a_scorer_that_skips_passages_fails_the_run(run, scorer):
    async def grade(request):
        return Grade(candidates=[], sufficiency=1)

    scorer.grade = grade
    with pytest.raises(ScorerFailure, match="every passage"):
        await run()


async def test_state_holds_ids_and_not_passages(run):
    stop = await run(evidence_only=True)
    assert path(stop) == "retrieve grade"
    assert "27 days" not in json.dumps(stop.state.model_dump(mode="json"))


async def test_a_short_answer_that_the_scorer_drops_leaves_its_quote_released(run, scorer):
    scorer.verdicts = Script(SURE.model_copy(update={"drops_short_answer": True}))
    state = (await run()).state
    assert (outcome(state), state.best.draft.short_answer) == ("answered", None)
    assert state.best.draft.answer == "**Leave**\n\nEmployees get 27 days of annual leave."


async def test_a_typo_is_searched_for_and_scored_as_it_was_meant(run, scorer):
    state = (await run(QUESTION.replace("annual", "anual"))).state
    assert {state.steps[0].queries[0], *(request.question for request in scorer.requests)} == {
        QUESTION
    }


async def test_a_search_alone_is_spared_the_close_reading(run, scorer):
    scorer.choose = None
    assert (await run(evidence_only=True)).state.path.evidence
    with pytest.raises(TypeError):
        await run()
