"""Puts the features together around an agent, for as long as the process serves."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from opentelemetry.trace import Tracer

from hintgate.app.access.keys import Keys
from hintgate.app.access.rates import RateLimit
from hintgate.app.access.service import Access
from hintgate.app.answers.backing import BackingCheck
from hintgate.app.answers.reuse import Reuse
from hintgate.app.answers.service import Answers
from hintgate.app.audits.service import Audits
from hintgate.app.backends import Backends
from hintgate.app.changes import Changes
from hintgate.app.collections.service import Collections
from hintgate.app.collections.switching import EmbedderSwitch
from hintgate.app.database import Database
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.originals import Originals
from hintgate.app.documents.service import Documents
from hintgate.app.documents.tables import DocumentRow
from hintgate.app.erasure.service import Erasure
from hintgate.app.evaluation.evaluator import Evaluator
from hintgate.app.evaluation.service import Evaluations
from hintgate.app.flags.service import Flags
from hintgate.app.gaps.service import Gaps
from hintgate.app.gate.service import Gatekeeper
from hintgate.app.hints.service import HintBatches
from hintgate.app.home import Home
from hintgate.app.housekeeping import Housekeeping
from hintgate.app.journal.service import Journal
from hintgate.app.learning.promoted import Checkpoints, Promoted
from hintgate.app.learning.service import Learning
from hintgate.app.principal import LOCAL
from hintgate.app.reviews.deadlines import Deadlines
from hintgate.app.reviews.queue import Queue
from hintgate.app.reviews.service import Reviews
from hintgate.app.runs import leases
from hintgate.app.runs.graph_state import open_graph_state
from hintgate.app.runs.runner import Runner
from hintgate.app.runs.service import Runs
from hintgate.app.runs.worker import Worker
from hintgate.app.search.service import Searches
from hintgate.app.settings import Settings
from hintgate.app.spending.ledger import DailyLedger
from hintgate.app.telemetry.reporter import Reporter
from hintgate.app.verdicts.holds import Holds
from hintgate.app.webhooks.messages import targets
from hintgate.app.webhooks.sender import Sender
from hintgate.corpus.parsing import Parser
from hintgate.errors import Conflict, Unavailable
from hintgate.graph.agent import Agent
from hintgate.graph.chat.caller import Caller
from hintgate.graph.chat.model import Batches
from hintgate.reward.neural import Models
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
    policy_name: str
    """With its models, prompts and any tuned writer. A certificate holds for one such."""
    load_models: Callable[[], None]
    embedders: Mapping[str, str]
    """For each name by which a collection may choose one, the model."""
    checkpoints: Checkpoints
    scoring: Models
    """The PRM's, for the rewards that are built on them."""
    batches: Batches | None = None
    hosted: Callable[[str], Caller] | None = None
    """Any hosted model, by name."""
    tracer: Tracer | None = None
    backends: Backends = field(default_factory=Backends)


@dataclass(frozen=True)
class Service:
    database: Database
    access: Access
    keys: Keys
    rate_limit: RateLimit
    public_url: str | None
    collections: Collections
    documents: Documents
    erasure: Erasure
    searches: Searches
    runs: Runs
    queue: Queue
    reviews: Reviews
    audits: Audits
    answers: Answers
    gaps: Gaps
    flags: Flags
    journal: Journal
    learning: Learning
    evaluations: Evaluations
    promoted: Promoted
    hint_batches: HintBatches
    scorer: Scorer
    reporter: Reporter
    warm_up: WarmUp
    changes: Changes
    works: bool
    """Whether this process does the work below too, or leaves it to others."""
    worker: Worker
    indexer: Indexer
    sender: Sender
    deadlines: Deadlines
    housekeeping: Housekeeping
    drain_seconds: float

    async def get_ready(self) -> None:
        """Load the models, and then take work from anywhere."""
        await self.warm_up()
        self.worker.take_any()

    @asynccontextmanager
    async def keeping_watch(self) -> AsyncIterator[None]:
        """What a server or a worker does, and a command does not."""
        duties = (self.sender, self.deadlines, self.housekeeping)
        tasks = [*(x.run for x in duties), self.changes.take_summonses] if self.works else []
        async with _in_background(*tasks):
            yield

    async def drain(self) -> None:
        await self.worker.drain(self.drain_seconds)
        self.changes.close()


@asynccontextmanager
async def open_service(
    settings: Settings, engine: Engine, works: bool = True
) -> AsyncIterator[Service]:
    backends, corpus = engine.backends, engine.agent.corpus
    async with AsyncExitStack() as stack:
        reporter = Reporter(engine.tracer, settings.telemetry_text)
        database = stack.enter_context(closing(Database(settings.database, reporter.report)))
        if not stack.enter_context(database.lock("use", wait=False, shared=settings.replicable)):
            raise Conflict(
                "Another process is using this database, and the two would not share an index.",
                "Give every one the same HINTGATE_QDRANT_URL, or stop the other.",
            )
        if not database.shared:  # this process holds the home, so their holders are dead
            await database.write(leases.void_all)
        changes = Changes(backends, database.shared)
        await stack.enter_async_context(_in_background(changes.relay))
        graph_state = await stack.enter_async_context(
            open_graph_state(database, Home(settings.home).graph_state)
        )
        agent = replace(engine.agent, ledger=DailyLedger(database, settings.daily_cost_usd))
        parser = stack.enter_context(closing(Parser(settings.parse_seconds, settings.encodings)))
        originals = Originals(database, backends.files)
        chosen = settings.embedder_chosen
        switch = EmbedderSwitch(database, corpus, enabled=not chosen)
        indexer = Indexer(database, corpus, parser, originals, changes, switch)
        await indexer.attach()
        documents = Documents(
            database, indexer, originals, corpus.embedder.name, chosen, settings.encodings
        )

        async def prepare() -> None:
            await asyncio.to_thread(engine.load_models)
            await indexer.wait_for_none(~DocumentRow.indexed)

        warm_up = WarmUp(prepare)
        promoted = Promoted(database, engine.checkpoints)
        gatekeeper = Gatekeeper(database, agent, engine.policy_name, promoted, settings)
        entailer = None if settings.scorer_url else engine.scoring.entailer
        holds, backing = Holds(database, agent), BackingCheck(agent, promoted, entailer)
        reused_for = timedelta(days=settings.reuse_days)
        runner = Runner(
            database,
            documents,
            agent,
            gatekeeper,
            graph_state,
            changes,
            reporter,
            warm_up,
            Reuse(database, agent, gatekeeper, holds, backing, warm_up, reused_for),
            holds,
        )
        worker = Worker(database, runner, changes, settings)
        if works:
            indexing = asyncio.create_task(indexer.run())
            stack.push_async_callback(lambda: indexing)
            stack.callback(indexer.stop)
            await stack.enter_async_context(_in_background(worker.run, worker.keep_leases))
            stack.push_async_callback(worker.drain, 0)
        runs = Runs(database, worker, changes, settings)
        searches = Searches(database, documents, agent, gatekeeper, reporter, warm_up)
        evaluator = Evaluator(agent, gatekeeper, engine.policy_name, engine.hosted, settings)
        learning = Learning(database, promoted, gatekeeper, agent.scorer)
        with suppress(Unavailable):  # whatever needs the checkpoint will say what is wrong with it
            for warning in await learning.warnings(LOCAL):
                log.warning("%s", warning)
        yield Service(
            database=database,
            access=Access(database, settings),
            keys=Keys(database),
            rate_limit=RateLimit(settings.rate_limit, backends.counters),
            public_url=str(settings.public_url).rstrip("/") if settings.public_url else None,
            collections=Collections(database, indexer, corpus, engine.embedders, switch),
            documents=documents,
            erasure=Erasure(database, indexer, originals, graph_state, worker, backends.hints),
            searches=searches,
            runs=runs,
            queue=Queue(database, settings.review_allowed),
            reviews=Reviews(database, runs, backing, settings),
            audits=Audits(database, runs),
            answers=Answers(database, settings.reuse_days),
            gaps=Gaps(database),
            flags=Flags(database),
            journal=Journal(database),
            learning=learning,
            evaluations=Evaluations(database, indexer, evaluator, warm_up),
            promoted=promoted,
            hint_batches=HintBatches(database, searches, agent, engine.batches),
            scorer=agent.scorer,
            reporter=reporter,
            warm_up=warm_up,
            changes=changes,
            works=works,
            worker=worker,
            indexer=indexer,
            sender=Sender(database, changes, targets(settings)),
            deadlines=Deadlines(database, worker, reporter, settings),
            housekeeping=Housekeeping(database, graph_state, indexer, originals, settings),
            drain_seconds=settings.drain_seconds,
        )


@asynccontextmanager
async def _in_background(*duties: Callable[[], Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(duty()) for duty in duties]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
