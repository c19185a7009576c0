"""Drives one run, under a lease, to its next stop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

from sqlalchemy.orm import Session

from hintgate import tracing
from hintgate.app.db.database import Database
from hintgate.app.db.tables import RunRow
from hintgate.app.documents.service import Documents
from hintgate.app.events.notifier import Notifier
from hintgate.app.events.telemetry.reporter import Reporter
from hintgate.app.events.webhooks import outbox
from hintgate.app.runs.finish import Unanswered, fail, finish_run, finish_with_saved
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.runs.graph_state import GraphState, thread_of
from hintgate.app.runs.hooks import EarlierQuestions, Hooks
from hintgate.app.runs.leases import Lease, LeaseLost, fenced
from hintgate.app.runs.progress import Progress, record_progress
from hintgate.app.runs.release import Candidate, NotReleasable, screen
from hintgate.app.runs.repository import latest_decision
from hintgate.app.runs.verdicts.holds import Holds
from hintgate.corpus.attributes import Scope
from hintgate.errors import Conflict, HintgateError, ScorerFailure, StorageFailure, Unavailable
from hintgate.graph.agent import Agent
from hintgate.graph.budget import Budget
from hintgate.graph.build import Graph, build_graph
from hintgate.graph.policy import Turn
from hintgate.graph.retrieval import closest
from hintgate.graph.routing import outcome
from hintgate.graph.state import Hold, Retry, State
from hintgate.graph.thread import Stop, StoredDecision, advance

T = TypeVar("T")

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # to get a draft whose sources do not change meanwhile
_MAX_STARTS = 5  # without reaching a stop: the run itself may be what kills the process
_GRACE_SECONDS = 240  # past its budget, a run still writes and checks one draft
_TOO_MANY_STARTS = "The service stopped several times during this run."
_INTERNAL_ERROR = "An internal error ended the run. See the service's log."


@dataclass(frozen=True)
class _Job:
    lease: Lease
    row: RunRow
    """As it was when it was leased."""
    progress: Progress


@dataclass(frozen=True)
class Runner:
    database: Database
    documents: Documents
    agent: Agent
    gatekeeper: Gatekeeper
    graph_state: GraphState
    notifier: Notifier
    reporter: Reporter
    warm_up: Callable[[], Awaitable[None]]
    earlier: EarlierQuestions
    holds: Holds
    hooks: Hooks

    @cached_property
    def _graph(self) -> Graph:
        return build_graph(self.agent, self.graph_state.saver)

    async def drive(self, lease: Lease, row: RunRow, progress: Progress) -> None:
        """Execute the run, waiting out any outage. If this raises, a later lease resumes it."""
        outage = False
        while True:
            try:
                with suppress(LeaseLost):
                    if outage:
                        row = await self.database.write(lambda session: fenced(session, lease))
                    with self.reporter.trace(row.collection, after=row.trace):
                        return await self._to_next_stop(_Job(lease, row, progress))
                return await self.abandon(lease)
            except StorageFailure as error:
                log.warning("Run %s waits: %s", lease.run_id, error.cause)
                outage = True
                await asyncio.sleep(error.retry_after)

    async def abandon(self, lease: Lease) -> None:
        """Drop what was saved under a lost lease, unless the next holder has yet to copy it."""
        row = await self.database.read(lambda session: session.get(RunRow, lease.run_id))
        if row is None or row.thread != lease.number:
            await self.graph_state.discard(lease.run_id, lease.number)
            await self.graph_state.purge_deleted()  # an erasure may be what took the lease

    async def _to_next_stop(self, job: _Job) -> None:
        row, decided, last = job.row, None, None
        if row.thread and row.thread != job.lease.number:
            await self.graph_state.copy_thread(row.id, row.thread, job.lease.number)
        if row.review_id:
            decided = await self.database.read(lambda session: latest_decision(session, row.id))
            job.progress.recorded.update(decided.state.read if decided else ())
        if decided and not isinstance(decided.decision, Retry):
            # Needs no model or scorer. If it fails all the same, the run stays `running`: a
            # person's decision is never thrown away.
            last = await self._advance(job, decided.state, decided)
            if await self._try_to_finish(job, last, last_try=True):
                return
        try:
            if row.starts > _MAX_STARTS:
                raise Unavailable(_TOO_MANY_STARTS, "Ask again.")
            result = await self._try_saved(job, None)
            if not isinstance(result, Candidate):
                await self._answer(job, decided, last, result)
        except (LeaseLost, StorageFailure):
            raise
        except Exception as error:
            await self._fail(job, error)

    async def _try_saved(self, job: _Job, state: State | None) -> Candidate | Hold | None:
        """Return a candidate if a saved answer has ended the run, or else any hold on it."""

        def reuse(saved: Candidate, session: Session, row: RunRow) -> None:
            if state:
                record_progress(session, row, state, set(state.read))
            finish_with_saved(session, row, saved)
            self.hooks.on_reuse(session, row)

        while isinstance(result := await self.earlier.saved_answer(job.row, state), Candidate):
            with suppress(NotReleasable):  # it was retired, or a verdict came, since its screening
                await self._write(job, partial(reuse, result))
                break
        return result

    async def _answer(
        self, job: _Job, decided: StoredDecision | None, last: Stop | None, hold: Hold | None
    ) -> None:
        """Run the graph and finish. `last` is an attempt that failed as its sources changed."""
        await self.warm_up()
        row = job.row
        request = (row.question, row.collection, row.strategy, Budget.model_validate(row.budget))
        history = [Turn(**turn) for turn in row.history]
        for attempt in range(1, _ATTEMPTS + 1):
            start = await self.gatekeeper.first_state(*request, Scope(**row.scope), history)
            if last:
                start, decided = last.state.restarted(start.gates), None
                citations = last.state.best.draft.citations if last.state.best else []
                ids = [cited.document_id for cited in citations]
                indexed = self.documents.wait_until_indexed(row.collection, ids)
                with suppress(TimeoutError):  # behind a long ingestion, go on without them
                    await asyncio.wait_for(indexed, start.budget.seconds)
            last = await self._advance(job, start, decided)
            if await self._try_to_finish(job, last, attempt == _ATTEMPTS, hold):
                return
        raise Conflict("The documents that answer this kept changing.", "Ask again.")

    async def _advance(self, job: _Job, start: State, decided: StoredDecision | None) -> Stop:
        progress, topic = job.progress, f"step {job.row.id}"

        async def publish(state: State) -> None:
            progress.latest = state
            if progress.is_due(followed=self.notifier.is_watched(topic)):
                await self._write(job, progress.store)
                progress.recorded.update(state.read)
                self.notifier.announce(topic)

        thread = thread_of(job.row.id, job.lease.number)
        try:
            async with asyncio.timeout(start.budget.seconds + _GRACE_SECONDS):
                with self.graph_state.translate_errors():
                    return await advance(self._graph, thread, start, decided, publish)
        except TimeoutError:
            raise Unavailable(
                "The run went far past its time budget.",
                "Ask again when the service is less busy, or raise HINTGATE_BUDGET_SECONDS.",
            ) from None

    async def _try_to_finish(
        self, job: _Job, stop: Stop, last_try: bool, hold: Hold | None = None
    ) -> bool:
        """Finish the run. Return False if its documents changed, so that it must start again."""
        status = None
        while status is None and (last_try or not stop.state.stale):
            try:
                status = await self._finish(job, stop, hold)
            except NotReleasable as refused:
                if refused.why != "new_verdict":  # which may be about this very draft
                    break
        if status == "pending_review" or job.row.review_id:
            self.notifier.wake(outbox.TOPIC)
        number = job.lease.number
        await self.graph_state.discard_up_to(job.row.id, number - (status == "pending_review"))
        return status is not None

    async def _finish(self, job: _Job, stop: Stop, hold: Hold | None) -> str:
        """Screen the draft, store the outcome and return the run's status."""
        row, state, unanswered = job.row, stop.state, Unanswered()
        # A follow-up has only now been restated, and a reviewer may have answered meanwhile.
        if not (hold or state.outcome) and (row.follow_up or outcome(state) != "answered"):
            if isinstance(saved := await self._try_saved(job, state), Candidate):
                return "answered"
            hold = saved
        candidate = Candidate.of_run(state) if state.best else None
        if candidate and not state.outcome:
            if not hold and (stop.waiting or candidate.passed_by):
                screened = await screen(self.holds, candidate, state.standalone)
                if isinstance(screened, Hold):
                    hold = screened
                else:
                    candidate = screened
            if hold:
                # Its graph may have ended, so a decision will resume from the review's copy.
                await self.graph_state.discard(row.id, job.lease.number)
                read = sorted({*state.read, *hold.read})
                stop = Stop(state.model_copy(update={"hold": hold, "read": read}), waiting=True)
        if stop.waiting or (not state.outcome and outcome(state) == "abstained"):
            leads = await asyncio.to_thread(closest, self.agent.corpus, state)
            unanswered = Unanswered(leads, await self.earlier.unanswered(row, stop))
        outcome_of = (stop, candidate, unanswered, self.hooks, job.progress.recorded)
        return await self._write(job, lambda db, run: finish_run(db, run, *outcome_of))

    async def _fail(self, job: _Job, error: Exception) -> None:
        expected = isinstance(error, HintgateError)
        if not expected or (isinstance(error, ScorerFailure) and error.__cause__):
            log.error("Run %s failed", job.row.id, exc_info=error)

        def store(session: Session, row: RunRow) -> None:
            job.progress.store(session, row)
            fail(session, row, str(error) if expected else _INTERNAL_ERROR)

        await self._write(job, store)
        await self.graph_state.discard_up_to(job.row.id, job.lease.number)

    async def _write(self, job: _Job, work: Callable[[Session, RunRow], T]) -> T:
        def write(session: Session) -> T:
            result = work(session, row := fenced(session, job.lease))
            row.thread, row.trace = job.lease.number, tracing.traceparent()
            return result

        return await self.database.write(write, job.row.collection)
