"""Runs the IndexUpdater in the background, and lets others wait for it."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, DocumentRow
from hintgate.app.documents.embedder_switch import EmbedderSwitch
from hintgate.app.documents.index_updater import IndexUpdater
from hintgate.app.documents.originals import Originals
from hintgate.app.events.failures import log_failure, logging_failures
from hintgate.app.events.notifier import Notifier
from hintgate.corpus.parsing import Parser
from hintgate.corpus.search import Corpus

T = TypeVar("T")

TOPIC = "documents"

_PROGRESS = "indexed"
_POLL_SECONDS = 5


class Indexer:
    def __init__(
        self,
        database: Database,
        corpus: Corpus,
        parser: Parser,
        originals: Originals,
        notifier: Notifier,
        switch: EmbedderSwitch,
        lease_seconds: float,
        alone: bool,
    ) -> None:
        """It is `alone` if no other process can be using the database."""
        self._alone = alone
        self._database = database
        self._index = corpus.index
        self._parser = parser
        self._notifier = notifier
        self._switch = switch
        period = timedelta(seconds=lease_seconds)
        self._updater = IndexUpdater(database, corpus, parser, originals, period, alone)
        self._touched: set[str] = set()
        self._needed = asyncio.Event()
        self._stopping = False
        self._failure: Exception | None = None

    async def change(self, work: Callable[[Session], T], collection: str, alone: bool = False) -> T:
        """Store uploads or mark deletions. The index has deletions and narrowings on return.

        `work` gets the documents that it changes from `repository.take_over`.
        """
        async with self._database.turn(f"documents of {collection}"):
            result = await asyncio.to_thread(self._updater.change, work, collection, alone)
        await self._notifier.notify_workers(TOPIC)
        return result

    async def attach(self) -> None:
        await asyncio.to_thread(self._updater.attach)

    async def reconcile(self) -> None:
        await asyncio.to_thread(self._updater.reconcile)
        if not self._alone:  # a worker may have died while it was optimising one
            names = select(CollectionRow.name)
            self._touched.update(await self._database.read(lambda db: db.scalars(names).all()))

    async def purge_deleted(self, collection: str) -> None:
        await asyncio.to_thread(self._updater.purge_deleted, collection)

    async def wait_until(self, done: Callable[[Session], bool], for_request: bool = False) -> None:
        """Wait until `done`. Raises any error that stops this process from indexing meanwhile."""
        before = self._failure
        with self._notifier.watch(_PROGRESS) as wait:
            while not await self._database.read(done):
                self._needed.set()
                if self._failure and self._failure is not before:
                    raise self._failure
                if for_request and self._notifier.closing:
                    return
                await wait(_POLL_SECONDS)

    async def wait_for_none(self, *where: ColumnElement[bool], for_request: bool = False) -> None:
        first = select(DocumentRow.id).where(*where).limit(1)
        await self.wait_until(lambda session: session.scalar(first) is None, for_request)

    async def wait_until_whole(self) -> None:
        """Wait for what the index has lost, but not for the uploads of other replicas."""
        settled = (DocumentRow.status.in_(("ready", "failed")), ~DocumentRow.reread)
        await self.wait_for_none(~DocumentRow.indexed, *(() if self._alone else settled))

    async def catch_up(self) -> None:
        await self._index_all()
        await self._optimize()

    async def _index_all(self) -> None:
        """Index all that no other worker has, and wait for a switch of embedder that is near."""
        with self._notifier.watch(TOPIC) as wait:
            while not self._stopping:
                if not (waiting := await asyncio.to_thread(self._updater.waiting)):
                    break
                switch_in = await self._begin_switch() if "switch" in waiting else None
                if collection := await asyncio.to_thread(self._updater.step, waiting):
                    self._touched.add(collection)
                    self._failure = None
                    self._notifier.announce(_PROGRESS)
                elif switch_in is None:
                    break
                else:
                    await wait(switch_in)

    async def _optimize(self) -> None:
        while self._touched and not self._stopping:
            with logging_failures("The index will be optimised after a later write"):
                await asyncio.to_thread(self._index.optimize, self._touched.pop())

    async def _begin_switch(self) -> float | None:
        """Begin a switch that is due. Return the seconds until the next check, or None if none."""
        if (due := await asyncio.to_thread(self._switch.next_due)) is None:
            return None
        if not (due.seconds or self._stopping):
            await asyncio.to_thread(self._switch.begin, due, self._updater.change)
            self._notifier.announce(_PROGRESS)
        return due.seconds

    async def run(self, briefly: bool) -> None:
        """A process that runs `briefly` leaves the work to other replicas, until it waits for some.

        A shared index is optimised on the side, since its graph can take an hour to build.
        """
        if briefly and not self._alone:
            await self._needed.wait()
        optimizing: asyncio.Task[None] | None = None
        with self._notifier.watch(TOPIC) as wait:
            while not self._stopping:
                try:
                    await self._index_all()
                    if self._alone:
                        await self._optimize()
                    elif self._touched and (optimizing is None or optimizing.done()):
                        optimizing = asyncio.create_task(self._optimize())
                except Exception as error:  # a full disk, say: the rows keep the work for later
                    if not self._stopping:
                        log_failure("Indexing will be tried again", error)
                    self._failure = error
                self._notifier.wake(_PROGRESS)
                await wait(_POLL_SECONDS)
        if optimizing:
            await optimizing

    def stop(self) -> None:
        """Have `run` return after the current batch, without waiting for a parser."""
        self._stopping = True
        self._needed.set()
        self._parser.close()
        self._notifier.wake(TOPIC)
