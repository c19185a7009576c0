"""What the agent asks of a policy: it proposes hints and drafts, and the PRM judges them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from hintgate.corpus.documents import Chunk
from hintgate.graph.budget import Usage
from hintgate.reward.scorer import Evidence, Passage, Value


class Query(Value):
    text: str
    keywords_only: bool = False


class Hint(Value):
    text: str = Field(description="What is missing, in words")
    queries: list[Query]
    usage: Usage = Usage()


class Citation(Value):
    document_id: str
    title: str
    location: str
    url: str | None = None
    quote: str = Field(description="Verbatim in the document's text")
    version: str = Field(description="Of the document, when it was quoted")


class Draft(Value):
    answer: str
    short_answer: str | None
    citations: list[Citation]


class Proposal(Value):
    draft: Draft
    cited: list[Passage] = Field(description="The citations as models read them")
    usage: Usage = Usage()


@dataclass(frozen=True)
class Situation:
    question: str
    topic: str
    """The question, with any hint from a reviewer."""
    rarity: Mapping[str, float]
    evidence: Sequence[Evidence]
    chunks: Mapping[str, Chunk]


class Policy(Protocol):
    async def hint(self, situation: Situation, unsupported: Draft | None) -> Hint:
        """What to search for next. `unsupported` is the draft that just failed its check."""

    async def draft(self, situation: Situation) -> Proposal: ...


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int
    output_tokens: int


class Generator(Protocol):
    @property
    def name(self) -> str: ...

    def complete(self, prompt: str, max_tokens: int) -> Completion: ...
