"""Transactions on SQLite. One process holds the home, and its writers take turns."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.orm import Session

from hintgate.app.db.dialects import ENGINE_OPTIONS, Transaction
from hintgate.errors import StorageFailure


class SQLite:
    writers = 1

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        url = URL.create("sqlite", database=str(path))
        self.engine = create_engine(url, connect_args={"timeout": 60}, **ENGINE_OPTIONS)
        self._for_writing = self.engine.execution_options(writes=True)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)

    def session(self, transaction: Transaction) -> Session:
        engine = self.engine if transaction.mode in ("read", "peek") else self._for_writing
        return Session(engine, expire_on_commit=False)

    def begin(self, session: Session, transaction: Transaction) -> None:
        """Does nothing: the first statement begins it."""

    def may_repeat(self, error: Exception, committing: bool) -> bool:
        return False

    def failure(self, error: BaseException | None) -> StorageFailure:
        return StorageFailure(
            f"The database failed: {error}.",
            "Check the space on HINTGATE_HOME's disk, then try again.",
        )

    def end_stalled(self) -> bool:
        return False

    def purge_deleted(self) -> None:
        with self.engine.connect() as connection:
            truncate_wal(connection.connection.driver_connection)


def truncate_wal(connection: Any) -> None:
    """Truncate the write-ahead log, which keeps old pages until then."""
    if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise StorageFailure("The database is too busy to drop its old pages.", "Try again.")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own BEGIN comes too late, and not for DDL
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
