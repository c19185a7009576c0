"""Runs the index's upkeep in the background, and lets others wait for it."""

import asyncio
import logging
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from hintgate.app.database import Database
from hintgate.app.documents.tables import DocumentRow
from hintgate.app.documents.upkeep import Upkeep
from hintgate.corpus.parsing import Parser
from hintgate.corpus.search import Corpus
from hintgate.errors import HintgateError

T = TypeVar("T")

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5


class Indexer:
    def __init__(self, database: Database, corpus: Corpus, parser: Parser) -> None:
        self._database = database
        self._index = corpus.index
        self._parser = parser
        self._upkeep = Upkeep(database, corpus, parser)
        self._wanted = asyncio.Event()
        self._progress = asyncio.Condition()
        self._stopping = False
        self._failure: Exception | None = None

    async def change(self, work: Callable[[Session], T]) -> T:
        """Store uploads or mark deletions. Deleted text has left the index when this returns."""
        result = await asyncio.to_thread(self._upkeep.change, work)
        self._wanted.set()
        return result

    async def reconcile(self) -> None:
        await self.change(self._upkeep.reconcile)

    async def wait_until(self, done: Callable[[Session], bool]) -> None:
        async with self._progress:
            while not await self._database.read(done):
                await self._progress.wait()
                if self._failure and not await self._database.read(done):
                    raise self._failure

    async def wait_for_none(self, *where: ColumnElement[bool]) -> None:
        some = select(DocumentRow.id).where(*where).limit(1)
        await self.wait_until(lambda session: session.scalar(some) is None)

    async def run(self) -> None:
        touched: set[str] = set()
        while not self._stopping:
            self._wanted.clear()
            collection = failure = None
            try:
                if collection := await asyncio.to_thread(self._upkeep.step):
                    touched.add(collection)
                while touched and not collection:
                    await asyncio.to_thread(self._index.optimize, touched.pop())
            except Exception as error:  # a full disk, say: the rows keep the work for later
                if not self._stopping:
                    unexpected = not isinstance(error, HintgateError)
                    log.warning("Indexing will be tried again: %s", error, exc_info=unexpected)
                    asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._wanted.set)
                failure = error
            async with self._progress:
                self._failure = failure
                self._progress.notify_all()
            if not collection:
                await self._wanted.wait()

    def stop(self) -> None:
        """`run` returns after the batch in hand, but does not wait for a parser."""
        self._stopping = True
        self._parser.close()
        self._wanted.set()
