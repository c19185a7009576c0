"""The service's own tables, in SQLite or PostgreSQL, migrated on opening."""

import asyncio
import contextvars
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
    """SQLite gives back the time without its zone, and PostgreSQL in the server's."""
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


def after_commit(session: Session, news: object) -> None:
    """The database's listener gets this, unless the transaction is rolled back."""
    session.info.setdefault("news", []).append(news)


class Database:
    """Writers take turns for a whole transaction, across replicas, so what one has read stays true.

    That spares every feature its own locking. A transaction lasts milliseconds, and never waits
    for a model.
    """

    def __init__(
        self, place: Path | str, listener: Callable[[Any], None] = lambda news: None
    ) -> None:
        """`place` is SQLite's file or PostgreSQL's address."""
        self.place = place
        self.shared = isinstance(place, str)
        self._dialect = PostgreSQL(place) if isinstance(place, str) else SQLite(place)
        self.engine = self._dialect.engine
        self._engines = {x: self.engine.execution_options(mode=x) for x in ("write", "update")}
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
        with self._explained(), Session(engine, expire_on_commit=False) as session, session.begin():
            result = work(session)
        for news in session.info.get("news", ()):
            self._listener(news)
        return result

    async def read(self, work: Callable[[Session], T]) -> T:
        return await self._on(self._readers, work, "read")

    async def write(self, work: Callable[[Session], T]) -> T:
        return await self._on(self._writer, work, "write")

    async def update(self, work: Callable[[Session], T]) -> T:
        """For one statement that is right by itself. On PostgreSQL it does not wait its turn."""
        return await self._on(self._readers if self.shared else self._writer, work, "update")

    @contextmanager
    def lock(self, name: str, wait: bool = True, shared: bool = False) -> Iterator[bool]:
        """Among replicas, not among threads. Gives whether it is held. It ends with its holder."""
        with self._explained(), self._dialect.lock(name, wait, shared) as held:
            yield held

    def forget_deleted(self) -> None:
        with self._explained():
            self._dialect.forget_deleted()

    def close(self) -> None:
        for pool in (self._readers, self._writer):
            pool.shutdown(cancel_futures=True)
        self.engine.dispose()

    async def _on(self, pool: ThreadPoolExecutor, work: Callable[[Session], T], mode: Mode) -> T:
        context = contextvars.copy_context()  # the listener adds to the caller's span
        return await asyncio.wrap_future(pool.submit(context.run, self.transaction, work, mode))

    @contextmanager
    def _explained(self) -> Iterator[None]:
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
        """In one writer's turn, so of replicas that start together one does it, wholly or not."""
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
            said = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(
                f"{self._dialect.name} cannot be opened: {said}.",
                "Check HINTGATE_DATABASE_URL, and that its user may create tables."
                if self.shared
                else "Run `hintgate restore`, or set HINTGATE_HOME to another folder.",
            ) from None
