"""Keeps all the processes that use a PostgreSQL database on one index.

The documents' flags describe a single index, so a process with another would corrupt them. Each
process holds a lease in the `facts` table, and the index can change only when none is left.
"""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from sqlalchemy import delete, exc, func, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import Database, now
from hintgate.app.db.dialects import Transaction
from hintgate.app.db.postgresql import PostgreSQL
from hintgate.app.db.tables import FactRow
from hintgate.errors import Conflict, StorageFailure, Unavailable

log = logging.getLogger(__name__)

INDEX_FACT = "index"
USE_FACTS = FactRow.name.startswith("index use")

_TERM = "index use"  # who shares the index now, and a word that is new whenever that changes
_LEASE = "index use by "
_LONGEST_PAUSE = 5  # between renewals, which is how long a newcomer waits to be refused


def index_named_by(url: str) -> str | None:
    """The identity of the database's index. It migrates nothing, as an older server may be up."""
    dialect = PostgreSQL(url)
    try:
        with dialect.session(Transaction("update")) as session:
            if session.scalar(select(func.to_regclass(FactRow.__tablename__))) is None:
                return None
            return session.scalar(select(FactRow.value).filter_by(name=INDEX_FACT))
    except exc.DatabaseError as error:
        detail = str(error.orig).partition("\n")[0]
        raise Unavailable(
            f"{dialect.name} cannot be opened: {detail}.", "Check HINTGATE_DATABASE_URL."
        ) from None
    finally:
        dialect.engine.dispose()


def _end_process() -> None:
    log.critical("The database has gone to another index while this process was away. It ends.")
    os._exit(1)  # finishing its work would mark documents as indexed in the wrong index


@contextmanager
def using_index(
    database: Database, users: str, seconds: float, on_loss: Callable[[], None] = _end_process
) -> Iterator[None]:
    """Hold a lease along with whoever gives the same `users`: an index's kind, or a home."""
    lease = _Lease(database, users, seconds)
    lease.take()
    leaving = threading.Event()

    def keep() -> None:  # in a thread, since a model at work can hold up the event loop
        while not leaving.wait(min(seconds / 3, _LONGEST_PAUSE)):
            with suppress(StorageFailure):
                if not lease.renew():
                    on_loss()
                    break

    (keeper := threading.Thread(target=keep, name="index-use", daemon=True)).start()
    try:
        yield
    finally:
        leaving.set()
        keeper.join()
        with suppress(StorageFailure):
            lease.give_up()


class _Lease:
    def __init__(self, database: Database, users: str, seconds: float) -> None:
        self._database = database
        self._users = users
        self._period = timedelta(seconds=seconds)
        self._name = _LEASE + uuid.uuid4().hex
        self._term: str | None = None

    def take(self) -> None:
        """Wait for the leases of another index to lapse. One that is renewed has a live holder."""
        first: dict[str, str] = {}
        while isinstance(outcome := self._database.transaction(self._try), dict):
            first = first or outcome
            if outcome.items() - first.items():
                raise Conflict(
                    "Another process is using this database, and the two would not share an index.",
                    "Stop it. To run several, give all the same HINTGATE_QDRANT_URL or none, and "
                    "first move an embedded index to pgvector with `hintgate migrate`.",
                )
            if outcome is first:
                log.warning("A process with another index has this database. Waiting for it.")
            time.sleep(0.25)
        self._term = outcome

    def renew(self) -> bool:
        """False if the lease has lapsed, and another index was used meanwhile."""
        extend = update(FactRow).filter_by(name=self._name).values(value=self._until())
        extend = extend.returning(FactRow.name)
        if self._database.transaction(lambda session: session.scalar(extend), "update"):
            return True
        return self._database.transaction(self._resume)

    def give_up(self) -> None:
        own = delete(FactRow).filter_by(name=self._name)
        self._database.transaction(lambda session: session.execute(own), "update")

    def _try(self, session: Session) -> str | dict[str, str]:
        """Return the term in which the lease was taken, or else the leases that are in its way."""
        locks.hold(session, _TERM)
        facts = {row.name: row for row in session.scalars(select(FactRow).where(USE_FACTS))}
        term, live = facts.pop(_TERM, None), {}
        for row in facts.values():
            if datetime.fromisoformat(row.value) < now():
                session.delete(row)
            else:
                live[row.name] = row.value
        if term is None or term.value.rpartition(" ")[0] != self._users:
            if live:
                return live
            term = session.merge(FactRow(name=_TERM, value=f"{self._users} {uuid.uuid4().hex}"))
        session.add(FactRow(name=self._name, value=self._until()))
        return term.value

    def _resume(self, session: Session) -> bool:
        locks.hold(session, _TERM)
        if session.scalar(select(FactRow.value).filter_by(name=_TERM)) != self._term:
            return False
        session.merge(FactRow(name=self._name, value=self._until()))
        return True

    def _until(self) -> str:
        return (now() + self._period).isoformat()
