"""The one format that every reward reads, and that every method learns from."""

from pydantic import Field

from hintgate.graph.critics.moves import Move
from hintgate.graph.state import Remark
from hintgate.reward.scorer import Evidence, Value


class Search(Move):
    """One step of the writer, and what came of it. Its action is empty if it was unreadable."""

    prompt: str
    completion: str
    answers: tuple[str, ...] = Field(description="Gold, for the rewards that need them")
    rarity: dict[str, float] = Field(description="Of the question's terms")
    evidence: list[Evidence] = Field(description="After it. It begins with those of `before`")
    scores: dict[str, float] = Field(description="The PRM's: plan, search and sufficiency")


class Assessment(Value):
    reward: float
    remarks: list[Remark] = []


class Rollout(Value):
    searches: list[Search] = Field(min_length=1)
    outcome: float | None = Field(None, description="The answer's worth, where it is needed")
    assessments: list[Assessment] = Field([], description="One for each search")
    value: float = Field(0.0, description="What it is ranked by among its siblings")
    search_value: float = Field(0.0, description="The tree's, for the best of what it found")


Group = list[Rollout]
"""Siblings: rollouts that begin in the same state."""
