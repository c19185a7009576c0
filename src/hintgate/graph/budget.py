"""What a run may spend and what it has spent."""

from pydantic import Field

from hintgate.reward.scorer import Value


class Usage(Value):
    searches: int = 0
    reranked: int = Field(0, description="Passages that the cross-encoder read while searching")
    drafts: int = 0
    model_calls: int = Field(0, description="Calls of a generative model; scoring is not counted")
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    seconds: float = Field(0.0, description="Time at work; waiting for a reviewer is not counted")

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})


class Budget(Value):
    """Checked before each retry. A run that is out of budget answers from what it has."""

    searches: int = Field(4, ge=1)
    paths: int = Field(2, ge=1, le=10, description="How many the `beam` strategy keeps")
    drafts: int = Field(2, ge=1)
    model_calls: int = Field(6, ge=1)
    tokens: int = Field(20_000, ge=1)
    cost_usd: float = Field(0.25, gt=0)
    seconds: float = Field(60.0, gt=0)

    def allows_retry(self, spent: Usage) -> bool:
        return (
            spent.searches < self.searches
            and spent.drafts < self.drafts
            and spent.model_calls + 2 <= self.model_calls  # a hint, then the answer
            and spent.input_tokens + spent.output_tokens < self.tokens
            and spent.cost_usd < self.cost_usd
            and spent.seconds < self.seconds
        )
