"""What the agent may ask of a scorer. A reply is a pure function of its request."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Protocol, Self

from pydantic import BaseModel, Field

from hintgate.corpus.documents import Chunk

Probability = Annotated[float, Field(ge=0, le=1)]
LIKELY = 0.5


class Value(BaseModel, frozen=True, allow_inf_nan=False):
    """Immutable, and plain JSON when dumped. NaN is refused, so it can never pass a gate."""


class Passage(Value):
    id: str
    document_id: str
    title: str
    section: str
    text: str

    @classmethod
    def of(cls, chunk: Chunk, text: str | None = None) -> Self:
        return cls(
            id=chunk.id,
            document_id=chunk.document_id,
            title=chunk.title,
            section=chunk.section,
            text=chunk.plain if text is None else text,
        )

    @property
    def heading(self) -> str:
        return ", ".join(part for part in (self.title, self.section) if part)

    @property
    def whole(self) -> str:
        return self.under_heading(self.text)

    def under_heading(self, text: str) -> str:
        return f"{self.heading}: {text}" if self.heading else text


class Observation(Value):
    """The inputs behind a score. They hold no text, and let reviewers' labels retrain it."""

    head: str
    features: dict[str, float | None] = Field(description="Null where unknown")

    @classmethod
    def of(cls, head: str, row: Mapping[str, float]) -> Self:
        known = {name: float(f"{value:.7g}") for name, value in row.items() if math.isfinite(value)}
        return cls(head=head, features={name: known.get(name) for name in row})


class Signals(Value):
    """What retrieval knows about a passage."""

    keyword: float = Field(description="BM25 against the question")
    dense: float | None = Field(description="Cosine to the question, if that can be embedded")
    rank: int | None = Field(None, description="In hybrid search for the question, from 0")
    hint_finds: int = Field(0, description="How many hint queries found it")
    hint_rank: int | None = Field(None, description="Its best rank for a hint query")
    hint_keyword: float | None = Field(None, description="BM25 as a share of that query's best")
    hint_dense: float | None = Field(None, description="Best cosine to a hint query")
    relevance: float | None = Field(None, description="The cross-encoder's logit, once known")
    verified: float | None = Field(None, description="The verifier's log-odds, once known")
    choice: Probability | None = Field(None, description="That it answers the question by itself")


class Candidate(Value):
    passage: Passage
    signals: Signals


class Evidence(Candidate):
    score: Probability


class GradeRequest(Value):
    question: str
    rarity: dict[str, float] = Field(description="For the terms of the question and the evidence")
    evidence: list[Evidence]
    candidates: list[Candidate]
    searches: int


class CandidateScore(Value):
    search: Probability
    relevance: float | None


class Grade(Value):
    candidates: list[CandidateScore]
    sufficiency: Probability
    reasons: dict[str, str] = Field({}, description="For the best search score, and sufficiency")
    observed: list[Observation] = Field([], description="For the same")


class ChoiceRequest(Value):
    question: str
    rarity: dict[str, float]
    candidates: list[Evidence] = Field(min_length=1, description="By search score, best first")
    sufficiency: Probability = Field(description="Before any has been read closely")


class ChoiceScore(Value):
    choice: Probability
    verified: float | None


class Choice(Value):
    candidates: list[ChoiceScore]
    sufficiency: Probability
    reason: str = Field("", description="For the best score")
    observed: list[Observation] = Field([], description="For the same")


class Query(Value):
    text: str
    keywords_only: bool = False
    by_model: bool = Field(False, description="A chat model wrote it, so its finds are read")


class Reasoning(Value):
    """An intermediate answer."""

    answer: str
    statement: str = Field(description="A sentence that says it")


class Plan(Value):
    """One thing to look for next, and ways to look for it."""

    goal: str
    reasoning: Reasoning | None = Field(None, description="What the queries assume")
    queries: list[Query] = Field(min_length=1)
    verifies: bool = Field(False, description="It is for a claim that failed the check, so it runs")
    paid_for: bool = Field(False, description="A model wrote it, so its best query runs")


class PlanRequest(Value):
    question: str
    rarity: dict[str, float] = Field(description="For the terms of the queries too")
    evidence: list[Evidence]
    plans: list[Plan]
    asked: list[str] = Field(description="The queries that have been run")


class PlanScore(Value):
    queries: list[Probability]
    support: Probability | None = Field(description="For the plan's reasoning, if it has any")


class Planning(Value):
    plans: list[PlanScore]
    reason: str = Field("", description="For the best query's score")
    observed: list[Observation] = Field([], description="For the same")


class Span(Value):
    text: str
    start: int
    end: int


class Claim(Span):
    """A sentence of the answer."""

    verdict: Literal["supported", "contradicted", "unsupported", "undecided"]
    score: Probability
    source: Span | None = Field(description="The sentence of the context that bears on it most")
    reason: str
    judged: bool = Field(False, description="The model judge gave the verdict")


class Statement(Span):
    """A sentence of cited prose."""

    cites: list[int] = Field(description="Positions among the prose's sources")
    flaw: str | None = Field(None, description="What fails it, whatever it says")


class Prose(Value):
    statements: list[Statement] = Field(min_length=1)
    sources: list[Passage] = Field(description="As the writer saw them, in the citations' order")
    short_answer: str | None = None


class CheckRequest(Value):
    question: str
    rarity: dict[str, float]
    answer: str
    short_answer: str | None
    cited: list[Passage] = Field(min_length=1, description="The quotes, the answering one first")
    quotes: list[str] = Field([], description="The same quotes, verbatim and as shown")
    evidence: list[Evidence] = Field(description="What the draft was written from")
    rivals: list[Passage] = Field([], description="The best passages found, read or not")
    sufficiency: Probability
    chained: bool = Field(False, description="The passages answer together, and none by itself")
    prose: Prose | None = Field(None, description="Unless the draft only quotes")
    wants_entropy: bool = False


class Objection(Value):
    """A passage that stands against a draft."""

    kind: Literal["contradicts", "limits"]
    passage_id: str
    document_id: str
    quote: str


class Judgement(Value):
    """What the model judge found of a draft as a whole."""

    question: Literal["answered", "partly", "unanswered"]
    objections: list[Objection] = []
    short_answer_holds: bool = True

    @property
    def faults(self) -> bool:
        return self.question != "answered" or bool(self.objections)


class Verdict(Value):
    support: Probability
    answer: Probability
    doubts: list[str] = Field(description="What lowered the answer score most")
    disagreement: str | None = Field(None, description="What another source says instead")
    entropy: float | None = Field(
        None, ge=0, description="Semantic, in nats. Only if wanted, and for a short answer"
    )
    sentences: list[Claim] = []
    reasons: dict[str, str] = {}
    observed: list[Observation] = []
    checkpoint: str = Field("", description="The version that gave these scores")
    drops_short_answer: bool = Field(False, description="The scores are for the quote without it")
    sure: bool = Field(False, description="It is prose that needs no model judge")
    judgement: Judgement | None = None
    no_judge: str | None = Field(None, description="Why prose that needs a judge has had none")

    @property
    def unsupported(self) -> Claim | None:
        weak = [claim for claim in self.sentences if claim.verdict != "supported"]
        failed = [claim for claim in weak if claim.verdict != "undecided"]
        return min(failed or weak, key=lambda claim: claim.score, default=None)

    def with_sentences(self, sentences: list[Claim]) -> Self:
        """A copy with these sentences. Prose is as well supported as its weakest one."""
        weakest = min(sentences, key=lambda claim: claim.score)
        reasons = self.reasons | {"support": weakest.reason}
        changed = {"sentences": sentences, "support": weakest.score, "reasons": reasons}
        return self.model_copy(update=changed)

    def judged(self, sentences: list[Claim], judgement: Judgement) -> Self:
        """A copy with the judge's findings, which the answer score has yet to weigh."""
        return self.with_sentences(sentences).model_copy(update={"judgement": judgement})

    def unjudged(self, why: str) -> Self:
        return self.model_copy(update={"no_judge": why})


class GroundingRequest(Value):
    answer: str
    context: str
    question: str | None = None


class Grounding(Value):
    grounded: bool = Field(description="Every sentence is supported")
    score: Probability = Field(description="Higher is better supported")
    sentences: list[Claim]


class Thresholds(Value):
    """Chosen in training, since what a score means depends on the checkpoint."""

    relevant: Probability = Field(description="Below this search score, nothing was found")
    junk: Probability = Field(description="Below this answer score, a draft is not worth a review")
    release: Probability = Field(description="From this answer score up, a draft is released")
    supported: Probability = Field(0.5, description="From this score up, a sentence is supported")
    grounded: Probability = Field(0.5, description="Below this, an answer as a whole strays")
    sure: Probability = Field(0.9, description="From this up, long prose needs no model judge")
    replies: Probability = Field(0.5, description="Below this, a sentence answers something else")
    prose_release: Probability = Field(0.8, description="As `release`, for a fluent draft")
    prose_junk: Probability = Field(0.0, description="As `junk`, for one that fails its check")
    prose_sure: Probability = Field(1.0, description="From this up, prose may go without a judge")

    def for_prose(self) -> Self:
        """The thresholds for a fluent draft, which has a score of its own."""
        return self.model_copy(update={"release": self.prose_release, "junk": self.prose_junk})


class ScorerInfo(Value):
    checkpoint: str = Field(description="Its version")
    thresholds: Thresholds


class TrainedOn(Value):
    questions: list[bool]


class Scorer(Protocol):
    async def describe(self) -> ScorerInfo: ...

    async def plan(self, request: PlanRequest) -> Planning:
        """Is each query worth running, and does the evidence back the reasoning behind it?"""

    async def grade(self, request: GradeRequest) -> Grade:
        """Does each candidate advance the evidence, and is the evidence enough as it is?"""

    async def choose(self, request: ChoiceRequest) -> Choice:
        """Does each of the best passages answer the question?"""

    async def check(self, request: CheckRequest) -> Verdict:
        """Do the quotes back the draft, and is it right?"""

    async def weigh(self, verdict: Verdict) -> Verdict:
        """Is a fluent draft right, now that the judge's findings are in its verdict?"""

    async def ground(self, request: GroundingRequest) -> Grounding:
        """Does the context back each sentence of the answer?"""

    async def trained_on(self, questions: list[str]) -> TrainedOn:
        """Which of these the checkpoint has seen, and so cannot be calibrated on."""
