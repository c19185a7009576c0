"""Holds a transaction on PostgreSQL just before its commit, so that another can race it."""

import asyncio
import threading
from contextlib import asynccontextmanager
from unittest.mock import patch

from sqlalchemy import event, text

from hintgate.app.db import postgresql
from hintgate.app.db.database import Database
from hintgate.app.db.locks import LockingSession

_WAITING = text(
    "SELECT count(*) FROM pg_stat_activity"
    " WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


class Held:
    def __init__(self, database):
        self._database = database
        self.reached, self.released = threading.Event(), threading.Event()

    async def start(self, work):
        """Start the work that is to be held, and return its task once it is."""
        task = asyncio.ensure_future(work)
        assert await asyncio.to_thread(self.reached.wait, 30), "it never ran that statement"
        return task

    async def race(self, work):
        """Start other work, and return its task once it has ended or waits for a lock."""
        task = asyncio.ensure_future(work)
        async with asyncio.timeout(30):
            while not (task.done() or await self._database.read(lambda db: db.scalar(_WAITING))):
                await asyncio.wait([task], timeout=0.02)
        return task


@asynccontextmanager
async def held_before_commit(replica, statement, idle_seconds=60):
    """Hold the replica's first write that runs a statement with this text, until the block ends.

    With a small `idle_seconds` it stands for a replica that froze there.
    """
    database = replica if isinstance(replica, Database) else replica.services[Database]
    held, seen = Held(database), threading.local()

    def note(connection, cursor, sql, *_):
        before = getattr(seen, "matched", False) and not sql.startswith("BEGIN")
        seen.matched = before or statement in sql

    def hold(session):
        if session.bind is database.engine:
            session.flush()
            if getattr(seen, "matched", False) and not held.reached.is_set():
                held.reached.set()
                held.released.wait(60)

    event.listen(database.engine, "after_cursor_execute", note)
    event.listen(LockingSession, "before_commit", hold)
    try:
        with patch.object(postgresql, "IDLE_SECONDS", (idle_seconds, 60)):
            yield held
    finally:
        held.released.set()
        await asyncio.sleep(0.05)  # SQLAlchemy cannot remove a listener that is running
        event.remove(LockingSession, "before_commit", hold)
        event.remove(database.engine, "after_cursor_execute", note)
