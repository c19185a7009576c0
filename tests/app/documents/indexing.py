"""Looks into a replica's index, and stops its indexer at a chosen moment."""

import asyncio
import threading
from contextlib import asynccontextmanager
from datetime import timedelta

from sqlalchemy import update

from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import IndexLeaseRow
from hintgate.app.documents.collections import Collections
from hintgate.app.documents.indexer import Indexer
from hintgate.corpus.attributes import Scope


def corpus_of(api):
    return api.services[Collections].corpus


async def catch_up(api):
    await api.services[Indexer].catch_up()


async def put(api, id_, text, **query):
    (await api.put(f"/documents/{id_}", content=text, params=query)).raise_for_status()


async def indexed(api, groups=None):
    """The texts in the index itself that these groups can find, whatever the rows say."""
    corpus = corpus_of(api)

    def texts():
        if not corpus.index.embedder("default"):
            return []
        vector = corpus.vector("default", "leave")
        found = corpus.index.nearest("default", vector, 1000, scope=Scope(groups=groups))
        return sorted(chunk.text for chunk in corpus.fetch("default", [*found]).values())

    return await asyncio.to_thread(texts)


async def lapse(api):
    past = update(IndexLeaseRow).values(until=now() - timedelta(seconds=1))
    await api.services[Database].write(lambda session: session.execute(past))


class Stop:
    """Holds the first thread that comes, until it is let go."""

    def __init__(self):
        self._reached, self._go = threading.Event(), threading.Event()
        self.let_go = self._go.set

    def __call__(self):
        if not self._reached.is_set():
            self._reached.set()
            assert self._go.wait(60)

    async def reached(self):
        assert await asyncio.to_thread(self._reached.wait, 30)


@asynccontextmanager
async def frozen(api, moment, method="replace"):
    """Have the replica index until it is "embedding", or at its "fence", or "past its fence".

    In the block it is frozen. It thaws after it, or at `thaw`, which stops it again once its write
    is made: until the block ends, it is then as good as dead.
    """
    corpus, stop, after = corpus_of(api), Stop(), Stop()
    embed, write = corpus.embedder.embed, getattr(corpus.index, method)

    def stopping(*arguments):
        def fence():
            arguments[-1]()
            if moment == "past its fence":
                stop()

        if moment == "fence":
            stop()
        try:
            write(*arguments[:-1], fence)
        finally:
            after()

    async def thaw():
        stop.let_go()
        await after.reached()

    setattr(corpus.index, method, stopping)
    if moment == "embedding":
        corpus.embedder.embed = lambda texts: (stop(), embed(texts))[1]
    working = asyncio.create_task(catch_up(api))
    try:
        await stop.reached()
        yield thaw
    finally:
        stop.let_go()
        after.let_go()
        await working
