from typing import Literal

from pydantic import BaseModel, Field

from hintgate.app.runs.schemas import Question

MAX_QUESTIONS = 10_000


class Prepare(BaseModel, extra="forbid"):
    questions: list[Question] = Field(min_length=1, max_length=MAX_QUESTIONS)


class HintBatch(BaseModel):
    id: str | None = Field(description="Null if no job was needed")
    status: Literal["running", "ended", "skipped"]
    needed: int = Field(description="Hints that the questions need and the cache lacked")
    prepared: int = 0
    cost_usd: float | None = Field(0.0, description="Null if the model's price is unknown")
    reason: str = ""
