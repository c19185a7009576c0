"""Transactions on PostgreSQL. Nothing outlives one, so a pooler may hand out any connection."""

import logging
from contextlib import suppress
from typing import Any

from sqlalchemy import create_engine, event, exc, make_url, text
from sqlalchemy.engine.interfaces import ExecutionContext
from sqlalchemy.orm import Session
from sqlalchemy.orm.exc import ObjectDeletedError, StaleDataError

from hintgate.app.db import locks
from hintgate.app.db.dialects import ENGINE_OPTIONS, Transaction
from hintgate.errors import StorageFailure

log = logging.getLogger(__name__)

LOCK_SECONDS = 10
STATEMENT_SECONDS = 60
IDLE_SECONDS = (1, 5, 25)
"""How long a writer may stay silent, by attempt. A frozen one is nearly always in its first."""

_SWEEP_SECONDS = 900  # for a statement that goes through a collection, or through a table
_CONNECT_ARGS = {
    "application_name": "hintgate",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
    "prepare_threshold": None,  # a prepared statement belongs to one connection
}
_IN_ONE_MESSAGE = ("peek", "update")
_LOCK_TIMEOUT = "55P03"
# A unique or a foreign key, a serialization failure, a deadlock, and the limit on idling.
_ROLLED_BACK = {"23505", "23503", "40001", "40P01", "25P03"}
# The limit on idling does not count while a statement or its rows are on their way.
_END_STALLED = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE application_name = 'hintgate' AND usename = session_user"
    " AND datname = current_database() AND state = 'active' AND wait_event_type = 'Client'"
    " AND state_change < now() - make_interval(secs => :seconds) AND (backend_xid IS NOT NULL"
    " OR pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory'))"
)


class PostgreSQL:
    writers = 6

    def __init__(self, url: str) -> None:
        address = make_url(url).set(drivername="postgresql+psycopg")
        self.name = f"The database {address.database}"
        self.engine = create_engine(
            address,
            connect_args=_CONNECT_ARGS,
            isolation_level="AUTOCOMMIT",  # `begin` sends BEGIN and the limits in one round trip
            pool_size=12,
            max_overflow=2,
            pool_timeout=LOCK_SECONDS,
            pool_use_lifo=True,
            use_native_hstore=False,
            **ENGINE_OPTIONS,
        )
        self._for_updates = self.engine.execution_options()
        event.listen(self._for_updates, "before_cursor_execute", _with_limits, retval=True)
        event.listen(self._for_updates, "after_cursor_execute", _skip_limits)

    def session(self, transaction: Transaction) -> Session:
        kind = locks.LockingSession if transaction.mode == "write" else Session
        engine = self._for_updates if transaction.mode in _IN_ONE_MESSAGE else self.engine
        return kind(engine, expire_on_commit=False)

    def begin(self, session: Session, transaction: Transaction) -> None:
        if transaction.mode in _IN_ONE_MESSAGE:
            return
        level = "REPEATABLE READ" if transaction.mode == "read" else "READ COMMITTED"
        calls = [_limits(transaction)]
        if transaction.mode == "migrate":
            calls += [f"pg_advisory_xact_lock({locks.key_of('migration')})"]
        if transaction.collection is not None:
            calls += [locks.collection_call(transaction.collection, transaction.alone)]
        session.connection().exec_driver_sql(
            f"BEGIN ISOLATION LEVEL {level}; SELECT {', '.join(calls)}"
        )

    def may_repeat(self, error: Exception, committing: bool) -> bool:
        """Whether nothing was committed, and another attempt may succeed."""
        if not isinstance(error, exc.DBAPIError):
            return isinstance(error, StaleDataError | ObjectDeletedError)
        state = getattr(error.orig, "sqlstate", None)
        if state == _LOCK_TIMEOUT:
            return self.end_stalled()
        return state in _ROLLED_BACK or (error.connection_invalidated and not committing)

    def failure(self, error: BaseException | None) -> StorageFailure:
        """An error that anyone may read. The server's address and message go only to the log."""
        log.warning("PostgreSQL failed: %s", str(error).partition("\n")[0])
        if getattr(error, "sqlstate", None) == _LOCK_TIMEOUT:
            return locked()
        return StorageFailure(
            "PostgreSQL cannot be reached, or refused the request.",
            "Try again shortly. If it persists, check HINTGATE_DATABASE_URL and the service's log.",
        )

    def purge_deleted(self) -> None:
        """Does nothing: PostgreSQL's vacuum drops the deleted rows."""

    def end_stalled(self) -> bool:
        """End the connections of replicas that froze in the middle of a statement, if any did."""
        with suppress(exc.SQLAlchemyError), self._for_updates.connect() as connection:
            return any(connection.scalars(_END_STALLED, {"seconds": LOCK_SECONDS / 2}).all())
        return False


def locked() -> StorageFailure:
    return StorageFailure(
        f"Something else has kept this data locked for {LOCK_SECONDS} seconds.",
        "Try again shortly. If it persists, look for a long transaction in PostgreSQL.",
    )


def _limits(transaction: Transaction) -> str:
    migrating = transaction.mode == "migrate"
    sweeping = migrating or transaction.alone
    attempt = min(transaction.attempt, len(IDLE_SECONDS) - 1) if transaction.mode == "write" else -1
    limits = {
        "idle_in_transaction_session_timeout": IDLE_SECONDS[attempt],
        "statement_timeout": _SWEEP_SECONDS if sweeping else STATEMENT_SECONDS,
        "lock_timeout": _SWEEP_SECONDS if migrating else LOCK_SECONDS,
    }
    return ", ".join(
        f"set_config('{name}', '{round(seconds * 1000)}', true)" for name, seconds in limits.items()
    )


def _with_limits(
    _: object, cursor: Any, statement: str, values: Any, context: ExecutionContext, many: bool
) -> tuple[str, None]:
    """Send the limits and the statement as one message, which commits with no word from us."""
    from psycopg import ClientCursor, DataError

    assert not many, "an update takes one set of values"
    try:
        bound = ClientCursor(cursor.connection).mogrify(statement, values)
    except DataError as error:  # which SQLAlchemy translates only in the statement's own call
        raise exc.DataError(None, None, error) from None
    return f"SELECT {_limits(Transaction('update'))}; {bound}", None


def _skip_limits(_: object, cursor: Any, *rest: object) -> None:
    cursor.nextset()
