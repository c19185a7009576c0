"""Joins the lines into which text was wrapped."""

import re
from collections.abc import Iterable

from hintgate.corpus.readers.pdf.lines import is_unspaced

_WORD = re.compile(r"\w+(?:-\w+)*")
_HALVES = re.compile(r"^[a-zа-я]\w*|\b\w+-$", re.MULTILINE)


class Unwrapper:
    """The document's own words are the only dictionary there is for a word broken in two."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._words = {
            word for text in texts for word in _WORD.findall(_HALVES.sub("", text).lower())
        }

    def unwrap(self, text: str) -> str:
        first, *others = filter(None, text.split("\n"))
        lines = [first]
        for line in others:
            lines[-1:] = self._ending(lines[-1], line), line
        return "".join(lines)

    def _ending(self, before: str, after: str) -> str:
        if is_unspaced(before[-1]) or is_unspaced(after[0]):
            return before
        left, right = re.search(r"\b(\w+)-$", before), re.match(r"\w+", after)
        if not left or not right:
            return f"{before} "
        head, tail = left[1].lower(), right[0].lower()
        both_words = len(head) > 3 and {head, tail} <= self._words
        one_word = head + tail in self._words or not (both_words or f"{head}-{tail}" in self._words)
        return before[:-1] if left[1].isalpha() and right[0][0].islower() and one_word else before
