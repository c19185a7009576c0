from pydantic import BaseModel, Field

from hintgate.app.db.database import UtcDatetime
from hintgate.graph.state import Strategy


class Certificate(BaseModel):
    collection: str
    strategy: str
    checkpoint: str
    policy: str
    threshold: float
    max_error: float
    released: int = Field(description="Of the labelled questions, at this threshold")
    wrong: int
    generated_by: str | None = Field(description="The model that wrote any of the questions")
    issued_by: str
    issued_at: UtcDatetime
    set_aside: str | None = Field(description="Why runs do not use it, and how to make a new one")
    overridden: bool = Field(False, description="HINTGATE_RELEASE_THRESHOLD is used in its place")
    replaced: bool = Field(description="It is set aside, and another has taken its place")


class Calibrate(BaseModel, extra="forbid"):
    max_error: float = Field(0.1, ge=0.001, le=0.9)
    strategy: Strategy | None = None


class CurvePoint(BaseModel, from_attributes=True):
    threshold: float
    released: int
    wrong: int


LEFT_OUT = {
    "repeated": "are repeats",
    "unjudged": "are not judged yet, or come after one that is not",
    "trained_on": "were used to train the checkpoint",
    "stale": "were judged under another checkpoint or other settings",
}


class Calibrated(BaseModel):
    questions: int = Field(description="The audits or labelled questions that were used")
    left_out: dict[str, int] = Field(
        description=f"The others, by the reason: {', '.join(LEFT_OUT)}"
    )
    max_error: float
    certified: CurvePoint | None
    more_labels: int | None
    curve: list[CurvePoint]
    withdrawn: bool = Field(description="They contradicted an earlier certificate")
    generated_by: str | None = Field(description="The model that wrote any of the questions")
    conclusion: str

    def left_out_in_words(self) -> dict[str, int]:
        return {LEFT_OUT[why]: count for why, count in self.left_out.items()}
