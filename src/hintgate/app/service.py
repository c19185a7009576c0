"""Puts the features together around an agent, for as long as the home is held."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from hintgate.app.database import Database
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.service import Documents
from hintgate.app.home import Home
from hintgate.app.reviews.service import Reviews
from hintgate.app.runs.runner import Runner
from hintgate.app.runs.service import Runs
from hintgate.app.search.service import Searches
from hintgate.app.settings import Settings
from hintgate.graph.nodes import Agent


class WarmUp:
    """Loads the models once, outside any run's time budget."""

    def __init__(self, load: Callable[[], None]) -> None:
        self._load = load
        self._lock = asyncio.Lock()
        self.done = False

    async def __call__(self) -> None:
        async with self._lock:
            if not self.done:
                await asyncio.to_thread(self._load)
                self.done = True


@dataclass(frozen=True)
class Engine:
    """An agent, and what the service needs to know about it."""

    agent: Agent
    checkpoint: str
    load_models: Callable[[], None]


@dataclass(frozen=True)
class Service:
    database: Database
    documents: Documents
    searches: Searches
    runs: Runs
    reviews: Reviews
    runner: Runner
    warm_up: WarmUp
    checkpoint: str


@asynccontextmanager
async def open_service(settings: Settings, engine: Engine) -> AsyncIterator[Service]:
    home, agent, warm_up = Home(settings.home), engine.agent, WarmUp(engine.load_models)
    async with AsyncExitStack() as stack:
        database = stack.enter_context(closing(Database(home.database)))
        saver = await stack.enter_async_context(
            AsyncSqliteSaver.from_conn_string(str(home.graph_state))
        )
        indexer = Indexer(database, agent.corpus)
        indexing = asyncio.create_task(indexer.run())
        stack.push_async_callback(lambda: indexing)
        stack.callback(indexer.stop)
        documents = Documents(database, indexer, agent.corpus.embedder.name)
        runner = Runner(database, documents, agent, saver, warm_up, settings.concurrent_runs)
        stack.push_async_callback(runner.stop)
        runs = Runs(database, runner, settings, engine.checkpoint)
        yield Service(
            database=database,
            documents=documents,
            searches=Searches(database, agent, settings, warm_up),
            runs=runs,
            reviews=Reviews(database, runs),
            runner=runner,
            warm_up=warm_up,
            checkpoint=engine.checkpoint,
        )
