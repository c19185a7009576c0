"""The service's own tables, in SQLite or PostgreSQL, migrated on opening."""

import asyncio
import contextvars
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar
from weakref import WeakValueDictionary

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from pydantic import AfterValidator
from sqlalchemy import JSON, BigInteger, DateTime, Integer, Text, exc
from sqlalchemy.orm import DeclarativeBase, Session

from hintgate.app.db import postgresql
from hintgate.app.db.dialects import Mode, Transaction
from hintgate.app.db.locks import RowLock
from hintgate.app.db.postgresql import PostgreSQL
from hintgate.app.db.sqlite import SQLite
from hintgate.errors import InvalidInput, Unavailable

T = TypeVar("T")

_ATTEMPTS = 6
_WRITERS_OF_A_GROUP = 4


def as_utc(at: datetime) -> datetime:
    """The time in UTC. SQLite returns it without a zone, and PostgreSQL in the server's."""
    try:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("it is out of range") from None


UtcDatetime = Annotated[datetime, AfterValidator(as_utc)]


class Base(DeclarativeBase):
    row_lock: ClassVar[RowLock] = "exclusive"
    """How a writer locks the rows that it loads."""

    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text(),
        int: BigInteger().with_variant(Integer(), "sqlite"),  # SQLite counts up only an INTEGER
        datetime: DateTime(timezone=True),
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(),
    }


def now() -> datetime:
    return datetime.now(UTC)


def after_commit(session: Session, event: object) -> None:
    """Pass the event to the database's listener, unless the transaction is rolled back."""
    session.info.setdefault("events", []).append(event)


class Database:
    """Runs short transactions, none of which waits for a model. `locks` says what they lock.

    On PostgreSQL a transaction that loses a race is rolled back and run again, so its function
    must change nothing but the session.
    """

    def __init__(self, place: Path | str, listener: Callable[[Any], None] = lambda _: None) -> None:
        """`place` is SQLite's file or PostgreSQL's address."""
        self.place = place
        self.shared = isinstance(place, str)
        self._dialect = PostgreSQL(place) if isinstance(place, str) else SQLite(place)
        self.engine = self._dialect.engine
        self._listener = listener
        # Apart from the default pool, where a model at work would hold them up.
        self._readers = ThreadPoolExecutor(4, "database-read")
        self._writers = ThreadPoolExecutor(self._dialect.writers, "database-write")
        # Leases are renewed by updates, which must not wait behind slow reads or blocked writes.
        self._updaters = ThreadPoolExecutor(2, "database-update") if self.shared else self._writers
        self._turns = WeakValueDictionary[str, asyncio.Semaphore]()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def transaction(
        self,
        work: Callable[[Session], T],
        mode: Mode = "write",
        collection: str | None = None,
        alone: bool = False,
    ) -> T:
        """Do what `read`, `peek`, `write` or `update` does, in this thread."""
        with self._sql_errors():
            result, events = self._commit(work, Transaction(mode, collection, alone))
        for event in events:
            self._listener(event)
        return result

    async def read(self, work: Callable[[Session], T]) -> T:
        """Read from one snapshot."""
        return await self._run_in(self._readers, work, "read")

    async def peek(self, work: Callable[[Session], T]) -> T:
        """Read with one statement, in one round trip. Its values are limited as in `update`."""
        return await self._run_in(self._readers, work, "peek")

    async def write(
        self, work: Callable[[Session], T], collection: str | None = None, alone: bool = False
    ) -> T:
        """Write, after taking the collection's lock: with other writers, or else `alone`."""
        async with self.turn(collection, postgresql.LOCK_SECONDS):
            return await self._run_in(self._writers, work, "write", collection, alone)

    async def update(self, work: Callable[[Session], T]) -> T:
        """Run statements that are each atomic by themselves, and harmless if they are repeated.

        On PostgreSQL each takes one round trip, and holds no lock once it has run, even if this
        process freezes. If one fails its values reach the server's log, so they may be names and
        ids, but no question, document text or secret.
        """
        return await self._run_in(self._updaters, work, "update")

    @asynccontextmanager
    async def turn(self, group: str | None, seconds: float | None = None) -> AsyncIterator[None]:
        """Keep writers who may all wait for one lock from taking every thread or connection."""
        if group is None or not self.shared:
            yield
            return
        turns = self._turns.setdefault(group, asyncio.Semaphore(_WRITERS_OF_A_GROUP))
        try:
            async with asyncio.timeout(seconds):
                await turns.acquire()
        except TimeoutError:
            raise postgresql.locked() from None
        try:
            yield
        finally:
            turns.release()

    def end_stalled(self) -> None:
        """Free the rows of replicas that froze in a statement, which workers would skip."""
        self._dialect.end_stalled()

    def purge_deleted(self) -> None:
        with self._sql_errors():
            self._dialect.purge_deleted()

    def close(self) -> None:
        for pool in (self._readers, self._writers, self._updaters):
            pool.shutdown(cancel_futures=True)
        self.engine.dispose()

    async def _run_in(self, pool: Executor, work: Callable[[Session], T], *how: Any) -> T:
        context = contextvars.copy_context()  # the listener adds to the caller's span
        return await asyncio.wrap_future(pool.submit(context.run, self.transaction, work, *how))

    def _commit(self, work: Callable[[Session], T], how: Transaction) -> tuple[T, list[object]]:
        while True:
            committing = False
            try:
                with self._dialect.session(how) as session, session.begin():
                    self._dialect.begin(session, how)
                    result = work(session)
                    session.flush()
                    committing = how.mode not in ("read", "peek")
                return result, session.info.get("events", [])
            except exc.SQLAlchemyError as error:
                how = replace(how, attempt=how.attempt + 1)
                if how.attempt == _ATTEMPTS or not self._dialect.may_repeat(error, committing):
                    raise

    @contextmanager
    def _sql_errors(self) -> Iterator[None]:
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
            raise self._dialect.failure(error.orig) from error
        except exc.TimeoutError as error:
            raise self._dialect.failure(error) from error
        except (exc.DataError, UnicodeEncodeError, OverflowError) as error:
            raise InvalidInput(
                "A value holds a NUL or a broken character, or is out of range.", "Correct it."
            ) from error

    def _migrate(self) -> None:
        """Of replicas that start together, one does it all. With nothing to do, none waits."""
        config = Config()
        config.set_main_option("script_location", "hintgate.app.db:migrations")
        newest = ScriptDirectory.from_config(config).get_current_head()

        def revision(session: Session) -> str | None:
            return MigrationContext.configure(session.connection()).get_current_revision()

        def upgrade(session: Session) -> None:
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")

        try:
            if self._commit(revision, Transaction("read"))[0] != newest:
                self._commit(upgrade, Transaction("migrate"))
        except CommandError:
            raise Unavailable(
                f"{self._dialect.name} was written by a newer Hintgate.",
                "Upgrade Hintgate to open it. Nothing was changed.",
            ) from None
        except (exc.DatabaseError, sqlite3.DatabaseError) as error:
            detail = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(
                f"{self._dialect.name} cannot be opened: {detail}.",
                "Check HINTGATE_DATABASE_URL, and that its user may create tables."
                if self.shared
                else "Run `hintgate restore`, or set HINTGATE_HOME to another folder.",
            ) from None
