"""LangGraph accepts each of these and corrupts the run. `advance` must not."""

import json
from itertools import product
from unittest.mock import AsyncMock

import numpy as np
import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command
from pydantic import ValidationError

from hintgate.graph import routing
from hintgate.graph.build import build_graph
from hintgate.graph.state import Approve, Reject, Retry, State
from hintgate.graph.thread import StoredDecision, advance
from hintgate.reward.scorer import Verdict
from tests.standins import DOCUMENTS, DOUBTFUL, GATES, QUESTION, Script

START = State(question=QUESTION, collection="c", gates=GATES)
APPROVE, REJECT = Approve(action="approve"), Reject(action="reject")
CONFIG = {"configurable": {"thread_id": "t"}}


@pytest.fixture
async def graph(engine, corpus, scorer, home):
    corpus.add("c", DOCUMENTS)
    scorer.verdicts = Script(DOUBTFUL)
    async with AsyncSqliteSaver.from_conn_string(str(home / "state.sqlite")) as saver:
        yield build_graph(engine.agent, saver)


@pytest.fixture
async def paused(graph):
    stop = await advance(graph, "t", START, None)
    assert stop.waiting
    return stop.state


async def test_resuming_an_unknown_thread_restores_the_reviewed_draft(graph, paused, generator):
    stop = await advance(graph, "lost", START, StoredDecision(paused, APPROVE))
    assert (stop.state.outcome, stop.state.best) == ("answered", paused.best)
    assert len(generator.prompts) == 1


async def test_resuming_a_finished_thread_does_not_change_its_outcome(graph, paused):
    ended = await advance(graph, "t", START, StoredDecision(paused, REJECT))
    assert ended.state.outcome == "rejected"
    assert await advance(graph, "t", START, StoredDecision(paused, APPROVE)) == ended


async def test_new_input_does_not_drop_a_paused_review(graph, paused):
    other = State(question="When are laptops replaced?", collection="c", gates=GATES)
    stop = await advance(graph, "t", other, None)
    assert (stop.waiting, stop.state) == (True, paused)


async def test_a_late_decision_does_not_land_on_a_retried_draft(graph, paused):
    retried = await advance(
        graph, "t", START, StoredDecision(paused, Retry(action="retry", hint="2026"))
    )
    assert (retried.waiting, retried.state.escalation) == (True, 2)
    assert await advance(graph, "t", START, StoredDecision(paused, APPROVE)) == retried


@pytest.mark.parametrize("bad", [{"decision": {"action": "maybe"}}, {"decision": None}, "yes"])
async def test_a_bad_resume_value_does_not_jam_the_thread(graph, paused, bad):
    with pytest.raises((ValidationError, ValueError)):
        await graph.ainvoke(Command(resume=bad), CONFIG)
    assert (
        await advance(graph, "t", START, StoredDecision(paused, APPROVE))
    ).state.outcome == "answered"


async def test_resuming_repeats_no_work(graph, paused, scorer, generator):
    scored = len(scorer.requests)
    stop = await advance(graph, "t", START, StoredDecision(paused, APPROVE))
    assert (len(scorer.requests), len(generator.prompts)) == (scored, 1)
    assert [step.node for step in stop.state.steps].count("review") == 1


async def test_a_thread_goes_on_after_two_crashes_in_a_row(graph, paused, monkeypatch):
    def crashing(write):
        async def while_alive(*given, **named):
            if not next(alive, False):
                raise ConnectionError
            return await write(*given, **named)

        return while_alive

    for lives in product(range(5), repeat=2):
        with monkeypatch.context() as patch:
            for name in ("aput", "aput_writes"):
                patch.setattr(graph.checkpointer, name, crashing(getattr(graph.checkpointer, name)))
            for writes in lives:
                alive = iter([True] * writes)
                with pytest.raises(ConnectionError):
                    await advance(graph, str(lives), START, None)
        stop = await advance(graph, str(lives), START, None, watch := AsyncMock())
        assert watch.call_args.args == (stop.state,)
        assert (stop.waiting, stop.state.best) == (True, paused.best)
        assert [step.node for step in stop.state.steps] == [step.node for step in paused.steps]


async def test_a_routing_fault_is_stopped_long_before_langgraphs_own_limit(
    graph, engine, scorer, monkeypatch
):
    monkeypatch.setattr(routing, "after_grade", lambda state: "hint_search")
    graph = build_graph(engine.agent, graph.checkpointer)
    with pytest.raises(GraphRecursionError):
        await advance(graph, "t", START, None)
    assert len(scorer.requests) < 30


async def test_saved_state_is_plain_json_even_when_scores_are_numpy(graph, scorer):
    scorer.verdicts = Script(Verdict(support=np.float32(0.9), answer=np.float64(0.5), doubts=[]))
    assert (await advance(graph, "t", START, None)).waiting
    saved = (await graph.aget_state(CONFIG)).values
    assert json.loads(json.dumps(saved)) == saved
