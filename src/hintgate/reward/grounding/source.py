"""Cuts an answer into claims and a context into sentences, and finds what bears on a claim."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import sentencex
from semantic_text_splitter import TextSplitter

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.reward.scorer import Passage
from hintgate.text.analysis import Analysis, Weights
from hintgate.text.terms import terms

_SPLITTER = TextSplitter(400)  # for what has no sentences, such as JSON
_MARKDOWN = re.compile(r"^(?:#{1,6} \S|\|?[ :]*-+[ :]*\|)", re.MULTILINE)
_BULLET = re.compile(r"\s*(?:(?:[-*•]|\d{1,2}[.)]|Step \d{1,2}[.:])\s+)?")
_SOURCES = r"(?:passage|source|document|reference)s?"
_NUMBERS = r"\d{1,2}(?:(?:, ?| and | & )\d{1,2})*"
_REFERENCE = re.compile(
    rf"\s*\[{_NUMBERS}\]|\s*\({_SOURCES} {_NUMBERS}\)"
    rf"|^(?:based on|according to) (?:the )?(?:\w+ )?(?:{_SOURCES}|context|text)(?: \w+)?, ",
    re.IGNORECASE,
)
_MARKS, _MAX_MARKS = "\n\r|*_[`<>~&\\", 50_000  # each costs the Markdown parser about 0.1 ms
_PREMISE_SENTENCES = 3
_PREMISE_CHARS = 520


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    words: Analysis
    """As models read it: a table row is spelled out, and reference marks are gone."""
    section: str = ""

    @classmethod
    def of(cls, whole: str) -> Self:
        return cls(0, len(whole), Analysis(whole))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return self.words.vocabulary.union(terms(self.section))

    @property
    def reading(self) -> str:
        return f"{self.section}: {self.words.text}" if self.section else self.words.text


def claims(answer: str, context: str = "") -> list[Sentence]:
    """The answer's sentences without reference marks. Brackets in the context (argv[1]) stay."""

    def unmarked(match: re.Match[str]) -> str:
        before = re.search(r"\S*$", match.string[: match.start()])
        bracket = re.match(r"\s*\[", match[0])
        return match[0] if before and bracket and before[0] + bracket[0] in context else ""

    sentences = []
    for sentence in _sentences(answer, 0):
        text = _REFERENCE.sub(unmarked, sentence.words.text)
        if any(char.isalnum() for char in text):
            sentences.append(replace(sentence, words=Analysis(text)))
    return sentences or [Sentence.of(answer)]


def without_lead_in(sentence: str) -> str:
    """The sentence without an opening such as "According to the passages,"."""
    return _REFERENCE.sub(lambda ref: ref[0] if ref.start() or ref[0][0] in "[(" else "", sentence)


def context_of(passages: Sequence[Passage]) -> str:
    parts = ((passage.heading, passage.text) for passage in passages)
    return "\n\n".join(f"# {heading}\n\n{text}" if heading else text for heading, text in parts)


class Source:
    def __init__(self, context: str) -> None:
        self.sentences = list(_context_sentences(context)) or claims(context)
        self.whole = Analysis(context)
        self.copies = frozenset(sentence.words.text for sentence in self.sentences)
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        for at, sentence in enumerate(self.sentences):
            for term in sentence.vocabulary:
                self._holding[term].append(at)

    def weights(self, wanted: Sequence[str]) -> Weights:
        """Weights for the terms. One counts for less the more of the sentences have it."""
        rarity = {term: 1 / (1 + math.log1p(len(self._holding.get(term, ())))) for term in wanted}
        return Weights(wanted, rarity)

    def ranked(self, wanted: Weights) -> list[int]:
        """The sentences that have any of the terms, best first."""
        scores: Counter[int] = Counter()
        for term, weight in wanted.of.items():
            for at in self._holding.get(term, ()):
                scores[at] += round(1000 * weight)
        return sorted(scores, key=lambda at: (-scores[at], len(self.sentences[at].words.text), at))

    def premise(self, claim: Analysis) -> list[int]:
        """The best sentence, then those that cover most of what it leaves."""
        wanted = self.weights(claim.terms)
        close = self.ranked(wanted)[:5] or [0]

        def fit(at: int) -> float:
            sentence = self.sentences[at]
            in_order = len(claim.pairs & sentence.words.pairs) / max(1, len(claim.pairs))
            return wanted.share_in(sentence.vocabulary) + in_order / 2

        chosen = [max(close, key=fit)]
        room = _PREMISE_CHARS - len(self.sentences[chosen[0]].reading)
        while len(chosen) < _PREMISE_SENTENCES:
            wanted = wanted.without(self.sentences[chosen[-1]].vocabulary)
            fitting = (at for at in self.ranked(wanted) if len(self.sentences[at].reading) <= room)
            if (more := next(fitting, None)) is None:
                break
            chosen.append(more)
            room -= len(self.sentences[more].reading)
        return chosen

    def reading(self, chosen: Sequence[int]) -> str:
        """These sentences in their own order, each heading once."""
        parts, section = [], ""
        for sentence in (self.sentences[at] for at in sorted(set(chosen))):
            parts.append(sentence.reading if sentence.section != section else sentence.words.text)
            section = sentence.section
        return " ".join(part if part[-1:] in ".!?:" else f"{part}." for part in parts)


def _context_sentences(context: str) -> Iterator[Sentence]:
    marked_up = _MARKDOWN.search(context) and sum(map(context.count, _MARKS)) <= _MAX_MARKS
    try:
        chunks = chunk(Document("", "", context, "markdown" if marked_up else "text"))
    except RecursionError:
        chunks = chunk(Document("", "", context))
    for block in (block for piece in chunks for block in piece.blocks):
        if block.kind == "row":
            yield Sentence(block.start, block.end, Analysis(block.plain), block.section)
        else:
            yield from _sentences(context[block.start : block.end], block.start, block.section)


def _sentences(text: str, offset: int, section: str = "") -> Iterator[Sentence]:
    # A line that breaks off in mid-sentence was only wrapped.
    unwrapped = re.sub(r"(?<=[\w,])\r?\n(?=[a-zа-я(])", lambda match: " " * len(match[0]), text)
    for line in re.finditer(r"[^\r\n]+", unwrapped):
        bullet = _BULLET.match(line[0])
        begins = bullet.end() if bullet else 0
        for bounds in sentencex.get_sentence_boundaries("en", line[0][begins:]):
            for at, piece in _SPLITTER.chunk_indices(bounds["text"]):
                start = offset + line.start() + begins + bounds["start_index"] + at
                yield Sentence(start, start + len(piece), Analysis(piece), section)
