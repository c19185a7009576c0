"""All that differs between SQLite and PostgreSQL."""

import json
import logging
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, NullPool, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from hintgate.errors import StorageFailure

log = logging.getLogger(__name__)

CONNECT_ARGS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}

_ENGINE: dict[str, Any] = {
    "json_serializer": partial(json.dumps, ensure_ascii=False),
    "hide_parameters": True,
}
_STALLED_SECONDS = 60


class SQLite:
    """One process holds the home, so no lock has to reach beyond it."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        url = URL.create("sqlite", database=str(path))
        self.engine = create_engine(url, connect_args={"timeout": 60}, **_ENGINE)
        event.listen(self.engine, "connect", self._configure)
        event.listen(self.engine, "begin", self._begin)

    def failure(self, error: BaseException | None) -> StorageFailure:
        return StorageFailure(
            f"The database failed: {error}.",
            "Check the space on HINTGATE_HOME's disk, then try again.",
        )

    def lock(self, name: str, wait: bool, shared: bool) -> AbstractContextManager[bool]:
        return nullcontext(True)

    def purge_deleted(self) -> None:
        with self.engine.connect() as connection:
            truncate_wal(connection.connection.driver_connection)

    @staticmethod
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver's own BEGIN comes too late, and not for DDL
        pragmas = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    @staticmethod
    def _begin(connection: Connection) -> None:
        reads = connection.get_execution_options().get("mode", "read") == "read"
        connection.exec_driver_sql("BEGIN" if reads else "BEGIN IMMEDIATE")


class PostgreSQL:
    def __init__(self, url: str) -> None:
        address = make_url(url).set(drivername="postgresql+psycopg")
        self.name = f"The database {address.database}"
        self.engine = create_engine(
            address, connect_args=CONNECT_ARGS, pool_pre_ping=True, max_overflow=3, **_ENGINE
        )
        self._for_locks = create_engine(
            address, connect_args=CONNECT_ARGS, poolclass=NullPool, isolation_level="AUTOCOMMIT"
        )
        event.listen(self.engine, "begin", self._begin)

    def failure(self, error: BaseException | None) -> StorageFailure:
        """An error that anyone may read. The server's address and message go only to the log."""
        log.warning("PostgreSQL failed: %s", str(error).partition("\n")[0])
        return StorageFailure(
            "PostgreSQL cannot be reached, or refused the request.",
            "Try again shortly. If it persists, check HINTGATE_DATABASE_URL and the service's log.",
        )

    @contextmanager
    def lock(self, name: str, wait: bool, shared: bool) -> Iterator[bool]:
        """Poll for an advisory lock: waiting in a statement stalls CREATE INDEX CONCURRENTLY."""
        attempt = func.pg_try_advisory_lock_shared if shared else func.pg_try_advisory_lock
        with self._for_locks.connect() as connection:
            while not (held := connection.scalar(select(attempt(_lock_id(name))))) and wait:
                time.sleep(0.05)
            try:
                yield bool(held)
            finally:
                with suppress(DBAPIError):  # closing does it too, but only a moment later
                    connection.scalar(select(func.pg_advisory_unlock_all()))

    def purge_deleted(self) -> None:
        """Does nothing: PostgreSQL's vacuum drops the deleted rows."""

    @staticmethod
    def _begin(connection: Connection) -> None:
        mode = connection.get_execution_options().get("mode", "read")
        if mode == "read":
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        elif mode == "write":
            # With the timeout, a frozen replica cannot keep the others waiting for ever.
            connection.exec_driver_sql(
                f"SELECT set_config('idle_in_transaction_session_timeout', '{_STALLED_SECONDS}s', "
                f"true), pg_advisory_xact_lock({_lock_id('write')})"
            )


def upsert(session: Session, table: Any) -> Any:
    """An INSERT that can say what to do on a conflict."""
    return (sqlite if session.get_bind().dialect.name == "sqlite" else postgresql).insert(table)


def truncate_wal(connection: Any) -> None:
    """Truncate SQLite's write-ahead log, which keeps old pages until then."""
    if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise StorageFailure("The database is too busy to drop its old pages.", "Try again.")


def _lock_id(lock: str) -> int:
    return zlib.crc32(f"hintgate {lock}".encode()) >> 1
