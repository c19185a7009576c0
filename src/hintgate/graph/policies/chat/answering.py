"""Asks the strong model for an answer, and makes a draft of its reply."""

from collections.abc import Iterator, Sequence

from hintgate.corpus.documents import UNCLEAR, Block, Chunk
from hintgate.graph.policies.chat import passages
from hintgate.graph.policies.chat.caller import Malformed
from hintgate.graph.policies.chat.citing import cite, cites_anything, unmarked
from hintgate.graph.policies.chat.fields import fields
from hintgate.graph.policies.chat.hinting import read_queries
from hintgate.graph.policy import Draft, Feedback, MissingEvidence, Proposal, Situation
from hintgate.graph.quoting import Quote
from hintgate.reward.scorer import Passage, Prose
from hintgate.text.analysis import Weights, analyse
from hintgate.text.answers import contains
from hintgate.text.validation import MAX_ANSWER_CHARS

_SHORT_CHARS = 120
_MISSING_CHARS = 300
_RESTS_ON = 0.25  # of a sentence's words, by rarity
_ABOUT_THE_QUESTION = {
    "partly": "It answered only a part of the question.",
    "unanswered": "It answered something close to the question, but not the question.",
}
_OBJECTIONS = {"contradicts": "A passage says otherwise:", "limits": "It left out this condition:"}


class Answering:
    def __init__(self, situation: Situation, feedback: Feedback | None) -> None:
        self._situation = situation
        self._feedback = feedback
        given = [item.passage for item in situation.evidence]
        self._keyed = passages.keyed(given, situation.question)

    @property
    def message(self) -> str:
        situation = self._situation
        parts = (
            passages.shown(self._keyed),
            situation.guidance and f"A reviewer's note on where to look: {situation.guidance}",
            "\n".join(self._faults(self._feedback)) if self._feedback else None,
            situation.dated,
            f"Question: {situation.as_asked}",
        )
        return "\n\n".join(filter(None, parts))

    def _faults(self, feedback: Feedback) -> Iterator[str]:
        yield "An earlier answer failed its check. Write it again, or say what is missing."
        for sentence in feedback.sentences:
            yield f"Its passages did not back this: {passages.tagged('sentence', sentence)}"
        if judgement := feedback.judgement:
            if judgement.question != "answered":
                yield _ABOUT_THE_QUESTION[judgement.question]
            for objection in judgement.objections:
                yield f"{_OBJECTIONS[objection.kind]} {passages.tagged('quote', objection.quote)}"

    def read(self, reply: str) -> Proposal | MissingEvidence:
        values = fields(reply, "short answer", "answer", "missing", "query", last="answer")
        written = "\n".join(values["answer"] or values[""]).strip()
        written = written or "\n".join(values["short answer"])
        if not cites_anything(written, self._keyed):
            if values["missing"]:
                missing = values["missing"][0][:_MISSING_CHARS]
                return MissingEvidence(missing=missing, queries=read_queries(values["query"]))
            raise Malformed("no sentence ends with a passage's key in square brackets")
        if len(written) > MAX_ANSWER_CHARS:
            raise Malformed("it was far too long")
        if not any(char.isalnum() for char in unmarked(written, self._keyed)):
            raise Malformed("it had keys but no answer")
        answer, prose = cite(written, self._keyed)
        short = unmarked("".join(values["short answer"][:1]), self._keyed).strip(' ."*。')
        # The judge may be skipped, so the short answer must be a part of the checked text.
        text = " ".join(statement.text for statement in prose.statements)
        checked = short.casefold() in text.casefold() and contains(text, short)
        usable = checked and len(short) <= _SHORT_CHARS
        return self._proposal(answer, short if usable else None, prose)

    def _proposal(self, answer: str, short: str | None, prose: Prose) -> Proposal:
        situation, citations, cited = self._situation, [], []
        for at, source in enumerate(prose.sources):
            chunk = situation.chunks[source.id]
            sentences = [statement.text for statement in prose.statements if at in statement.cites]
            blocks = _used_blocks(chunk, sentences, situation)
            citations.append(Quote.spanning(chunk, blocks).citation())
            cited.append(Passage.of(chunk, "\n".join(block.plain for block in blocks)))
        cited.sort(key=lambda passage: not (short and contains(passage.text, short)))
        return Proposal(
            draft=Draft(answer=answer, short_answer=short, citations=citations),
            cited=cited or [situation.evidence[0].passage],
            prose=prose.model_copy(update={"short_answer": short}),
        )


def _used_blocks(chunk: Chunk, sentences: Sequence[str], situation: Situation) -> list[Block]:
    """The whole passage, as it was checked, with its conditions. Of a table, the rows in use."""
    own = analyse(chunk.plain).vocabulary
    wanted = [Weights(analyse(sentence).terms, situation.rarity) for sentence in sentences]
    matching = [weights for weights in wanted if weights.share_in(own) >= _RESTS_ON]
    if len(matching) < len(wanted):  # as in another language, where words cannot point to a row
        return list(chunk.blocks)
    chosen = [_best_block(chunk, weights) for weights in matching]
    chosen += [block for block in chunk.blocks if UNCLEAR in block.plain]  # it may be in use too
    return [block for block in chunk.blocks if block.kind != "row" or block in chosen]


def _best_block(chunk: Chunk, sentence: Weights) -> Block:
    """The block that covers most of what the chunk's heading leaves open."""
    wanted = sentence.without(analyse(chunk.heading).vocabulary)

    def coverage(block: Block) -> tuple[float, float]:
        vocabulary = analyse(block.plain).vocabulary
        return wanted.share_in(vocabulary), sentence.share_in(vocabulary)

    return max(chunk.blocks, key=coverage)
