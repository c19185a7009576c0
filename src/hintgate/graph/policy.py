"""What the agent asks of a policy: it proposes hints and drafts, and the PRM judges them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, Protocol, Self

from pydantic import Field

from hintgate.corpus.documents import Chunk
from hintgate.graph.meter import Meter
from hintgate.reward.scorer import (
    Evidence,
    Judgement,
    Passage,
    Plan,
    Prose,
    Query,
    Reasoning,
    Value,
    Verdict,
)
from hintgate.text.analysis import Weights, analyse

WHICH_IS_MEANT = "Which do you mean: "


class Turn(Value):
    role: Literal["user", "assistant"]
    text: str


class Restatement(Value):
    question: str = Field(description="It stands alone, in the documents' language")
    context: str = Field("", description="Words from earlier turns that may help the search")


class Hint(Value):
    text: str = Field(description="What is missing, in words")
    plans: list[Plan]

    @classmethod
    def written(
        cls, missing: str, queries: Sequence[str], reasoning: Reasoning | None = None
    ) -> Self:
        """A hint with one plan, from what a chat model wrote."""
        listed = [Query(text=text, by_model=True) for text in queries]
        plan = Plan(goal="Search for that.", reasoning=reasoning, queries=listed, paid_for=True)
        return cls(text=without_links(missing), plans=[plan])


def without_links(hint: str) -> str:
    """Strips links and images, since askers see a model's hint and nothing checks it."""
    return re.sub(r"!?\[[^\]]*\]\([^)]*\)|\S*//\S*", "", hint)


class Citation(Value):
    document_id: str
    title: str
    location: str
    url: str | None = None
    quote: str = Field(description="Verbatim in the document's text")
    version: str = Field(description="Of the document, when it was quoted")
    start: int | None = Field(
        None, description="Where the quote begins in that text, in characters"
    )
    end: int | None = Field(None, description="Where it ends. Both are null in older citations")
    rows: list[str] = Field([], description="Quoted rows with their headers, if it has cells only")


class Draft(Value):
    answer: str
    short_answer: str | None
    citations: list[Citation]

    def without_headline(self) -> "Draft":
        """The quote alone, for a draft whose short answer stands above its quote."""
        quote = self.answer.removeprefix(self.short_answer or "").lstrip("\n")
        return Draft(answer=quote, short_answer=None, citations=self.citations)

    def repeats(self, other: "Draft") -> bool:
        return (self.answer, self.citations) == (other.answer, other.citations)


class Proposal(Value):
    draft: Draft
    cited: list[Passage] = Field(description="The citations as models read them")
    prose: Prose | None = Field(None, description="Unless the draft only quotes")
    copied: list[str] = Field([], description="Its paragraphs, if it only quotes")
    alternatives: list[str] = Field([], description="The passages that it gives for other scopes")


class MissingEvidence(Value):
    """Instead of a draft: the passages do not answer."""

    missing: str
    queries: list[str] = []


class Clarification(Value):
    """Instead of a draft: the answer depends on something that the question does not say."""

    options: dict[str, str] = Field(description="Each passage's id, and the scope that it is for")

    @property
    def question(self) -> str:
        """Asks which option is meant, naming each by the parts of its scope that differ."""
        paths = [scope.split(" > ") for scope in self.options.values()]
        *others, last = (
            " > ".join(part for part in path if not all(part in other for other in paths))
            for path in paths
        )
        return f"{WHICH_IS_MEANT}{', '.join(others)} or {last}?"


class Feedback(Value):
    """What was wrong with the last draft, for its writer."""

    sentences: list[str] = []
    judgement: Judgement | None = None


@dataclass(frozen=True)
class Situation:
    question: str
    """Reworded, if need be, to stand without the conversation."""
    topic: str
    """The question, with any hint from a reviewer."""
    rarity: Mapping[str, float]
    evidence: Sequence[Evidence]
    chunks: Mapping[str, Chunk]
    original: str = ""
    """The question in the asker's own words."""
    guidance: str | None = None
    permissions: str = ""
    """The same for two runs only if they may read the same documents."""
    today: date | None = None
    lacking: bool = False
    """Whether the evidence is known to fall short, and not only scored low."""
    chained: bool = False
    """Whether the passages answer together. Otherwise each may answer, and the best is first."""
    sections: Mapping[str, Sequence[Chunk]] = field(default_factory=dict)
    """For a passage that may be quoted, the chunks of its section."""
    alternatives: Sequence[Chunk] = ()
    """What the first passage says, for other countries, plans or years."""

    @property
    def as_asked(self) -> str:
        """The asker's own words, and what they were taken to mean."""
        own = self.original or self.question
        return own if own == self.question else f"{own}\n(That is: {self.question})"

    @property
    def dated(self) -> str | None:
        """A sentence with today's date, so that a model knows what "this year" means."""
        return f"Today is {self.today.isoformat()}." if self.today else None

    @property
    def asked(self) -> Weights:
        return Weights(analyse(self.topic).terms, self.rarity)

    def readable(self) -> list[Evidence]:
        """The evidence without rows that another outmatches: small models take figures from any."""
        wanted = self.asked.of.keys()

        def passage(chunk: Chunk) -> Passage:
            rows = [block for block in chunk.blocks if block.kind == "row"]
            matched = {row: analyse(row.plain).vocabulary & wanted for row in rows}
            worse = {row for row in rows if any(matched[row] < other for other in matched.values())}
            text = "\n".join(block.plain for block in chunk.blocks if block not in worse)
            return Passage.of(chunk, text)

        return [
            item.model_copy(update={"passage": passage(self.chunks[item.passage.id])})
            for item in self.evidence
        ]


class Policy(Protocol):
    @property
    def fluent(self) -> bool:
        """Whether it has a chat model, and so can translate, read more at once and fix a draft."""

    async def restate(
        self, question: str, history: Sequence[Turn], language: Sequence[str], meter: Meter
    ) -> Restatement:
        """The question standing alone. `language` is sample words of a language to translate to."""

    async def hint(self, situation: Situation, unsupported: str | None, meter: Meter) -> Hint:
        """What to search for next. `unsupported` is the claim that just failed the check."""

    async def draft(
        self, situation: Situation, feedback: Feedback | None, meter: Meter
    ) -> Proposal | MissingEvidence | Clarification:
        """A draft, or why there is none. Raises NoReply if it can return neither."""

    async def judged(
        self, situation: Situation, prose: Prose, verdict: Verdict, meter: Meter
    ) -> Verdict:
        """The verdict with a model judge's findings, or with why there are none."""
