"""The step rewards, behind one interface."""

import logging
import math
from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from hintgate.errors import InvalidInput, NoReply
from hintgate.graph.agent import Agent
from hintgate.graph.critics.moves import Critic, worth
from hintgate.reward.belief import Meaning, belief
from hintgate.reward.neural import Models
from hintgate.reward.reading import read
from hintgate.reward.scorer import Evidence
from hintgate.text.analysis import Weights
from hintgate.training.tuning.steps.rollout import Assessment, Search

log = logging.getLogger(__name__)

_MAX_CONSECUTIVE_FAILURES = 5
_PLAN_SHARE = 0.25
_ANSWERS = 10
_GOLD_FLOOR = 0.01
_SETTINGS = {"judge": "HINTGATE_STEP_JUDGE_MODEL", "rubric": "HINTGATE_RUBRIC_MODEL"}


class Source(Protocol):
    async def assess(self, search: Search) -> Assessment: ...


@dataclass(frozen=True)
class Reward:
    """A rollout's return is `of_outcome` times its outcome plus `of_steps` times its mean step."""

    source: Source
    of_steps: float = 1.0
    of_outcome: float = 0.0

    async def assess(self, search: Search) -> Assessment:
        return await self.source.assess(search) if search.action.query else Assessment(reward=-1)

    def total(self, assessments: Sequence[Assessment], outcome: float | None) -> float:
        steps = sum(assessment.reward for assessment in assessments) / len(assessments)
        return self.of_steps * steps + self.of_outcome * (outcome or 0.0)


class ZeroReward:
    async def assess(self, search: Search) -> Assessment:
        return Assessment(reward=0)


class ProcessScores:
    """RAG-Gym's reward: how good the query looked, and how good its best hit is."""

    async def assess(self, search: Search) -> Assessment:
        mixed = _PLAN_SHARE * search.scores["plan"] + (1 - _PLAN_SHARE) * search.scores["search"]
        return Assessment(reward=2 * mixed - 1)


class InformationGain:
    """The change in one figure of the belief, so the gains of successive steps add up."""

    def __init__(self, models: Models, on_gold: bool) -> None:
        self._generator, self._on_gold = models.generator, on_gold
        self._meaning = lru_cache(maxsize=64)(lambda question: Meaning(models.entailer, question))

    async def assess(self, search: Search) -> Assessment:
        if len(search.evidence) == len(search.before):
            return Assessment(reward=0)
        before = await to_thread(self._certainty, search, search.evidence[: len(search.before)])
        return Assessment(reward=await to_thread(self._certainty, search, search.evidence) - before)

    def _certainty(self, search: Search, evidence: Sequence[Evidence]) -> float:
        weights, meaning = Weights(search.rarity, search.rarity), self._meaning(search.question)
        reading = read(self._generator, search.question, evidence, weights, _ANSWERS)
        distribution = belief(reading, meaning)
        if self._on_gold:
            return math.log(max(_GOLD_FLOOR, distribution.share_of(search.answers, meaning)))
        return -distribution.entropy


@dataclass
class CriticScores:
    """A critic's reward. A step that it fails to judge is neutral, unless it keeps failing."""

    critic: Critic
    agent: Agent
    _failures: int = 0

    async def assess(self, search: Search) -> Assessment:
        try:
            remarks = await self.critic.remarks(search, self.agent.meter())
        except NoReply as error:
            self._failures += 1
            if self._failures >= _MAX_CONSECUTIVE_FAILURES:
                raise
            log.warning("A step was left unjudged: %s", error.cause)
            return Assessment(reward=0)
        self._failures = 0
        return Assessment(reward=worth(remarks), remarks=remarks)


def reward_named(name: str, agent: Agent, models: Models) -> Reward:
    """The reward of that name, with the weights of its method's paper."""
    if name == "outcome":
        return Reward(ZeroReward(), of_outcome=1)
    if name == "prm":
        return Reward(ProcessScores())
    if name in ("entropy", "gold-class"):
        return Reward(InformationGain(models, name == "gold-class"), of_steps=0.6, of_outcome=1)
    critic = next((critic for critic in agent.critics if critic.role == name), None)
    if critic is None:
        raise InvalidInput(f"The {name} reward has no model.", f"Set {_SETTINGS[name]}.")
    source = CriticScores(critic, agent)
    return Reward(source, of_steps=0.3, of_outcome=1) if name == "judge" else Reward(source)
