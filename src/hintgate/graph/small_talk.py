"""Tells a greeting or a word of thanks from a question, by the collection's own embedder."""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np

from hintgate.corpus.answers import normalise
from hintgate.corpus.search import Corpus

_LONGEST = 50
_CLOSE = 0.65


def is_small_talk(corpus: Corpus, collection: str, message: str) -> bool:
    talk, asks = _examples()
    if len(message) > _LONGEST:
        return False
    if not any(map(str.isalnum, message)) or normalise(message) in map(normalise, talk):
        return True
    if not corpus.can_embed(collection, message):
        return False
    vector = corpus.vector(collection, message)
    to_talk, to_asks = (np.max(corpus.vectors(collection, some) @ vector) for some in (talk, asks))
    return bool(to_talk >= _CLOSE and to_talk > to_asks)


@cache
def _examples() -> tuple[tuple[str, ...], tuple[str, ...]]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return tuple(listed["talk"]), tuple(listed["asks"])
