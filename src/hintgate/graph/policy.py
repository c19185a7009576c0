"""What the agent asks of a policy: it proposes hints and drafts, and the PRM judges them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from hintgate.corpus.analysis import Weights, analyse
from hintgate.corpus.documents import Chunk
from hintgate.graph.budget import Usage
from hintgate.reward.scorer import Evidence, Passage, Plan, Value


class Hint(Value):
    text: str = Field(description="What is missing, in words")
    plans: list[Plan]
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

    @property
    def asked(self) -> Weights:
        return Weights(analyse(self.topic).terms, self.rarity)

    def readable(self) -> list[Evidence]:
        """Without the rows that another row outmatches: a small model takes figures from any."""
        wanted = self.asked.of.keys()

        def passage(chunk: Chunk) -> Passage:
            rows = {
                x: analyse(x.plain).vocabulary & wanted for x in chunk.blocks if x.kind == "row"
            }
            outmatched = {row for row in rows if any(rows[row] < other for other in rows.values())}
            return Passage.of(
                chunk, "\n".join(x.plain for x in chunk.blocks if x not in outmatched)
            )

        return [
            item.model_copy(update={"passage": passage(self.chunks[item.passage.id])})
            for item in self.evidence
        ]


class Policy(Protocol):
    async def hint(self, situation: Situation, unsupported: str | None) -> Hint:
        """What to search for next. `unsupported` is the claim that just failed the check."""

    async def draft(self, situation: Situation) -> Proposal: ...
