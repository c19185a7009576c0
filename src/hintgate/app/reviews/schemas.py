from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hintgate.app.database import Moment
from hintgate.app.runs.schemas import DEFAULT_WAIT, Wait
from hintgate.graph.policy import Draft
from hintgate.graph.state import Decision, Step
from hintgate.reward.scorer import Claim


class Review(BaseModel):
    id: str
    run_id: str
    status: Literal["pending", "decided"]
    question: str
    collection: str
    reason: str
    confidence: float
    draft: Draft
    sentences: list[Claim] = Field(description="The check's verdict on each sentence of the draft")
    source_changed: bool = Field(description="If so, the draft can no longer be approved")
    steps: list[Step]
    created_at: Moment
    decision: Decision | None
    decided_by: str | None
    decided_at: Moment | None


class ReviewPage(BaseModel):
    items: list[Review]
    next_cursor: str | None


class Decide(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Literal["approve", "edit", "reject", "retry"]
    answer: str | None = Field(None, description="With `edit`: the answer to release")
    keep_citations: bool = Field(False, description="With `edit`: the draft's quotes still apply")
    hint: str | None = Field(None, description="With `retry`: what to search for")
    wait: Wait = DEFAULT_WAIT
