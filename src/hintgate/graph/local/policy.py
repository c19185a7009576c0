"""Answers by quoting. A small model only picks the few words to put above the quote.

Left to itself, such a model invents procedures, gives two items of twelve and flips between yes
and no. So a procedure or a list is only ever quoted, and so is the rule behind a yes or no.
"""

import asyncio
import re

from hintgate import prompts
from hintgate.corpus.analysis import Weights, analyse, excerpt
from hintgate.corpus.questions import asks_for
from hintgate.corpus.terms import is_latin
from hintgate.graph.budget import Usage
from hintgate.graph.local.hints import write_hint
from hintgate.graph.local.quoting import Quote, best_quote, locate, readable
from hintgate.graph.policy import Draft, Generator, Hint, Proposal, Situation
from hintgate.graph.routing import LIKELY

_PROMPT = "short_answer.v1"
_CONTEXT_CHARS = 1500
_ANSWER_TOKENS = 32
_WANTS_ONE = re.compile(
    r"^(?:what|which)(?: \w*[^s\W])?(?:'s| is| was)\b|^who\b(?! (?:are|were)\b)", re.IGNORECASE
)


class LocalPolicy:
    def __init__(self, generator: Generator) -> None:
        self._generator = generator
        self._prompt = prompts.load(_PROMPT)
        self.name = f"local {generator.name} {_PROMPT}"

    async def hint(self, situation: Situation, unsupported: Draft | None) -> Hint:
        return await asyncio.to_thread(write_hint, situation, unsupported)

    async def draft(self, situation: Situation) -> Proposal:
        return await asyncio.to_thread(self._draft, situation)

    def _draft(self, situation: Situation) -> Proposal:
        question = situation.question
        asks = asks_for(question)
        asked = Weights(analyse(situation.topic).terms, situation.rarity)
        chunks = [(situation.chunks[item.passage.id], item.score) for item in situation.evidence]
        likeliest = max(chunks, key=lambda entry: entry[1])[0]
        quote = best_quote(likeliest, asked, prefer_steps=asks == "procedure")
        backing = [best_quote(chunk, asked) for chunk, score in chunks if score >= LIKELY]
        # A yes or no about two things, each in its own document, is written in neither.
        sources = {quote.chunk.document_id for quote in backing}
        compares = len(sources) > 1 and len(analyse(question).names) > 1
        if not is_latin(question) or asks == "procedure" or (asks == "verdict" and not compares):
            return _propose(None, [quote], backing, Usage())

        written, usage = self._write(situation, asked)
        if written.lower() in ("yes", "no"):
            shown, short = (backing, written.lower()) if compares else ([quote], None)
            return _propose(short, shown, backing, usage)
        # Words that stand in no passage were made up.
        quote, short = locate(written, chunks, asked) or (quote, None)
        one_fact = asks in ("quantity", "date", "place", "choice") or _WANTS_ONE.search(question)
        if quote.block.kind == "list" and not one_fact:
            short = None
        return _propose(short, [quote], backing, usage)

    def _write(self, situation: Situation, asked: Weights) -> tuple[str, Usage]:
        passages = [readable(situation.chunks[x.passage.id], asked) for x in situation.evidence]
        room, texts = _CONTEXT_CHARS, {}
        # Shortest first, so that what they leave over goes to the long ones.
        for left, passage in enumerate(sorted(passages, key=lambda x: len(x.text))):
            text = excerpt(passage.text, asked, room // (len(passages) - left))
            texts[passage.id] = passage.under_heading(re.sub(r"(?<![.:!?])\n", ".\n", text))
            room -= len(text)
        context = "\n".join(texts[passage.id] for passage in passages)
        prompt = self._prompt.substitute(context=context, question=situation.question)
        completion = self._generator.complete(prompt, _ANSWER_TOKENS)
        usage = Usage(
            model_calls=1,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )
        return completion.text.strip(" ."), usage


def _propose(short: str | None, shown: list[Quote], backing: list[Quote], usage: Usage) -> Proposal:
    used = {quote.chunk.id for quote in shown}
    cited = shown + [quote for quote in backing if quote.chunk.id not in used]
    draft = Draft(
        answer="\n\n".join(filter(None, [short, *(quote.shown for quote in shown)])),
        short_answer=short,
        citations=[quote.citation() for quote in cited],
    )
    return Proposal(draft=draft, cited=[quote.passage() for quote in cited], usage=usage)
