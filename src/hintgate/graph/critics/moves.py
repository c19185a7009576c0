"""A search as a critic sees it."""

from statistics import fmean
from typing import Protocol

from pydantic import Field

from hintgate.graph.meter import Meter
from hintgate.graph.state import Remark
from hintgate.graph.writing import Action
from hintgate.reward.scorer import Passage, Value


class Move(Value):
    question: str
    asked: list[str] = Field(description="The queries before it")
    before: list[Passage] = Field(description="The evidence before it")
    action: Action
    beside: list[str] = Field([], description="Queries that ran with it, as in a served run")
    found: list[Passage] = Field(description="The best of what it found")


class Critic(Protocol):
    @property
    def role(self) -> str: ...

    async def remarks(self, move: Move, meter: Meter) -> list[Remark]:
        """At least one, each with a score. Raises Unavailable if it has none."""


def worth(remarks: list[Remark]) -> float:
    return fmean(remark.score or 0.0 for remark in remarks)
