"""Runs the served graph on a training question and labels everything that the PRM scored."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hintgate.corpus.search import Corpus
from hintgate.graph.build import build_graph
from hintgate.graph.nodes import Agent
from hintgate.graph.policy import Policy
from hintgate.graph.state import Gates, State
from hintgate.graph.thread import run_once
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.features import Features
from hintgate.reward.neural import Models
from hintgate.reward.prm import PRM
from hintgate.reward.scorer import (
    Grade,
    GradeRequest,
    ScorerInfo,
    Thresholds,
)
from hintgate.reward.trees import Head
from hintgate.training.labels import Gold, with_repeats
from hintgate.training.tables import Rows

# Nothing is abstained from or escalated in training, so that every kind of step is seen.
_OPEN = ScorerInfo(checkpoint="", thresholds=Thresholds(relevant=0, junk=0, release=0))


@dataclass(frozen=True)
class Parts:
    """Everything of the agent that training leaves as it is."""

    corpus: Corpus
    policy: Policy
    models: Models


@dataclass(frozen=True)
class Task:
    dataset: str
    collection: str
    gold: Gold
    group: str
    hide_titles: bool = False
    off_topic: bool = False


@dataclass
class Rollout:
    task: Task
    rows: dict[HeadName, list[Rows]] = field(default_factory=dict)
    best_search: float = 0.0
    has_short_answer: bool = False

    @property
    def group(self) -> str:
        return self.task.group


async def roll_out(
    parts: Parts, heads: Mapping[HeadName, Head], task: Task, sufficiency: float, draft: bool
) -> Rollout:
    labels = await asyncio.to_thread(with_repeats, task.gold, parts.corpus, task.collection)
    task = replace(task, gold=labels)
    recorder = _Recorder(parts, heads, task)
    agent = Agent(parts.corpus, parts.policy, recorder)
    gates = Gates(**dict(_OPEN), sufficiency=sufficiency)
    question = task.gold.example.question
    start = State(
        question=question, collection=task.collection, gates=gates, evidence_only=not draft
    )
    state = (await run_once(build_graph(agent), start)).state

    rollout, gold = recorder.rollout, task.gold
    rollout.best_search = max((found.score for found in state.evidence), default=0.0)
    if state.best:
        rollout.has_short_answer = state.best.draft.short_answer is not None
        for head, (row, cited) in recorder.checked.items():
            label = gold.supports if head == "support" else gold.right
            recorder.record(head, [row], [label(state.best.draft, cited)])
    return rollout


class _Recorder(PRM):
    """A scorer that keeps the PRM's inputs. The labels never influence the run."""

    def __init__(self, parts: Parts, heads: Mapping[HeadName, Head], task: Task) -> None:
        super().__init__(heads, parts.models, _OPEN, observe=self._observe)
        self._kept: list[str] = []
        self.rollout = Rollout(task)
        self.checked: dict[HeadName, tuple[Features, Sequence[str]]] = {}

    async def grade(self, request: GradeRequest) -> Grade:
        self._kept = [item.passage.id for item in request.evidence]
        return await super().grade(
            _without_titles(request) if self.rollout.task.hide_titles else request
        )

    def record(self, head: HeadName, rows: Sequence[Features], labels: list[bool]) -> None:
        self.rollout.rows.setdefault(head, []).append(Rows.of(rows, labels))

    def _observe(
        self, head: HeadName, rows: Sequence[Features], about: Sequence[Sequence[str]]
    ) -> None:
        task = self.rollout.task
        if head == "sufficiency":
            self.record(head, rows, [task.gold.suffices(ids) for ids in about])
        elif head in ("support", "answer"):
            self.checked[head] = rows[0], about[0]
        elif task.gold.needed or task.off_topic:
            # An unanswerable question on the topic has relevant passages, but none is labelled.
            self.record(head, rows, [task.gold.advances(ids[0], self._kept) for ids in about])


def _without_titles(request: GradeRequest) -> GradeRequest:
    """Encyclopedia titles name their subject exactly. Users' titles seldom do."""
    fields = request.model_dump()
    for item in (*fields["evidence"], *fields["candidates"]):
        item["passage"]["title"] = ""
    return GradeRequest.model_validate(fields)
