"""Syncs the saved sources that are due, each in one process at a time."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import select

from hintgate.app.auth.service import Access
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, SourceRow
from hintgate.app.documents.service import Documents
from hintgate.app.events.failures import logging_failures
from hintgate.app.events.notifier import Notifier
from hintgate.app.sources import cache, leases
from hintgate.app.sources.attempt import Attempts
from hintgate.app.sources.blocking import in_thread
from hintgate.app.sources.leased_library import LeasedLibrary
from hintgate.errors import StorageFailure

log = logging.getLogger(__name__)

_AT_ONCE = 3
_POLL_SECONDS = 5
_RENEW_SECONDS = 2
_SWEEP_SECONDS = 600


@dataclass
class SyncWorker:
    database: Database
    documents: Documents
    access: Access
    notifier: Notifier
    attempts: Attempts
    lease_period: timedelta
    works: bool
    """False if this process works only when it is told to catch up."""
    _tasks: dict[str, asyncio.Task[None]] = field(default_factory=dict)
    _asked: set[str] = field(default_factory=set)
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))

    async def schedule(self, source_id: str) -> None:
        """Have a source that is due synced: here if this process works, as a command's does."""
        if self.works:
            self._start(source_id)
        await self.notifier.notify_workers(leases.TOPIC)

    async def run(self) -> None:
        sweep_at = 0.0
        with self.notifier.watch(leases.TOPIC) as wait:
            while True:
                with logging_failures("Sources will be synced later"):
                    await self._start_due()
                    if time.monotonic() > sweep_at:
                        sweep_at = time.monotonic() + _SWEEP_SECONDS
                        await self._sweep_cache()
                await wait(_POLL_SECONDS)

    async def catch_up(self, scheduled: bool) -> None:
        """Sync what is due. When time is up the notifier closes, and the rest is handed back."""
        await self._start_due()
        await asyncio.gather(*self._tasks.values())

    async def close(self) -> None:
        tasks = [*self._tasks.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _start_due(self) -> None:
        poll = self.database.update if self.database.shared else self.database.read  # one trip
        for source_id in await poll(leases.due):
            self._start(source_id)

    def _start(self, source_id: str) -> None:
        self._asked.add(source_id)
        if source_id not in self._tasks or self._tasks[source_id].done():
            self._tasks[source_id] = asyncio.create_task(self._sync_while_due(source_id))

    async def _sync_while_due(self, source_id: str) -> None:
        claim = partial(leases.claim, source_id=source_id, period=self.lease_period)
        is_asked_for = partial(leases.is_asked_for, source_id=source_id)
        with logging_failures(f"The source {source_id} will be synced later"):
            while source_id in self._asked and not self.notifier.closing:
                self._asked.discard(source_id)
                async with self._slots:
                    if held := None if self.notifier.closing else await self.database.update(claim):
                        await self._sync(held)
                if await self.database.read(is_asked_for) and (held or self.works):
                    self._asked.add(source_id)
                    await asyncio.sleep(0 if held else 1)  # for the sync that another one holds
        del self._tasks[source_id]

    async def _sync(self, held: SourceRow) -> None:
        renew = partial(leases.renew, held=held, period=self.lease_period)
        library = LeasedLibrary(held, self.documents, self.access, renew, indexes=not self.works)
        reached: dict[str, Any] = {}

        def progress(task: str, done: int, total: int) -> None:
            reached.update(task=task, done=done, total=total)

        work = asyncio.create_task(self.attempts.sync(held, library, progress))
        pause = min(_RENEW_SECONDS, self.lease_period.total_seconds() / 3)
        try:
            while not (await asyncio.wait([work], timeout=pause))[0] and not self.notifier.closing:
                with suppress(StorageFailure):  # should the lease lapse, it can write nothing
                    if not await self.database.update(partial(renew, progress={**reached} or None)):
                        return
            # A failure while the process stops may be due to that, so the next worker tries.
            if work.done() and (work.result().outcome == "synced" or not self.notifier.closing):
                result = work.result()
                await self.database.write(partial(leases.finish, held=held, result=result))
                level = logging.INFO if result.outcome == "synced" else logging.WARNING
                log.log(level, "The sync of the source %s ended as %s", held.id, result.outcome)
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            await self.database.update(partial(leases.hand_back, held=held))
            self.notifier.announce(leases.SYNCED)

    async def _sweep_cache(self) -> None:
        query = select(CollectionRow.name)
        names = await self.database.read(lambda session: session.scalars(query).all())
        await in_thread(cache.sweep, self.attempts.places.cache, names)
