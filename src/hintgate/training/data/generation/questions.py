"""A model-written question, as a row of a labelled set, and the request for some."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from hintgate.text.validation import MAX_QUESTION_CHARS

QuestionType = Literal[
    "fact", "yes_no", "how_to", "condition", "list", "explanation", "unanswerable"
]
YesNo = Literal["yes", "no", "depends"]

PASSAGES_PER_BATCH = 9
MAX_TO_AVOID = 60


class GeneratedQuestion(BaseModel):
    id: str
    type: QuestionType
    question: str
    answerable: bool
    document: str
    evidence: list[str]
    yes_no: YesNo | None
    answer: str | None
    wrong_answer: str | None
    generated_by: str


class QuestionBatch(BaseModel, extra="forbid"):
    """The seed and the number choose the passages, so a set can be continued at any batch."""

    seed: int = Field(0, ge=0, le=2**32 - 1)
    number: int = Field(0, ge=0, le=100_000)
    avoid: list[Annotated[str, Field(max_length=MAX_QUESTION_CHARS)]] = Field(
        [], max_length=MAX_TO_AVOID, description="Earlier questions, for when passages recur"
    )


class Written(BaseModel):
    questions: list[GeneratedQuestion]
    dropped: dict[str, int] = Field({}, description="How many were not kept, by the reason")
    failure: str | None = Field(None, description="Why the model gave no usable reply")
