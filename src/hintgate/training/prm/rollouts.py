"""Runs the served graph on a training question and labels everything that the PRM scored."""

from asyncio import to_thread
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hintgate.corpus.attributes import EVERYTHING, Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.search import Corpus, Hit
from hintgate.graph.agent import Agent
from hintgate.graph.build import build_graph
from hintgate.graph.policy import Policy
from hintgate.graph.state import Found, Gates, Path, State
from hintgate.graph.thread import run_once
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.neural import Models
from hintgate.reward.scorer import LIKELY
from hintgate.reward.trees import Head
from hintgate.training.data.labels import Gold, guess_gold, with_repeats
from hintgate.training.prm.judging import AnswerJudge, Judge
from hintgate.training.prm.recorder import OPEN, Recorder
from hintgate.training.prm.tables import Rows
from hintgate.training.prm.tree import Tree

Purpose = Literal["searching", "drafting", "calibrating searches", "calibrating drafts"]

_EXPLORING = 0.7  # searching on past "probably enough" shows the model both sides of that line
_ITERATIONS = 12


@dataclass(frozen=True)
class Parts:
    """The parts of the agent that training does not change."""

    corpus: Corpus
    policy: Policy
    models: Models


@dataclass(frozen=True)
class Task:
    collection: str
    gold: Gold
    hide_titles: bool = False
    off_topic: bool = False
    withheld: int | None = None
    """Which gold document no search may return, so that the search really fails."""
    grow_tree: bool = False

    @property
    def fingerprint(self) -> str:
        variant = (self.hide_titles, self.off_topic, self.withheld, self.grow_tree)
        return f"{self.collection} {self.gold.example.model_dump_json()} {variant}"


@dataclass
class Rollout:
    rows: dict[HeadName, list[Rows]] = field(default_factory=dict)
    best_search: float = 0.0
    group: str = ""


async def roll_out(
    parts: Parts, heads: Mapping[HeadName, Head], task: Task, purpose: Purpose
) -> Rollout:
    rollout, gold, corpus = Rollout(), task.gold, parts.corpus
    start = State(
        question=gold.example.question,
        history=list(gold.example.history),
        collection=task.collection,
        gates=Gates(**dict(OPEN), sufficiency=_EXPLORING if purpose == "searching" else LIKELY),
        evidence_only=purpose in ("searching", "calibrating searches"),
    )

    def agent() -> tuple[Agent, Recorder]:
        recorder = Recorder(heads, parts.models, task.hide_titles)
        return Agent(corpus, parts.policy, recorder), recorder

    if gold.located:
        gold = await to_thread(with_repeats, gold, corpus, task.collection)
    if task.grow_tree or not gold.located:
        searcher, recorder = agent()
        gold, plan_values = await _search_tree(searcher, start, gold)
        if purpose in ("searching", "drafting"):
            rollout.rows["plan"] = [
                Rows.of(step.rows, [value > 0 for value in values], values)
                for step, values in zip(recorder.recorded["plan"], plan_values, strict=False)
            ]
    if task.withheld is not None:
        corpus = _Withholding(corpus, gold.needed[task.withheld])

    runner, recorder = agent()
    state = (await run_once(build_graph(runner), start)).state
    rollout.best_search = max((found.score for found in state.path.evidence), default=0.0)
    rollout.rows |= _labelled(recorder, state, gold, task.off_topic)
    if purpose.startswith("calibrating") and gold.needed:
        rollout.rows["plan"] = await to_thread(
            _labelled_plans, recorder, Judge(runner, start, gold)
        )
    return rollout


async def _search_tree(agent: Agent, start: State, gold: Gold) -> tuple[Gold, list[list[float]]]:
    """Returns the gold passages, given or else found, and each choice's values for its queries."""
    if gold.located:
        tree = Tree(judge := Judge(agent, start, gold))
        await tree.grow(_ITERATIONS)
    else:
        guess = await to_thread(guess_gold, gold.example, agent.corpus, start.collection)
        tree = Tree(AnswerJudge(agent, start, guess))
        await tree.grow(_ITERATIONS if guess.needed else 0)
        best = tree.best()
        if best is None or best.outcome <= 0:
            return gold, []
        gold = Gold(gold.example, tuple(frozenset([found.id]) for found in best.path.evidence))
        judge = Judge(agent, start, gold)
    return gold, [
        choice.values(await to_thread(judge.plan_rewards, choice.at.path, choice.queries))
        for choice in tree.choices
    ]


def _labelled(
    recorder: Recorder, state: State, gold: Gold, off_topic: bool
) -> dict[HeadName, list[Rows]]:
    rows: dict[HeadName, list[Rows]] = {}
    steps = recorder.recorded
    # An unanswerable question on the topic has relevant passages, but none is labelled.
    for head in ("search", "rerank") if gold.needed or off_topic else ():
        rows[head] = [
            Rows.of(step.rows, [gold.advances(id_, step.kept) for (id_,) in step.about])
            for step in steps[head]
        ]
    if gold.located:
        states, choices = steps["sufficiency"], steps["choice"][-1:]
        rows["sufficiency"] = [Rows.of(step.rows, [gold.suffices(step.kept)]) for step in states]
        rows["choice"] = [Rows.of(step.rows, [*map(gold.suffices, step.about)]) for step in choices]
    if state.best and gold.example.markable:
        (answer,), draft = steps["answer"], state.best.draft
        right = gold.right(draft.without_headline(), *answer.about)
        rows["answer"] = [Rows.of(answer.rows, [right])]
        rows["support"] = [Rows.of(step.rows, [gold.sound(draft)]) for step in steps["support"]]
    return rows


def _labelled_plans(recorder: Recorder, judge: Judge) -> list[Rows]:
    """Returns the run's own choices of queries, labelled by what each would have found."""
    labelled = []
    for step, request in zip(recorder.recorded["plan"], recorder.plan_requests, strict=True):
        evidence = [Found(id=item.passage.id, signals=item.signals) for item in request.evidence]
        queries = [query for plan in request.plans for query in plan.queries]
        rewards = judge.plan_rewards(Path(evidence=evidence), queries)
        labelled.append(Rows.of(step.rows, [reward > 0 for reward in rewards], rewards))
    return labelled


class _Withholding(Corpus):
    def __init__(self, corpus: Corpus, withheld: frozenset[str]) -> None:
        vars(self).update(vars(corpus))
        self._withheld = withheld

    def search(
        self, collection: str, query: str, depth: int, scope: Scope = EVERYTHING
    ) -> list[Hit]:
        return self._visible(super().search(collection, query, depth, scope))

    def search_keywords(
        self, collection: str, query: str, depth: int, scope: Scope = EVERYTHING
    ) -> list[Hit]:
        return self._visible(super().search_keywords(collection, query, depth, scope))

    def section(self, collection: str, found: Chunk) -> list[Chunk]:
        chunks = super().section(collection, found)
        return [chunk for chunk in chunks if chunk.id not in self._withheld]

    def _visible(self, hits: Sequence[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.chunk_id not in self._withheld]
