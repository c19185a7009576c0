"""A PRM that keeps each score's inputs, to be labelled once the run is over."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hintgate.reward.checkpoint import HeadName
from hintgate.reward.features import Features
from hintgate.reward.neural import Models
from hintgate.reward.prm import PRM
from hintgate.reward.scorer import (
    Candidate,
    CheckRequest,
    Grade,
    GradeRequest,
    Planning,
    PlanRequest,
    ScorerInfo,
    Thresholds,
    Verdict,
)
from hintgate.reward.trees import Head

C = TypeVar("C", bound=Candidate)

# Nothing is abstained from or escalated in training, so that every kind of step is seen.
OPEN = ScorerInfo(checkpoint="", thresholds=Thresholds(relevant=0, junk=0, release=0))


@dataclass(frozen=True)
class Recording:
    rows: Sequence[Features]
    about: Sequence[Sequence[str]]
    kept: Sequence[str]


class Recorder(PRM):
    def __init__(self, heads: Mapping[HeadName, Head], models: Models, hide_titles: bool) -> None:
        super().__init__(heads, models, OPEN, observe=self._observe)
        self.recorded: defaultdict[HeadName, list[Recording]] = defaultdict(list)
        self.plan_requests: list[PlanRequest] = []
        self._hide_titles = hide_titles
        self._kept: list[str] = []

    async def plan(self, request: PlanRequest) -> Planning:
        self.plan_requests.append(request)
        return await super().plan(request)

    async def grade(self, request: GradeRequest) -> Grade:
        self._kept = [item.passage.id for item in request.evidence]
        if self._hide_titles:  # unlike users' titles, an encyclopedia's name the subject exactly
            hidden = {key: _untitled(getattr(request, key)) for key in ("evidence", "candidates")}
            request = request.model_copy(update=hidden)
        return await super().grade(request)

    async def check(self, request: CheckRequest) -> Verdict:
        """Passes every draft, with its short answer, so that a run has one only."""
        passed = {"support": 1.0, "sentences": [], "drops_short_answer": False}
        return (await super().check(request)).model_copy(update=passed)

    def _observe(
        self, head: HeadName, rows: Sequence[Features], about: Sequence[Sequence[str]]
    ) -> None:
        self.recorded[head].append(Recording(rows, about, self._kept))


def _untitled(items: Sequence[C]) -> list[C]:
    return [
        item.model_copy(update={"passage": item.passage.model_copy(update={"title": ""})})
        for item in items
    ]
