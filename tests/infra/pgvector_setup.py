"""A database with pgvector, for the tests of the index that it holds."""

from functools import cache

import pytest

from hintgate.infra.pgvector.extension import unusable


@cache
def with_pgvector(server):
    """One for all tests, since attaching an index anew empties it."""
    if cause := unusable(url := server.new_database()):
        pytest.skip(cause)
    return url
