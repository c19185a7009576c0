"""The service's own tables, in SQLite or PostgreSQL, migrated on opening."""

import asyncio
import contextvars
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic import AfterValidator
from sqlalchemy import JSON, BigInteger, DateTime, Integer, Text, exc
from sqlalchemy.orm import DeclarativeBase, Session

from hintgate.app.db.dialects import PostgreSQL, SQLite
from hintgate.errors import InvalidInput, Unavailable

T = TypeVar("T")
Mode = Literal["read", "write", "update"]


def as_utc(at: datetime) -> datetime:
    """The time in UTC. SQLite returns it without a zone, and PostgreSQL in the server's."""
    try:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("it is out of range") from None


UtcDatetime = Annotated[datetime, AfterValidator(as_utc)]


class Base(DeclarativeBase):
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
    """Writers take turns for a whole transaction, across replicas, so what one has read stays true.

    That spares every feature its own locking. A transaction lasts milliseconds, and never waits
    for a model.
    """

    def __init__(self, place: Path | str, listener: Callable[[Any], None] = lambda _: None) -> None:
        """`place` is SQLite's file or PostgreSQL's address."""
        self.place = place
        self.shared = isinstance(place, str)
        self._dialect = PostgreSQL(place) if isinstance(place, str) else SQLite(place)
        self.engine = self._dialect.engine
        modes = ("write", "update")
        self._engines = {mode: self.engine.execution_options(mode=mode) for mode in modes}
        self._listener = listener
        # Apart from the default pool, where a model at work would hold them up.
        self._readers = ThreadPoolExecutor(4, "database-read")
        self._writer = ThreadPoolExecutor(1, "database-write")
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def transaction(self, work: Callable[[Session], T], mode: Mode = "write") -> T:
        engine = self._engines.get(mode, self.engine)
        session = Session(engine, expire_on_commit=False)
        with self._sql_errors(), session, session.begin():
            result = work(session)
        for event in session.info.get("events", ()):
            self._listener(event)
        return result

    async def read(self, work: Callable[[Session], T]) -> T:
        return await self._run_in(self._readers, work, "read")

    async def write(self, work: Callable[[Session], T]) -> T:
        return await self._run_in(self._writer, work, "write")

    async def update(self, work: Callable[[Session], T]) -> T:
        """Run one statement that is atomic by itself. On PostgreSQL it takes no write lock."""
        return await self._run_in(self._readers if self.shared else self._writer, work, "update")

    @contextmanager
    def lock(self, name: str, wait: bool = True, shared: bool = False) -> Iterator[bool]:
        """Lock among replicas, not threads. Yields whether it is held. It dies with its holder."""
        with self._sql_errors(), self._dialect.lock(name, wait, shared) as held:
            yield held

    def purge_deleted(self) -> None:
        with self._sql_errors():
            self._dialect.purge_deleted()

    def close(self) -> None:
        for pool in (self._readers, self._writer):
            pool.shutdown(cancel_futures=True)
        self.engine.dispose()

    async def _run_in(self, pool: Executor, work: Callable[[Session], T], mode: Mode) -> T:
        context = contextvars.copy_context()  # the listener adds to the caller's span
        return await asyncio.wrap_future(pool.submit(context.run, self.transaction, work, mode))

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
        """Upgrade under the write lock: of replicas that start together, one does it all."""
        config = Config()
        config.set_main_option("script_location", "hintgate.app.db:migrations")
        try:
            with self._engines["write"].begin() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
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
