"""The environment and the reward for a trainer, which runs in a thread of its own and blocks."""

import asyncio
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hintgate.training.tuning.steps.environment import Environment, Position
from hintgate.training.tuning.steps.rewards import Reward
from hintgate.training.tuning.steps.rollout import Rollout

T = TypeVar("T")


@dataclass(frozen=True)
class Gym:
    environment: Environment
    reward: Reward
    loop: asyncio.AbstractEventLoop

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def returns(self, position: Position, completions: Sequence[str]) -> list[float]:
        distinct = dict.fromkeys(completions)
        values = {text: self.wait(self.rollout(position, text)).value for text in distinct}
        return [values[text] for text in completions]

    async def rollout(self, position: Position, completion: str) -> Rollout:
        search, reached = await self.environment.step(position, completion)
        assessments = [await self.reward.assess(search)]
        outcome = await self.environment.outcome(reached) if self.reward.of_outcome else None
        value = self.reward.total(assessments, outcome)
        return Rollout(searches=[search], outcome=outcome, assessments=assessments, value=value)
