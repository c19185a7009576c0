"""Takes the writer's steps through the served graph's own nodes."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property

from hintgate.graph import nodes, retrieval, routing, writing
from hintgate.graph.agent import Agent
from hintgate.graph.build import Graph, build_graph
from hintgate.graph.meter import Meter
from hintgate.graph.policy import Situation
from hintgate.graph.scoring import score_plans
from hintgate.graph.state import State
from hintgate.graph.thread import run_once
from hintgate.graph.writing import Action
from hintgate.reward.scorer import Passage, Plan, Query, Value
from hintgate.training.data import marking
from hintgate.training.data.examples import Example
from hintgate.training.tuning.steps.rollout import Search

_Node = Callable[[State, Agent, Meter], Awaitable[nodes.Transition]]

_HITS_KEPT = 3
_UNREADABLE = Action(hint="", query="")


class Position(Value):
    """Where a writer is asked for its next step. It sees the prompt, and never the example."""

    example: Example
    state: State
    prompt: str

    @property
    def continues(self) -> bool:
        return _goes_on(self.state)


class Environment:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    @cached_property
    def _graph(self) -> Graph:
        return build_graph(self.agent)

    async def begin(self, example: Example, template: State) -> Position:
        """The position after the search for the question itself."""
        state = asked(example, template)
        if state.history:
            state = await self._run_nodes(state, nodes.restate)
        return await self.position(example, await self.searched(state, []))

    async def positions(self, example: Example, template: State) -> list[Position]:
        """Each position where the served agent asks for a hint, or else its first one."""
        graded: list[State] = []

        async def watch(state: State) -> None:
            if state.steps and state.steps[-1].node == "grade":
                graded.append(state.model_copy(update={"steps": state.steps[-1:], "observed": []}))

        await run_once(self._graph, asked(example, template), watch)
        positions = [await self.position(example, state) for state in graded]
        return [position for position in positions if position.continues] or positions[:1]

    async def position(self, example: Example, state: State) -> Position:
        prompt = writing.prompt_for(await self._situation(state))
        return Position(example=example, state=state, prompt=prompt)

    async def searched(self, state: State, queries: Sequence[Query]) -> State:
        path = state.path.model_copy(update={"queries": list(queries)})
        state = state.model_copy(update={"paths": [path]})
        return await self._run_nodes(state, nodes.retrieve, nodes.grade)

    async def step(self, position: Position, completion: str) -> tuple[Search, Position]:
        """Take one step. As in serving, an unreadable text or a repeated query is not searched."""
        action, before = Action.read(completion) or _UNREADABLE, position.state
        situation = await self._situation(before)
        after, found = before.model_copy(update={"exhausted": True}), list[Passage]()
        scores = {"plan": 0.0, "search": 0.0}
        if action.query and action.query not in before.path.asked:
            query = Query(text=action.query)
            plans = [Plan(goal=action.hint, queries=[query])]
            planning = await score_plans(self.agent, before, before.path, situation, plans)
            after = await self.searched(before, [query])
            found = await self.found(before, query)
            ids = {passage.id for passage in found}
            best = next((hit.score for hit in after.likeliest if hit.id in ids), 0.0)
            scores = {"plan": planning.plans[0].queries[0], "search": best}
        reached = await self._situation(after)
        search = Search(
            question=before.topic,
            asked=before.path.asked,
            before=[item.passage for item in situation.evidence],
            action=action,
            found=found,
            prompt=position.prompt,
            completion=completion,
            answers=position.example.answers,
            rarity=situation.asked.of,
            evidence=list(reached.evidence),
            scores={**scores, "sufficiency": after.path.sufficiency},
        )
        prompt = writing.prompt_for(reached)
        return search, Position(example=position.example, state=after, prompt=prompt)

    async def outcome(self, position: Position) -> float:
        """The mark, from 0 to 1, of the draft that the served agent reaches from this position."""
        state, example = position.state, position.example
        while _goes_on(state):
            state = await self._run_nodes(state, nodes.hint_search, nodes.retrieve, nodes.grade)
        if not example.markable:
            ranked = await to_thread(retrieval.ranked_chunks, self.agent.corpus, state)
            return marking.recall_at(5, [chunk.document_id for chunk, _ in ranked], example) or 0.0
        if not state.path.evidence:
            return 0.0
        if (proposal := (await self._run_nodes(state, nodes.generate)).proposal) is None:
            return 0.0
        if example.required_phrases:
            return float(marking.is_right(proposal.draft, example))
        return marking.f1(proposal.draft, example)

    async def _run_nodes(self, state: State, *steps: _Node) -> State:
        for node in steps:
            transition = await node(state, self.agent, meter := self.agent.meter())
            update = {"spent": state.spent + meter.usage, "steps": [transition.step]}
            state = state.model_copy(update={**transition.changes, **update})
        return state

    async def _situation(self, state: State) -> Situation:
        return await to_thread(retrieval.situation, self.agent.corpus, state, state.path.evidence)

    async def found(self, state: State, query: Query) -> list[Passage]:
        """The query's first hits that are not evidence already."""
        corpus, kept = self.agent.corpus, {item.id for item in state.path.evidence}
        hits = await to_thread(retrieval.hits_for, corpus, state, query)
        ids = [hit.chunk_id for hit in hits if hit.chunk_id not in kept][:_HITS_KEPT]
        chunks = await to_thread(corpus.fetch, state.collection, ids)
        return [Passage.of(chunks[id_]) for id_ in ids if id_ in chunks]


def _goes_on(state: State) -> bool:
    return routing.after_grade(state) == "hint_search"


def asked(example: Example, template: State) -> State:
    fields = {"question": example.question, "history": list(example.history)}
    return template.model_copy(update={**fields, "strategy": "hint", "evidence_only": True})
