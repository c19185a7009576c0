"""The only way into the graph. LangGraph accepts much that would corrupt a run; this does not."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Durability

from hintgate.graph.build import Graph
from hintgate.graph.state import Decision, Resume, State

Watcher = Callable[[State], Awaitable[None]]


@dataclass(frozen=True)
class Stop:
    """Where the graph stopped: at its end, or waiting for a reviewer."""

    state: State
    waiting: bool


@dataclass(frozen=True)
class StoredDecision:
    """A reviewer's decision, with the state that it was made on."""

    state: State
    decision: Decision


async def run_once(graph: Graph, start: State, watch: Watcher | None = None) -> Stop:
    """Run with no saved state, for a search, an evaluation or a training rollout."""
    return await _stream(graph, start.model_dump(mode="json"), _config(start, None), watch)


async def advance(
    graph: Graph,
    thread: str,
    start: State,
    decided: StoredDecision | None,
    watch: Watcher | None = None,
) -> Stop:
    """Take a saved thread to its next stop. Calling this again, after a crash say, is harmless.

    `ruling` is the latest decision. It is applied only to the escalation that it was made on.
    The caller must not advance one thread twice at once.
    """
    config = _config(start, thread)
    saved = await graph.aget_state(config)
    if saved.interrupts:
        stop = Stop(State.model_validate(saved.values), waiting=True)
    elif saved.metadata and saved.metadata["source"] != "input":  # or it holds no state yet
        stop = await _stream(graph, None, config, watch)
    else:
        # With a ruling, the graph state has been lost; the review kept a copy.
        begin = decided.state if decided else start
        stop = await _stream(graph, begin.model_dump(mode="json"), config, watch)
    if stop.waiting and decided and decided.state.escalation == stop.state.escalation:
        resume = Resume(decision=decided.decision, gates=start.gates).model_dump(mode="json")
        return await _stream(graph, Command(resume=resume), config, watch)
    return stop


def _config(start: State, thread: str | None) -> RunnableConfig:
    # Budgets end every loop first. This is only the backstop: LangGraph's own is 10,007 steps.
    limit = 5 * start.budget.searches + 2 * start.budget.drafts + 15
    return {"recursion_limit": limit, "configurable": {"thread_id": thread} if thread else {}}


async def _stream(graph: Graph, start: Any, config: RunnableConfig, watch: Watcher | None) -> Stop:
    values: dict[str, Any] = {}
    # With anything but "sync", a crash repeats finished steps or loses the run.
    durability: Durability | None = "sync" if graph.checkpointer else None
    async for values in graph.astream(start, config, stream_mode="values", durability=durability):
        if watch:
            await watch(State.model_validate(values))
    return Stop(State.model_validate(values), waiting="__interrupt__" in values)
