"""Builds the services around an agent and connects their hooks, for as long as it serves."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from hintgate.app.auth.keys import Keys
from hintgate.app.auth.principal import LOCAL
from hintgate.app.auth.rate_limit import RateLimit
from hintgate.app.auth.service import Access
from hintgate.app.bootstrap import owners, slack, sources, widgets
from hintgate.app.bootstrap.engine import Engine
from hintgate.app.bootstrap.registry import Assembly, Services
from hintgate.app.bootstrap.stores import index_lease, settings_for
from hintgate.app.calibration.audits.repository import (
    judge_by_review,
    open_reused,
    open_sampled,
    reopen_audit,
)
from hintgate.app.calibration.audits.service import Audits
from hintgate.app.calibration.certificates.service import Certificates
from hintgate.app.calibration.evaluation.evaluator import Evaluator
from hintgate.app.calibration.evaluation.service import Evaluations
from hintgate.app.calibration.learning.service import Learning
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.documents.collections import Collections
from hintgate.app.documents.embedder_switch import EmbedderSwitch
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.originals import Originals
from hintgate.app.documents.service import Documents
from hintgate.app.events.notifier import Notifier
from hintgate.app.events.telemetry.reporter import Reporter
from hintgate.app.maintenance.background import BackgroundWork, in_background
from hintgate.app.maintenance.erasure import Erasure
from hintgate.app.maintenance.housekeeping import Housekeeping, drop_collection_data
from hintgate.app.reviews.answers.backing import BackingCheck
from hintgate.app.reviews.answers.contradiction import Contradictions
from hintgate.app.reviews.answers.reuse import Reuse
from hintgate.app.reviews.answers.service import Answers
from hintgate.app.reviews.corrections import Corrections
from hintgate.app.reviews.deadlines import Deadlines
from hintgate.app.reviews.flags import Flags
from hintgate.app.reviews.gaps import Gaps, close_gap, count_question
from hintgate.app.reviews.journal import Journal
from hintgate.app.reviews.marks import Marks
from hintgate.app.reviews.questions.matching import Questions
from hintgate.app.reviews.queue import Queue
from hintgate.app.reviews.rejections import standing_rejection
from hintgate.app.reviews.service import Reviews
from hintgate.app.reviews.sharing import Sharing
from hintgate.app.runs import leases
from hintgate.app.runs.check import AnswerChecker
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.runs.graph_state import open_graph_state
from hintgate.app.runs.hint_batches.service import HintBatches
from hintgate.app.runs.hooks import Hooks
from hintgate.app.runs.readiness import Readiness
from hintgate.app.runs.runner import Runner
from hintgate.app.runs.search import Searches
from hintgate.app.runs.service import Runs
from hintgate.app.runs.spending import DailyLedger
from hintgate.app.runs.verdicts.holds import Holds
from hintgate.app.runs.warm_up import WarmUp
from hintgate.app.runs.worker import Worker
from hintgate.corpus.parsing import Parser
from hintgate.errors import Unavailable

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_services(
    settings: Settings, engine: Engine, works: bool = True, briefly: bool = False
) -> AsyncIterator[Services]:
    backends, corpus, home = engine.backends, engine.agent.corpus, Home(settings.home)
    async with AsyncExitStack() as stack:
        reporter = Reporter(engine.tracer, settings.telemetry_text)
        database = stack.enter_context(closing(Database(settings.database, reporter.report)))
        settings = settings_for(settings, corpus.index)
        stack.enter_context(index_lease(settings, database))
        if not database.shared:  # this process holds the home, so the leases' holders are dead
            await database.write(leases.expire_all)
        notifier = Notifier(backends, database.shared)
        await stack.enter_async_context(in_background(notifier.relay))
        graph_state = await stack.enter_async_context(open_graph_state(database, home.graph_state))
        agent = replace(engine.agent, ledger=DailyLedger(database, settings.daily_cost_usd))
        parser = stack.enter_context(closing(Parser(settings.parse_seconds, settings.encodings)))
        originals = Originals(database, backends.files)
        chosen = settings.embedder_chosen
        switch = EmbedderSwitch(database, corpus, enabled=not chosen)
        period, alone = settings.lease_seconds, not settings.replicable
        indexer = Indexer(database, corpus, parser, originals, notifier, switch, period, alone)
        await indexer.attach()
        documents = Documents(
            database, indexer, originals, corpus.embedder.name, chosen, settings.encodings
        )

        async def prepare() -> None:
            await asyncio.to_thread(engine.load_models)
            await indexer.wait_until_whole()

        warm_up = WarmUp(prepare)
        promoted = PromotedCheckpoint(database, engine.checkpoints)
        gatekeeper = Gatekeeper(database, agent, engine.policy_name, promoted, settings)
        entailer = None if settings.scorer_url else engine.scoring.entailer
        questions = Questions(database, engine.matcher, agent.meter)
        holds = Holds(database, agent, questions.is_same)
        backing = BackingCheck(agent, promoted, entailer)
        reused_for = timedelta(days=settings.reuse_days)
        contradictions = Contradictions(
            database, agent, gatekeeper, warm_up, engine.scoring.verifier
        )
        reuse = Reuse(database, questions, holds, backing, contradictions, reused_for)
        sharing = Sharing(database, questions, contradictions, notifier, reused_for)
        owners_first = owners.routing(settings)
        hooks = Hooks(
            on_first_stop=open_sampled,
            standing_rejection=partial(standing_rejection, reused_for),
            on_escalation=owners_first.open_review,
            on_release=close_gap,
            on_reuse=open_reused,
            on_no_answer=count_question,
        )
        runner = Runner(
            database,
            documents,
            agent,
            gatekeeper,
            graph_state,
            notifier,
            reporter,
            warm_up,
            reuse,
            holds,
            hooks,
        )
        worker = Worker(database, runner, notifier, settings)
        if works:
            indexing = asyncio.create_task(indexer.run(briefly))
            stack.push_async_callback(lambda: indexing)
            stack.callback(indexer.stop)
            await stack.enter_async_context(in_background(worker.run, worker.keep_leases))
            stack.push_async_callback(worker.drain, 0)
        runs = Runs(database, worker, notifier, settings)
        searches = Searches(database, documents, agent, gatekeeper, reporter, warm_up)
        evaluator = Evaluator(agent, gatekeeper, engine.policy_name, engine.hosted, settings)
        certificates = Certificates(database, gatekeeper, settings)
        learning = Learning(database, promoted, gatekeeper, certificates, agent.scorer)
        with suppress(Unavailable):  # whatever needs the checkpoint will say what is wrong with it
            for warning in await learning.warnings(LOCAL):
                log.warning("%s", warning)
        background = BackgroundWork(
            warm_up,
            worker,
            indexer,
            owners.sender(database, notifier, settings),
            Deadlines(database, worker, reporter, settings),
            Housekeeping(database, graph_state, indexer, originals, settings),
            notifier,
            settings.drain_seconds,
            enabled=works,
        )
        services = Services(
            database,
            notifier,
            reporter,
            background,
            warm_up,
            indexer,
            worker,
            documents,
            searches,
            runs,
            gatekeeper,
            promoted,
            Readiness(database, gatekeeper, warm_up, worker),
            certificates,
            learning,
            Access(database, settings),
            Keys(database),
            RateLimit(settings.rate_limit, backends.counters),
            Collections(database, indexer, corpus, engine.embedders, switch, drop_collection_data),
            AnswerChecker(agent.scorer, promoted, warm_up),
            HintBatches(database, searches, agent, engine.batches),
            Queue(database, settings.review_timeout),
            Reviews(database, runs, backing, reuse, sharing, settings, judge_by_review),
            Corrections(database, notifier, on_withdrawal=reopen_audit),
            Marks(database),
            Answers(database, settings.reuse_days),
            Gaps(database, reuse, sharing),
            Flags(database, owners_first.on_flag),
            Journal(database),
            Audits(database, runs, owners_first.on_complaint),
            Evaluations(database, indexer, evaluator, certificates, warm_up),
            Erasure(
                database, indexer, originals, graph_state, worker, backends.hints, home.source_cache
            ),
        )
        for feature in (slack, sources, widgets):  # on Lambda, a sync may use up the time
            await feature.add(Assembly(services, settings, backends, stack))
        yield services
