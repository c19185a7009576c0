"""Reads a file as the indexer does, and returns what a citation of each block would show."""

import io

from hintgate.corpus.chunking import chunk
from hintgate.corpus.readers.files import read


def cited(name, content):
    (document,) = read(name, content.encode() if isinstance(content, str) else content).documents
    blocks = [(piece, block) for piece in chunk(document) for block in piece.blocks]
    assert all(block.quote in document.text for _, block in blocks)
    return [(piece.location_of(block), block.plain) for piece, block in blocks]


def texts(name, content):
    return [text for _, text in cited(name, content)]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()
