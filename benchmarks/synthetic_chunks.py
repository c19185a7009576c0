"""Any number of index entries: a set's real chunks, and then synthetic ones made from them.

A synthetic chunk takes half of one real chunk's terms and a quarter of two others', so every word
stays as common as it was, and three made-up words, so the vocabulary grows. Its vector lies between
those three chunks', with noise, so the vectors are clustered.
"""

import uuid
import zlib
from dataclasses import replace
from itertools import compress

import numpy as np

from hintgate.corpus.attributes import Attributes, Scope
from hintgate.corpus.index import Entry
from hintgate.corpus.search import chunk_keywords

BATCH, PARTS = 2000, 100
SHARES, PULLS, NOISE, MADE_UP = (0.5, 0.25, 0.25), (3, 2, 1), 2, 5_000_000
IN_PART = [Attributes(metadata={"part": [str(part)]}) for part in range(PARTS)]


def part_of(document_id):
    return zlib.crc32(document_id.encode()) % PARTS


def only_part(part):
    """A filter that keeps 1% of the documents."""
    return Scope(filter={"part": [str(part)]})


def real_entries(stored, embedder):
    return [
        Entry(piece, vector, chunk_keywords(piece), IN_PART[part_of(piece.document_id)], embedder)
        for piece, vector in stored
    ]


def batch(real, start, size):
    """The entries from `start`, which are the same whenever they are made."""
    rng, end = np.random.default_rng(start), min(start + BATCH, size)
    made = (_synthetic(real, number, rng) for number in range(max(start, len(real)), end))
    return [*real[start:end], *made]


def _synthetic(real, number, rng):
    sources = [real[at] for at in rng.integers(len(real), size=len(SHARES))]
    made_up = rng.integers(MADE_UP, size=3)
    keywords = {zlib.crc32(b"made up %d" % word): 1.0 for word in made_up}
    for share, source in zip(SHARES, sources, strict=True):
        kept = rng.random(len(source.keywords)) < share
        keywords.update(compress(source.keywords.items(), kept.tolist()))
    vector = sum(pull * source.vector for pull, source in zip(PULLS, sources, strict=True))
    vector += rng.standard_normal(len(vector), np.float32) * (NOISE / len(vector) ** 0.5)
    name, first = f"synthetic {number}", sources[0]
    piece = replace(first.chunk, id=str(uuid.UUID(bytes=rng.bytes(16))), document_id=name)
    vector /= np.linalg.norm(vector)
    return Entry(piece, vector, keywords, IN_PART[part_of(name)], first.embedder)
