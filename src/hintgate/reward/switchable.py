"""A PRM whose checkpoint can be changed while it serves. No single reply mixes two."""

from hintgate.reward.checkpoint import Checkpoint
from hintgate.reward.prm import PRM
from hintgate.reward.scorer import (
    CheckRequest,
    Choice,
    ChoiceRequest,
    Grade,
    GradeRequest,
    Grounding,
    GroundingRequest,
    Planning,
    PlanRequest,
    ScorerInfo,
    TrainedOn,
    Verdict,
)


class SwitchablePRM:
    def __init__(self, base: PRM) -> None:
        self._base = self._current = base

    def adopt(self, promoted: Checkpoint | None) -> None:
        self._current = self._base.using(promoted) if promoted else self._base

    async def describe(self) -> ScorerInfo:
        return await self._current.describe()

    async def plan(self, request: PlanRequest) -> Planning:
        return await self._current.plan(request)

    async def grade(self, request: GradeRequest) -> Grade:
        return await self._current.grade(request)

    async def choose(self, request: ChoiceRequest) -> Choice:
        return await self._current.choose(request)

    async def check(self, request: CheckRequest) -> Verdict:
        return await self._current.check(request)

    async def weigh(self, verdict: Verdict) -> Verdict:
        return await self._current.weigh(verdict)

    async def ground(self, request: GroundingRequest) -> Grounding:
        return await self._current.ground(request)

    async def trained_on(self, questions: list[str]) -> TrainedOn:
        return await self._current.trained_on(questions)
