"""A database with pgvector, and made-up entries, for the tests of the index that it holds."""

import uuid
from contextlib import closing, contextmanager
from functools import cache

import numpy as np
import psycopg
import pytest

from hintgate.corpus.attributes import Attributes
from hintgate.corpus.documents import Block, Chunk
from hintgate.corpus.index import Entry
from hintgate.infra.pgvector.extension import unusable
from hintgate.infra.pgvector.index import PgVectorIndex
from hintgate.text.digest import digest


@cache
def with_pgvector(server):
    """One for all tests, since attaching an index anew empties it."""
    if cause := unusable(url := server.new_database()):
        pytest.skip(cause)
    return url


@contextmanager
def attached(url, identity=None):
    with closing(PgVectorIndex(url)) as index:
        index.identity = index.attach(identity)
        yield index


def entry(document, text="Text.", keywords=None, width=8, embedder="model", **attributes):
    id_ = uuid.UUID(digest(ascii((document, text))))
    block = Block("paragraph", 0, len(text), text, text)
    piece = Chunk(str(id_), document, "1", "", "", 0, len(text), 1, text, (block,))
    vector = np.random.default_rng(id_.int).standard_normal(width, np.float32)
    vector /= np.linalg.norm(vector)
    return Entry(piece, vector, keywords or {1: 1.0}, Attributes(**attributes), embedder)


def texts(index, document, collection="c"):
    return [piece.text for piece, _ in index.vectors(collection, [document])]


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
