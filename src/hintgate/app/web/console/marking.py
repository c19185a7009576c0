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
_ALIGNED_EXACTLY = 1500  # words; beyond that the commonest are passed over, to save time


@dataclass(frozen=True)
class Piece:
    text: str
    note: int | None = None
    """The number of the weak sentence that it is, or bears on."""


def weak(sentences: Sequence[Claim]) -> list[Claim]:
    return sorted((x for x in sentences if x.verdict != "supported"), key=lambda x: x.start)


def draft(answer: str, shown: Sequence[str], sentences: Sequence[Claim]) -> list[list[Piece]]:
    """The pieces of each text that is shown of the answer once its Markdown is rendered.

    A sentence's offsets are in the answer's source, so the words of the two are aligned.
    """
    if not (claims := weak(sentences)):
        return [[Piece(text)] for text in shown]
    written = list(_WORD.finditer(answer))
    seen = [(at, word) for at, text in enumerate(shown) for word in _WORD.finditer(text)]
    words = [word[0] for word in written], [word[0] for _, word in seen]
    matcher = SequenceMatcher(None, *words, autojunk=len(written) > _ALIGNED_EXACTLY)
    spans: list[dict[int, tuple[int, int]]] = [{} for _ in shown]
    for in_written, in_seen, size in matcher.get_matching_blocks():
        for step in range(size):
            offset, (at, word) = written[in_written + step].start(), seen[in_seen + step]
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
    """Sentence by sentence. Together the pieces are the whole text."""
    found = [locate(x.source.text, text) if x.source else None for x in weak(sentences)]
    starts = {
        line.start() + sentence["start_index"]
        for line in re.finditer(r"[^\n]*\S[^\n]*", text)
        for sentence in sentencex.get_sentence_boundaries("en", line[0])
    }
    for start, end in pairwise(sorted({0, *starts, len(text)})):
        notes = (n for n, x in enumerate(found, 1) if x and x.start() < end and start < x.end())
        yield Piece(text[start:end], next(notes, None))
