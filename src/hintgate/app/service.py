"""Puts the features together around an agent, for as long as the home is held."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from hintgate.app.collections.service import Collections
from hintgate.app.database import Database
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.service import Documents
from hintgate.app.documents.tables import DocumentRow
from hintgate.app.gate.service import Gatekeeper
from hintgate.app.home import Home
from hintgate.app.reviews.service import Reviews
from hintgate.app.runs.runner import Runner
from hintgate.app.runs.service import Runs
from hintgate.app.search.service import Searches
from hintgate.app.settings import Settings
from hintgate.corpus.parsing import Parser
from hintgate.graph.scoring import Agent
from hintgate.reward.scorer import Scorer

log = logging.getLogger(__name__)


class WarmUp:
    """What must happen once before any question, outside every run's time budget."""

    def __init__(self, prepare: Callable[[], Awaitable[None]]) -> None:
        self._prepare = prepare
        self._lock = asyncio.Lock()
        self.done = False

    @property
    def under_way(self) -> bool:
        return self._lock.locked()

    async def __call__(self) -> None:
        async with self._lock:
            if not self.done:
                await self._prepare()
                self.done = True


@dataclass(frozen=True)
class Engine:
    """An agent, and what the service needs to know about it."""

    agent: Agent
    writer: str
    """The policy with its models and prompts. A certificate holds for one such."""
    load_models: Callable[[], None]
    embedders: Mapping[str, str]
    """For each name by which a collection may choose one, the model."""


@dataclass(frozen=True)
class Service:
    database: Database
    collections: Collections
    documents: Documents
    searches: Searches
    runs: Runs
    reviews: Reviews
    runner: Runner
    scorer: Scorer
    warm_up: WarmUp


@asynccontextmanager
async def open_service(settings: Settings, engine: Engine) -> AsyncIterator[Service]:
    home, agent = Home(settings.home), engine.agent
    async with AsyncExitStack() as stack:
        database = stack.enter_context(closing(Database(home.database)))
        _discard_if_damaged(home.graph_state)
        saver = await stack.enter_async_context(
            AsyncSqliteSaver.from_conn_string(str(home.graph_state))
        )
        parser = stack.enter_context(closing(Parser(settings.parse_seconds, settings.encodings)))
        indexer = Indexer(database, agent.corpus, parser)
        await indexer.reconcile()
        indexing = asyncio.create_task(indexer.run())
        stack.push_async_callback(lambda: indexing)
        stack.callback(indexer.stop)
        documents = Documents(database, indexer, agent.corpus.embedder.name)

        async def prepare() -> None:
            await asyncio.to_thread(engine.load_models)
            await indexer.wait_for_none(~DocumentRow.indexed)

        warm_up = WarmUp(prepare)
        gatekeeper = Gatekeeper(database, agent, engine.writer, settings)
        runner = Runner(
            database, documents, agent, gatekeeper, saver, warm_up, settings.concurrent_runs
        )
        stack.push_async_callback(runner.stop)
        runs = Runs(database, runner, settings)
        yield Service(
            database=database,
            collections=Collections(database, indexer, agent.corpus, engine.embedders),
            documents=documents,
            searches=Searches(database, documents, agent, gatekeeper, settings, warm_up),
            runs=runs,
            reviews=Reviews(database, runs),
            runner=runner,
            scorer=agent.scorer,
            warm_up=warm_up,
        )


def _discard_if_damaged(graph_state: Path) -> None:
    """Nothing is lost with it: running runs start again, and reviews hold their own copy."""
    try:
        with closing(sqlite3.connect(graph_state)) as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return
    except sqlite3.OperationalError:
        raise  # locked or unreadable, which is not damage
    except sqlite3.DatabaseError:
        pass
    log.warning("%s is damaged and has been set aside", graph_state)
    for file in list(graph_state.parent.glob(f"{graph_state.name}*")):
        file.replace(file.with_name(f"damaged-{file.name}"))
