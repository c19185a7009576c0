"""Cuts text into the pieces that a page marks, or lets a reviewer pick by keyboard."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

import sentencex

from hintgate.app.documents.quotes import locate
from hintgate.reward.scorer import Claim

_WORD = re.compile(r"[^\W_]+|\S")
_ALIGNED_EXACTLY = 1500  # words; beyond that the commonest are skipped, to save time


@dataclass(frozen=True)
class Piece:
    text: str
    note: int | None = None  # the number of the weak sentence that it is, or bears on


def weak(sentences: Sequence[Claim]) -> list[Claim]:
    claims = (claim for claim in sentences if claim.verdict != "supported")
    return sorted(claims, key=lambda claim: claim.start)


def draft(answer: str, shown: Sequence[str], sentences: Sequence[Claim]) -> list[list[Piece]]:
    """The pieces of each text that is shown of the answer once its Markdown is rendered.

    A sentence's offsets are in the answer's source, so the words of the two are aligned.
    """
    if not (claims := weak(sentences)):
        return [[Piece(text)] for text in shown]
    source_words = list(_WORD.finditer(answer))
    shown_words = [(at, word) for at, text in enumerate(shown) for word in _WORD.finditer(text)]
    words = [word[0] for word in source_words], [word[0] for _, word in shown_words]
    matcher = SequenceMatcher(None, *words, autojunk=len(source_words) > _ALIGNED_EXACTLY)
    spans: list[dict[int, tuple[int, int]]] = [{} for _ in shown]
    for source_start, shown_start, size in matcher.get_matching_blocks():
        for step in range(size):
            offset = source_words[source_start + step].start()
            at, word = shown_words[shown_start + step]
            notes = (n for n, claim in enumerate(claims, 1) if claim.start <= offset < claim.end)
            if note := next(notes, None):
                spans[at][note] = spans[at].get(note, word.span())[0], word.end()
    return [list(_cut(text, marked)) for text, marked in zip(shown, spans, strict=True)]


def _cut(text: str, spans: dict[int, tuple[int, int]]) -> Iterator[Piece]:
    at = 0
    for note, (start, end) in spans.items():
        yield Piece(text[at:start])
        yield Piece(text[start:end], note)
        at = end
    yield Piece(text[at:])


def source(text: str, sentences: Sequence[Claim] = ()) -> Iterator[Piece]:
    """Yields a source's sentences. Together the pieces are the whole text."""
    claims = weak(sentences)
    matches = [locate(claim.source.text, text) if claim.source else None for claim in claims]
    located = {note: match.span() for note, match in enumerate(matches, 1) if match}
    starts = {
        line.start() + sentence["start_index"]
        for line in re.finditer(r"[^\n]*\S[^\n]*", text)
        for sentence in sentencex.get_sentence_boundaries("en", line[0])
    }
    for start, end in pairwise(sorted({0, *starts, len(text)})):
        notes = (n for n, (left, right) in located.items() if left < end and start < right)
        yield Piece(text[start:end], next(notes, None))
