"""A text's sentences, terms and names, worked out once and shared by features and policies."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import sentencex

from hintgate.text.terms import STOP_WORDS, terms, words

_NAME_PARTICLES = frozenset({"of", "the", "de", "la", "von", "van", "der", "da", "di", "del", "du"})


@dataclass(frozen=True)
class Name:
    """A run of capitalised words, or an identifier: the kind of thing that links documents."""

    text: str
    terms: tuple[str, ...]


class Analysis:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def terms(self) -> list[str]:
        return terms(self.text)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.terms)

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(self.terms))

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(term for term in self.vocabulary if re.search(r"\d", term))

    @cached_property
    def sentences(self) -> list["Analysis"]:
        lines = (line for line in self.text.splitlines() if line.strip())
        parts = (part.strip() for line in lines for part in sentencex.segment("en", line))
        return [Analysis(part) for part in parts if part]

    @cached_property
    def names(self) -> list[Name]:
        spans = (self.text[start:end] for start, end in _name_spans(self.text))
        named = {tuple(terms(span)): span for span in spans}
        return [Name(span, key) for key, span in named.items() if key]

    @cached_property
    def certain_names(self) -> list[Name]:
        """The names, except lone words whose capital may be due to opening a sentence."""
        return [
            name
            for name in self.names
            if len(name.terms) > 1 or re.search(rf'[\w,] [("“]?{re.escape(name.text)}', self.text)
        ]

    @cached_property
    def _joined(self) -> str:
        return f" {' '.join(self.terms)} "

    def position(self, phrase: Iterable[str]) -> int | None:
        """The number of terms before the phrase first occurs."""
        at = self._joined.find(f" {' '.join(phrase)} ")
        return None if at < 0 else self._joined.count(" ", 0, at)

    def holds(self, phrase: Iterable[str]) -> bool:
        return f" {' '.join(phrase)} " in self._joined


@lru_cache(maxsize=2048)
def analyse(text: str) -> Analysis:
    return Analysis(text)


class Weights:
    """Terms weighted by rarity, for asking how much of them a text covers."""

    def __init__(self, wanted: Iterable[str], rarity: Mapping[str, float]) -> None:
        self.of = {term: rarity.get(term, 0.5) for term in wanted}
        self.total = sum(self.of.values())

    @property
    def absent(self) -> float:
        """The share that occurs nowhere in the collection."""
        return sum(weight for weight in self.of.values() if weight == 1) / (self.total or 1)

    def share_in(self, vocabulary: frozenset[str]) -> float:
        covered = sum([weight for term, weight in self.of.items() if term in vocabulary])
        return covered / self.total if self.total else 0.0

    def without(self, vocabulary: frozenset[str]) -> "Weights":
        return Weights((term for term in self.of if term not in vocabulary), self.of)


def excerpt(text: str, wanted: Weights, chars: int) -> str:
    """At most about `chars` characters: the opening and the sentences that cover `wanted` best."""
    if len(text) <= chars:
        return text
    sentences = analyse(text).sentences
    coverage = [wanted.share_in(sentence.vocabulary) for sentence in sentences]
    # A sentence often continues the one before it, under a pronoun.
    scores = [own + before / 3 for before, own in pairwise([0.0, *coverage])]
    scores[0] += 0.25
    chosen: list[int] = []
    for at in sorted(range(len(sentences)), key=lambda at: -scores[at]):
        if not chosen or len(sentences[at].text) <= chars:
            chosen.append(at)
            chars -= len(sentences[at].text)
    return " ".join(sentences[at].text for at in sorted(chosen))


def _name_spans(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    reach = -1  # how far the open name, with any particle after it, extends
    for match in words(text):
        word = match[0]
        adjacent = reach >= 0 and text[reach : match.start()] in (" ", ". ", " & ")
        if adjacent and text[reach] == "." and spans[-1][1] - text.rfind(" ", 0, reach) > 3:
            adjacent = False  # a full stop, not an initial
        identifier = bool(re.search(r"[^\W\d]\S*\d|_", word))
        if adjacent and (word[0].isupper() or identifier or (word.isdigit() and len(word) < 3)):
            spans[-1] = (spans[-1][0], match.end())
        elif identifier or (word[0].isupper() and word.lower() not in STOP_WORDS):
            spans.append(match.span())
        elif not (adjacent and word in _NAME_PARTICLES):
            reach = -1
            continue
        reach = match.end()
    return spans
