"""Finds labelled evidence in a text, whatever the markup, case and spacing of either."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from hintgate.corpus.readers.markdown import without_markup
from hintgate.text.terms import UNSPACED

COUNTED_WORDS = 250
"""How much of an answer, quote or lead counts. A whole page has the evidence but helps nobody."""

# A number is one token, since between digits punctuation matters: 1.5 is not 15.
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")
_COUNTED = re.compile(rf"\s*(?:\S+\s*){{0,{COUNTED_WORDS}}}")


def holds(text: str, wanted: str) -> bool:
    """Whether the text has these words in this order, as either is written or as it renders."""
    return any(words in form for words in _normal_forms(wanted) for form in _normal_forms(text))


def hold_all(texts: Iterable[str], evidence: Iterable[str]) -> bool:
    """Whether each piece of the evidence is in one of the texts."""
    listed = list(texts)
    return all(any(holds(text, piece) for text in listed) for piece in evidence)


def counted(text: str) -> str:
    """Returns the part of a text that a user can be expected to read."""
    match = _COUNTED.match(text)
    return match[0] if match else text


@lru_cache(maxsize=4096)
def _normal_forms(text: str) -> frozenset[str]:
    forms = (unicodedata.normalize("NFKC", form) for form in (text, without_markup(text)))
    tokenised = (_TOKEN.findall(form.casefold()) for form in forms)
    return frozenset(f" {' '.join(tokens).replace(',', '')} " for tokens in tokenised if tokens)
