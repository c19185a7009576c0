from pydantic import BaseModel, ConfigDict, Field

from hintgate.corpus.questions import MAX_QUESTION_CHARS
from hintgate.graph.budget import Usage
from hintgate.graph.state import Step, Strategy


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str = Field(description=f"Up to {MAX_QUESTION_CHARS} characters")
    collection: str = "default"
    strategy: Strategy | None = Field(None, description="Left out: HINTGATE_STRATEGY")


class Search(Question):
    k: int = Field(10, ge=1, le=100, description="How many passages")


class FoundPassage(BaseModel):
    document_id: str
    title: str
    location: str
    text: str
    score: float = Field(description="How likely it is to be needed for the answer")


class SearchResult(BaseModel):
    passages: list[FoundPassage]
    sufficiency: float
    steps: list[Step]
    usage: Usage
