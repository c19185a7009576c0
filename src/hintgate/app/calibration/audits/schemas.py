from typing import Literal

from pydantic import BaseModel, Field

from hintgate.app.db.database import UtcDatetime
from hintgate.corpus.attributes import Scope
from hintgate.graph.policy import Draft

MAX_QUESTIONS = 2000


class Audit(BaseModel, from_attributes=True):
    """Without the score or the gate's decision, which would sway the verdict."""

    id: str
    run_id: str
    origin: Literal["sample", "list", "complaint"]
    status: Literal["pending", "judged"]
    collection: str
    question: str
    scope: Scope
    draft: Draft | None = Field(description="Null for a complaint that no answer was given")
    comment: str | None = Field(description="The asker's")
    right: bool | None
    judged_by: str | None
    created_at: UtcDatetime


class AuditVerdict(BaseModel, extra="forbid"):
    right: bool


class QuestionList(BaseModel, extra="forbid"):
    questions: list[str] = Field(min_length=1, max_length=MAX_QUESTIONS)
    collection: str = "default"


class Accepted(BaseModel):
    questions: int = Field(description="How many are being asked, without repeats")


class Feedback(BaseModel, extra="forbid"):
    helpful: bool = Field(description="False is a complaint, and opens an audit")
    comment: str | None = None
