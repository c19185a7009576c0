"""The hint cache, in a file of its own that may be deleted at any time."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from hintgate.errors import Unavailable

log = logging.getLogger(__name__)

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS hints (key TEXT PRIMARY KEY, value TEXT, expire_at REAL);
    CREATE INDEX IF NOT EXISTS by_age ON hints (expire_at);
"""


class SqliteHints:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._path = path
        self._clock = clock

    async def get(self, key: str) -> str | None:
        query = "SELECT value FROM hints WHERE key = ? AND expire_at > ?"
        return await asyncio.to_thread(self._run, (query, key, self._clock()))

    async def put(self, key: str, value: str, seconds: float) -> None:
        await asyncio.to_thread(
            self._run,
            ("DELETE FROM hints WHERE expire_at <= ?", self._clock()),
            ("REPLACE INTO hints VALUES (?, ?, ?)", key, value, self._clock() + seconds),
        )

    async def clear(self) -> None:
        try:
            self._path.unlink(missing_ok=True)  # no connection outlasts its statements
        except OSError as error:
            raise Unavailable(f"{self._path} cannot be deleted.", "Delete it by hand.") from error

    def _run(self, *statements: tuple[str, *tuple[object, ...]]) -> str | None:
        try:
            with closing(sqlite3.connect(self._path, timeout=2)) as connection, connection:
                connection.execute("PRAGMA synchronous=OFF")
                connection.executescript(_SCHEMA)
                rows = [connection.execute(sql, values).fetchone() for sql, *values in statements]
                return str(rows[-1][0]) if rows[-1] else None
        except sqlite3.Error as error:
            log.warning("The hint cache %s failed: %s", self._path, error)
            if not isinstance(error, sqlite3.OperationalError):  # damaged, not merely busy
                self._path.unlink(missing_ok=True)
            return None
