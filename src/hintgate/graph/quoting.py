"""Finds the paragraph, list or row that answers, and the source's own spelling of the answer."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from hintgate.corpus.analysis import Analysis, Weights, analyse
from hintgate.corpus.documents import Block, Chunk
from hintgate.corpus.joining import QUOTE_CHARS
from hintgate.graph.policy import Citation
from hintgate.reward.scorer import Passage

_IMAGE = r"!\[[^\]]*\]\([^)]*\)"
_UNSEEN = re.compile(rf"<!--.*?-->|\[{_IMAGE}\]\([^)]*\)|{_IMAGE}", re.DOTALL)
_LEANS_BACK = re.compile(
    r"(?:however|otherwise|instead|alternatively|also|then|(?:\w+ that )?(?:this|these)"
    r" (?:is|are|may|can|will|does|means))\b",
    re.IGNORECASE,
)
_CLOSERS = {"{": "}", "<": ">", "[": "]", "(": ")"}
_UNKNOWN = "[\u00c0-\u024f]"
_BETWEEN = rf"(?:[\W_]|{_UNKNOWN}){{0,3}}"
# Not part of a longer word or number, and with its sign, currency or percent.
_WHOLE = r"(?:(?<!\S)[-−](?=\d))?(?:[A-Z]?[$€£¥])?(?<!\w)(?<!\d[.,]){}(?![.,]?\d|\w)%?"


@dataclass(frozen=True)
class Quote:
    chunk: Chunk
    block: Block

    @property
    def shown(self) -> str:
        """A row means nothing without its headers, and images and comments are not for reading."""
        block = self.block
        if block.kind == "row" or len(block.quote) > QUOTE_CHARS:
            return block.plain
        # What `plain` still has was not markup: it stands in plain text or in code.
        return _UNSEEN.sub(lambda x: x[0] if x[0] in block.plain else "", block.quote).strip()

    def citation(self) -> Citation:
        chunk = self.chunk
        return Citation(
            document_id=chunk.document_id,
            title=chunk.title,
            location=chunk.location_of(self.block),
            url=chunk.url,
            quote=self.block.quote[:QUOTE_CHARS],
            version=chunk.version,
        )

    def with_what_it_continues(self) -> "Quote":
        """A paragraph that opens with "However", say, misleads without the block before it."""
        at = self.chunk.blocks.index(self.block) if self.block in self.chunk.blocks else 0
        if not (at and self.block.kind == "paragraph" and _LEANS_BACK.match(self.block.plain)):
            return self
        before, start = self.chunk.blocks[at - 1], self.chunk.start
        text = self.chunk.text[max(0, before.start - start) : self.block.end - start]
        whole = text.startswith(before.quote) and text.endswith(self.block.quote)
        if before.kind == "row" or not whole:
            return self
        plain = f"{before.plain}\n{self.block.plain}"
        return Quote(self.chunk, replace(before, end=self.block.end, quote=text, plain=plain))

    def passage(self) -> Passage:
        return Passage.of(self.chunk, self.block.plain)


def best_quote(chunk: Chunk, asked: Weights, prefer_steps: bool = False) -> Quote:
    """The block that covers most of what the chunk's heading leaves open."""
    wanted = asked.without(analyse(chunk.heading).vocabulary)

    def worth(block: Block) -> tuple[float, ...]:
        vocabulary = analyse(block.plain).vocabulary
        steps = prefer_steps and block.kind in ("list", "code")
        return wanted.share_in(vocabulary) + 0.5 * steps, asked.share_in(vocabulary)

    return Quote(chunk, max(chunk.blocks, key=worth))


def best_sentence(quote: Quote, asked: Weights) -> Quote:
    """Of a paragraph. A row, a list or a code sample makes sense only whole."""
    block, question = quote.block, frozenset(pairwise(asked.of))
    sentences = analyse(block.plain).sentences
    # In an FAQ the sentence most like the question is the question.
    apart = all(x.text in block.quote and x.text[-1] not in "?？" for x in sentences)
    if block.kind != "paragraph" or not sentences or not apart:
        return quote
    wanted = asked.without(analyse(quote.chunk.heading).vocabulary)

    def worth(sentence: Analysis) -> float:
        in_order = len(question & sentence.pairs) / (len(question) or 1)
        return sum(x.share_in(sentence.vocabulary) for x in (wanted, asked)) + in_order

    text = max(sentences, key=worth).text
    return Quote(quote.chunk, replace(block, quote=text, plain=text))


def locate(
    answer: str, chunks: Sequence[tuple[Chunk, float]], asked: Weights
) -> tuple[Quote, str] | None:
    """The block that holds the answer among most of the question's words, in a likely chunk."""
    found = [
        (_fit(chunk, block, spelled, asked) + score / 2, Quote(chunk, block), spelled)
        for chunk, score in chunks
        for block in chunk.blocks
        if (spelled := spelling(answer, block.plain))
    ]
    if found:
        return max(found, key=lambda entry: entry[0])[1:]
    for chunk, _ in chunks:  # a passage often leaves its subject to the title
        if spelled := spelling(answer, chunk.title):
            return best_quote(chunk, asked), spelled
    return None


def spelling(answer: str, text: str) -> str | None:
    """The answer as the text writes it. The generator drops characters that it does not know."""
    # A number is one token, since between digits punctuation matters: 1.5 is not 15.
    tokens = re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]", unicodedata.normalize("NFC", answer))
    if not tokens:
        return None
    loose = re.escape(tokens[0])
    for before, token in pairwise(tokens):
        loose += r"\W{1,3}" if before[0].isdigit() and token[0].isdigit() else _BETWEEN
        loose += re.escape(token)
    for pattern in (re.escape(answer), f"(?i:{_UNKNOWN}*{loose}{_UNKNOWN}*)"):
        if found := re.search(_WHOLE.format(pattern), text):
            opener = text[found.start() - 1 : found.start()]
            unmatched = _CLOSERS.get(opener, "\0") in found[0] and opener not in found[0]
            return opener + found[0] if unmatched else found[0]
    return None


def to_sentence_end(words: str, text: str) -> str:
    sentence = next((x.text for x in analyse(text).sentences if words in x.text), words)
    return sentence[sentence.index(words) :].rstrip(".")


def _fit(chunk: Chunk, block: Block, answer: str, asked: Weights) -> float:
    heading = analyse(chunk.heading).vocabulary
    sentences = [x for x in analyse(block.plain).sentences if answer in x.text]
    around = (asked.share_in(sentence.vocabulary | heading) for sentence in sentences)
    return max(around, default=0.0) + asked.share_in(analyse(block.plain).vocabulary) / 4
