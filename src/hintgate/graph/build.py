"""Wires the nodes into the LangGraph graph."""

from collections.abc import Awaitable, Callable
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphInterrupt
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic_core import to_jsonable_python

from hintgate import tracing
from hintgate.graph import nodes, routing
from hintgate.graph.agent import Agent
from hintgate.graph.budget import Usage
from hintgate.graph.meter import Meter
from hintgate.graph.nodes import Transition
from hintgate.graph.state import State

Graph = CompiledStateGraph[State, None, Any, Any]


def build_graph(agent: Agent, saver: BaseCheckpointSaver[Any] | None = None) -> Graph:
    graph: StateGraph[State, None, Any, Any] = StateGraph(State)
    for node in (
        nodes.restate,
        nodes.retrieve,
        nodes.grade,
        nodes.hint_search,
        nodes.generate,
        nodes.check,
        nodes.critique,
        nodes.review,
    ):
        graph.add_node(node.__name__, _recorded(node, agent))

    branch = graph.add_conditional_edges
    branch(START, routing.entry, ["restate", "retrieve", "review"])
    branch("restate", routing.after_restate, _to("retrieve", "hint_search", "generate"))
    branch("retrieve", routing.after_retrieve, _to("grade"))
    branch("grade", routing.after_grade, _to("restate", "hint_search", "generate"))
    graph.add_edge("hint_search", "retrieve")
    graph.add_edge("generate", "check")
    escalating = {"review": "critique" if agent.critics else "review"}
    branch("check", routing.after_check, _to("hint_search", "generate") | escalating)
    graph.add_edge("critique", "review")
    branch("review", routing.after_review, _to("hint_search"))
    return graph.compile(checkpointer=saver)


def _to(*names: str) -> dict[Any, str]:
    return {**{name: name for name in names}, "end": END}


def _recorded(node: Callable[[State, Agent, Meter], Awaitable[Transition]], agent: Agent) -> Any:
    """Adds the node's step and cost to the state, and hands LangGraph nothing but plain JSON."""

    async def run(state: State) -> dict[str, Any]:
        meter = Meter(state.budget, state.spent, agent.ledger)
        with tracing.span(node.__name__, harmless=(GraphInterrupt,)) as span:
            transition = await node(state, agent, meter)
            span.set_attributes(tracing.namespaced(transition.step.scores))
        usage = meter.usage + Usage(seconds=round(meter.seconds, 4))
        cost = {"usage": usage, "seconds": usage.seconds}
        used = {"models": meter.models, "prompts": meter.prompts}
        read = ((chunk.document_id, chunk.version) for chunk in transition.read)
        update = {
            "steps": [*state.steps, transition.step.model_copy(update=cost | used)],
            "observed": [*state.observed, list(transition.observed)],
            "read": sorted({*state.read, *read}),
            "usage": state.usage + usage,
            "spent": state.spent + usage,
            **transition.changes,
        }
        return dict(to_jsonable_python(update))

    return run
