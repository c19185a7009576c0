"""Tells a greeting or a word of thanks from a question, by the collection's own embedder."""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np

from hintgate.corpus.attributes import Scope
from hintgate.corpus.search import Corpus
from hintgate.text.answers import normalise

_LONGEST = 50
_CLOSE = 0.5
_PASSAGES = 5


def is_small_talk(corpus: Corpus, collection: str, message: str, scope: Scope) -> bool:
    """Whether it is like an example of small talk, less like a question, and unlike any passage."""
    talk, _ = examples = _examples()
    if len(message) > _LONGEST:
        return False
    if not any(map(str.isalnum, message)) or normalise(message) in map(normalise, talk):
        return True
    if not corpus.can_embed(collection, message):
        return False
    vector = corpus.vector(collection, message)
    to_talk, to_asks = (np.max(corpus.vectors(collection, texts) @ vector) for texts in examples)
    if to_talk < max(_CLOSE, to_asks):
        return False
    hits = corpus.search(collection, message, _PASSAGES, scope)
    return all((hit.dense or 0) < _CLOSE for hit in hits)


@cache
def _examples() -> tuple[tuple[str, ...], tuple[str, ...]]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return tuple(listed["talk"]), tuple(listed["asks"])
