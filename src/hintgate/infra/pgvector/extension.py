"""Finds the `vector` extension, or creates it."""

import re

from psycopg import errors

from hintgate.infra.pgvector.connections import Connection, connect, limits, send, translate_errors

SETUP_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended('hintgate index setup', 0))"

_OLDEST = (0, 8)  # which brought iterative scans
_STATE = (
    "SELECT installed_version, default_version, (SELECT has_schema_privilege(extnamespace, 'USAGE')"
    " FROM pg_extension WHERE extname = name) FROM pg_available_extensions WHERE name = 'vector'"
)


def unusable(url: str) -> str | None:
    """Why this database cannot hold the index, or None. It creates the extension if it can."""
    with translate_errors(), connect(url) as connection:
        return install(connection)


def install(connection: Connection) -> str | None:
    state = send(connection, limits(), _STATE)
    if not state:
        return "The PostgreSQL server does not have the pgvector extension."
    installed, offered, allowed = state[0]
    version = installed or offered
    if tuple(map(int, re.findall(r"\d+", version))) < _OLDEST:
        return f"The pgvector extension is version {version}, and Hintgate needs 0.8 or later."
    if installed:
        return None if allowed else "This user may not use the schema of the pgvector extension."
    try:
        send(connection, limits(), SETUP_LOCK, "CREATE EXTENSION IF NOT EXISTS vector")
    except (errors.UniqueViolation, errors.DuplicateObject):  # someone else has just created it
        return install(connection)
    except (errors.ProgrammingError, errors.NotSupportedError, errors.RaiseException):
        return "This user may not run `CREATE EXTENSION vector`, and nobody else has."
    return None
