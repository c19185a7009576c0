"""Round trips to PostgreSQL. Nothing outlives a transaction, so a pooler may stand in between."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg import errors
from psycopg.adapt import Dumper
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Format
from psycopg_pool import ConnectionPool, PoolTimeout

from hintgate.errors import StorageFailure

T = TypeVar("T")
Connection = psycopg.Connection[Any]
Row = tuple[Any, ...]

log = logging.getLogger(__name__)

READERS, WRITERS = 6, 3
"""Connections at most. Each kind has its own, so that no search waits behind writers."""
IDLE_SECONDS = (1, 5, 25)
"""How long a writer that holds locks may stay silent, by attempt."""

_WAIT_SECONDS = 10  # for a lock, or for a connection
_CONNECT_SECONDS = 0.25  # after which a refused connection is not waited for
_SETTINGS = {
    "lock_timeout": f"{_WAIT_SECONDS}s",
    "statement_timeout": "60s",
    "idle_in_transaction_session_timeout": f"{IDLE_SECONDS[-1]}s",
    # Each statement is written for one plan, which must not depend on fresh statistics.
    "enable_seqscan": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "work_mem": "32MB",
}
# From PostgreSQL 17. The limit on idling does not count while rows are on their way.
_WHOLE_TRANSACTION = (
    "SELECT set_config('transaction_timeout', '1h', true)"
    " WHERE current_setting('transaction_timeout', true) IS NOT NULL"
)


class Packed(bytes):
    """A value in the binary form of whichever type the statement casts it to."""


class _PackedDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Packed) -> bytes:
        return obj


def connect(url: str, settings: Mapping[str, object] = {}) -> Connection:
    """A connection of its own, with the settings unless a pooler in between refuses them."""
    if settings:
        given = conninfo_to_dict(_address(url)).get("options") or os.environ.get("PGOPTIONS", "")
        more = "".join(f" -c {name}={value}" for name, value in settings.items())
        with suppress(psycopg.OperationalError):
            return psycopg.connect(_address(url), options=f"{given}{more}".strip(), **_options())
    return psycopg.connect(_address(url), **_options())


def limits(more: Mapping[str, object] = {}) -> str:
    """The statement that sets the time limits, and `more`, until the transaction ends."""
    settings = {**_SETTINGS, **more}.items()
    return "SELECT " + ", ".join(f"set_config('{key}', '{to}', true)" for key, to in settings)


def begin(connection: Connection) -> None:
    connection.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {limits()}; {_WHOLE_TRANSACTION}")


def send(connection: Connection, *statements: str) -> list[Row]:
    """The last statement's rows. They go as one message, which a freeze cannot cut in two."""
    cursor = connection.execute("; ".join(statements))
    while cursor.nextset():
        pass
    return cursor.fetchall() if cursor.description else []


def failure(error: psycopg.Error) -> StorageFailure:
    """An error that anyone may read. The server's address and message go only to the log."""
    log.warning("PostgreSQL failed: %s", str(error).partition("\n")[0])
    if isinstance(error, errors.LockNotAvailable):
        return StorageFailure(
            "Something else has kept the index locked.",
            "Try again shortly. If it persists, look for a long transaction in PostgreSQL.",
        )
    return StorageFailure(
        "PostgreSQL cannot be reached, or refused the request.",
        "Try again shortly. If it persists, check HINTGATE_DATABASE_URL and the service's log.",
    )


@contextmanager
def translate_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise failure(error) from error


class Connections:
    """Raises psycopg's errors. It connects on first use."""

    def __init__(self, url: str) -> None:
        self._readers, self._writers = _pool(url, READERS), _pool(url, WRITERS)
        self.url = url
        self.closed = threading.Event()

    def query(
        self, statement: str, values: Sequence[object] = (), settings: Mapping[str, object] = {}
    ) -> list[Row]:
        """Run one statement under the limits, in one round trip."""

        def run(connection: Connection, _: int) -> list[Row]:
            with connection.pipeline():  # which is one transaction
                connection.execute(limits(settings))
                cursor = connection.execute(statement, values, binary=True)
            return cursor.fetchall()

        return self._attempts(self._readers, run)

    def write(self, work: Callable[[Connection, int], T]) -> T:
        """Call `work` with the seconds that it may idle, and again if its connection is lost."""
        return self._attempts(self._writers, work)

    def close(self) -> None:
        self.closed.set()
        self._readers.close()
        self._writers.close()

    def _attempts(self, pool: ConnectionPool, work: Callable[[Connection, int], T]) -> T:
        if pool.closed:
            pool.open()
        for idle in IDLE_SECONDS:
            with _borrowed(pool) as connection:
                try:
                    return work(connection, idle)
                except psycopg.Error as error:
                    lost = connection.broken or isinstance(error, errors.DeadlockDetected)
                    if not lost or idle == IDLE_SECONDS[-1]:
                        raise
                    connection.close()
            pool.drain()  # after a restart, the others are as stale
        raise AssertionError("the last attempt returns or raises")


@contextmanager
def _borrowed(pool: ConnectionPool) -> Iterator[Connection]:
    refusals = pool.get_stats().get("connections_errors")
    try:
        connection = pool.getconn(_CONNECT_SECONDS)
    except PoolTimeout:
        if pool.get_stats().get("connections_errors") != refusals:
            raise
        connection = pool.getconn()
    try:
        with connection:  # which ends a transaction that was left open
            yield connection
    finally:
        pool.putconn(connection)


def _address(url: str) -> str:
    return re.sub(r"^postgres\w*\+\w+:", "postgresql:", url)


def _options() -> dict[str, Any]:
    return {
        "application_name": "hintgate",
        "autocommit": True,
        "client_encoding": "UTF8",
        "connect_timeout": 5,
        "cursor_factory": psycopg.RawCursor,
        "keepalives_idle": 10,
        "tcp_user_timeout": 30_000,
        "prepare_threshold": None,  # a prepared statement belongs to one connection
    }


def _pool(url: str, size: int) -> ConnectionPool:
    return ConnectionPool(
        _address(url),
        kwargs=_options(),
        configure=lambda connection: connection.adapters.register_dumper(Packed, _PackedDumper),
        min_size=0,
        max_size=size,
        open=False,
        timeout=_WAIT_SECONDS,
        max_idle=60,
        reconnect_timeout=0,  # the next caller tries again, so no pause outlasts an outage
        num_workers=1,
    )
