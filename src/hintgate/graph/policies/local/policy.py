"""Answers by quoting a section. A small model only picks a few words to put above the quote.

Left to itself, such a model invents procedures, gives two items of twelve and flips between yes
and no. So whatever it writes must stand in the quote, and the PRM may still drop it.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from hintgate.corpus.documents import Chunk
from hintgate.graph.alternatives import scope_of
from hintgate.graph.budget import Usage
from hintgate.graph.meter import Meter
from hintgate.graph.policies.local import followups
from hintgate.graph.policies.local.blank_cells import blank_column
from hintgate.graph.policies.local.hints import write_hint
from hintgate.graph.policies.local.sections import Excerpt, excerpt
from hintgate.graph.policies.local.short_answers import short_answer
from hintgate.graph.policy import (
    Citation,
    Clarification,
    Draft,
    Feedback,
    Hint,
    MissingEvidence,
    Proposal,
    Restatement,
    Situation,
    Turn,
)
from hintgate.graph.quoting import Quote
from hintgate.reward import reading
from hintgate.reward.neural import CrossEncoder, Generator
from hintgate.reward.scorer import Prose, Verdict
from hintgate.text.terms import count_words, is_latin

MAX_WORDS = 250

_MAX_SHOWN = 3
_WORDS_FOR_ANOTHER = 50
_WORTH_A_SHORT_ANSWER = 0.4


class LocalPolicy:
    fluent = False

    def __init__(
        self, generator: Generator, cross_encoder: CrossEncoder, rewriter: Generator
    ) -> None:
        self._generator = generator
        self._cross_encoder = cross_encoder
        self._rewriter = rewriter
        self.name = f"local sections {generator.name} {reading.PROMPT.version}"

    async def restate(
        self, question: str, history: Sequence[Turn], language: Sequence[str], meter: Meter
    ) -> Restatement:
        return await asyncio.to_thread(followups.restate, self._rewriter, question, history, meter)

    async def hint(self, situation: Situation, unsupported: str | None, meter: Meter) -> Hint:
        return await asyncio.to_thread(write_hint, situation, unsupported)

    async def draft(
        self, situation: Situation, feedback: Feedback | None, meter: Meter
    ) -> Proposal | Clarification | MissingEvidence:
        return await asyncio.to_thread(self._draft, situation, meter)

    async def judged(
        self, situation: Situation, prose: Prose, verdict: Verdict, meter: Meter
    ) -> Verdict:
        return verdict.unjudged("The local policy has no model judge.")

    def _draft(
        self, situation: Situation, meter: Meter
    ) -> Proposal | Clarification | MissingEvidence:
        chunks = [situation.chunks[item.passage.id] for item in situation.evidence]
        if situation.alternatives:
            return self._each_alternative(situation, [chunks[0], *situation.alternatives])
        short, source = self._short_answer(situation, meter)
        if situation.chained:  # the last step of a chain is the likeliest to answer
            chunks = sorted(chunks, key=lambda chunk: chunk is source)[::-1]
        shown, unshown = self._fitting(situation, chunks, short)
        section = situation.sections.get(shown[0].anchor.id, [shown[0].anchor])
        if column := blank_column(situation.question, section, shown[0]):
            return MissingEvidence(missing=column)
        if short and not any(short in part.plain for part in shown[0].parts):
            short = short if short in shown[0].anchor.title else None
        return _propose(short, shown, unshown)

    def _each_alternative(
        self, situation: Situation, chunks: Sequence[Chunk]
    ) -> Proposal | Clarification:
        """All of them if they fit, and otherwise the question which of them is meant."""
        room = MAX_WORDS // len(chunks)
        shown = [self._excerpt(situation, chunk, room) for chunk in chunks[:_MAX_SHOWN]]
        if len(chunks) <= _MAX_SHOWN and sum(quote.words for quote in shown) <= MAX_WORDS:
            others = [chunk.id for chunk in situation.alternatives]
            return _propose(None, shown, []).model_copy(update={"alternatives": others})
        return Clarification(options={chunk.id: scope_of(chunk) for chunk in chunks})

    def _fitting(
        self, situation: Situation, chunks: Sequence[Chunk], short: str | None
    ) -> tuple[list[Excerpt], list[Excerpt]]:
        """The excerpts that fit in an answer, the first chunk's always, and those that do not."""
        room = MAX_WORDS - count_words(short or "")
        shown, unshown = list[Excerpt](), list[Excerpt]()
        for at, chunk in enumerate(chunks):
            if any(part.chunk.id == chunk.id for quote in shown for part in quote.parts):
                continue
            kept_back = _WORDS_FOR_ANOTHER * (len(chunks) - at - 1) if situation.chained else 0
            quote = self._excerpt(situation, chunk, room - kept_back, None if shown else short)
            seen = {(part.chunk.id, part.text) for earlier in shown for part in earlier.parts}
            new_parts = [part for part in quote.parts if (part.chunk.id, part.text) not in seen]
            if not new_parts:
                continue
            quote = replace(quote, parts=new_parts)
            if not shown or quote.words <= room:
                shown.append(quote)
                room -= quote.words
            else:
                unshown.append(quote)
        return shown, unshown

    def _excerpt(
        self, situation: Situation, chunk: Chunk, room: int, holding: str | None = None
    ) -> Excerpt:
        section = situation.sections.get(chunk.id, [chunk])
        return excerpt(situation.topic, chunk, section, room, self._cross_encoder, holding)

    def _short_answer(self, situation: Situation, meter: Meter) -> tuple[str | None, Chunk | None]:
        """The model's words as a passage has them, and that passage."""
        first = situation.evidence[0]
        doubtful = (first.signals.choice or 0) < _WORTH_A_SHORT_ANSWER and not situation.chained
        legible = is_latin(situation.question) and is_latin(first.passage.text)
        # A ticket's id, say, asks for all that is said of it.
        if doubtful or not legible or len(situation.question.split()) == 1:
            return None, None
        model, prompt = self._generator, reading.PROMPT.version
        evidence = reading.sources(situation.readable(), situation.chained)
        with meter.calling("local", model.name, prompt):
            read = reading.read(model, situation.question, evidence, situation.asked)
            meter.add(Usage.of_local(read.completion), model.name, prompt)
        written = read.answers[0][0] if read.answers and not read.cut_off else ""
        chunks = [situation.chunks[item.passage.id] for item in evidence[::-1]]
        blocks = [(chunk, block) for chunk in chunks for block in chunk.blocks]
        places = [(chunk, block.plain, block.kind == "row") for chunk, block in blocks]
        # A passage often leaves its subject to the title.
        for chunk, text, is_row in (*places, *((chunk, chunk.title, False) for chunk in chunks)):
            if short := short_answer(written, text, is_row):
                return short, chunk
        return None, None


def _propose(short: str | None, shown: Sequence[Excerpt], unshown: Sequence[Excerpt]) -> Proposal:
    paragraphs = [paragraph for quote in shown for paragraph in quote.paragraphs]
    quoted = [*shown, *unshown]
    anchors = {quote.anchor.id: _citation(quote, quote.anchor) for quote in quoted}
    parts = ((quote, part.chunk) for quote in shown for part in quote.parts)
    beside = {chunk.id: _citation(quote, chunk) for quote, chunk in parts}
    citations = list((anchors | beside | anchors).values())
    answer = "\n\n".join(filter(None, [short, *paragraphs]))
    draft = Draft(answer=answer, short_answer=short, citations=citations)
    return Proposal(draft=draft, cited=[quote.passage for quote in quoted], copied=paragraphs)


def _citation(shown: Excerpt, chunk: Chunk) -> Citation:
    """The whole passage, but of a table only the rows that are shown."""
    starts = {part.start for part in shown.parts}
    blocks = [block for block in chunk.blocks if block.kind != "row" or block.start in starts]
    return Quote.spanning(chunk, blocks or chunk.blocks).citation()
