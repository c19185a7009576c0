import asyncio
import random
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.db.tables import RunRow
from hintgate.app.documents import provenance
from hintgate.app.events.notifier import Notifier
from hintgate.app.runs import leases, listing
from hintgate.app.runs.admission import queue_of
from hintgate.app.runs.conversations import conversation_for, history_of
from hintgate.app.runs.leases import Lane, Lease
from hintgate.app.runs.listing import RunSelection
from hintgate.app.runs.schemas import Ask, Run
from hintgate.app.runs.stream import Event, Position, events_after
from hintgate.app.runs.visibility import run_as_seen_by, visible_run
from hintgate.app.runs.worker import Reserve, Worker
from hintgate.errors import InvalidInput
from hintgate.graph.state import Step
from hintgate.text.digest import digest

_POLL_SECONDS = 5.0
_QUIET_SECONDS = 5.0
_LISTED_LIMIT = 10_000

_Stored = tuple[list[str], dict[Lease, RunRow]]
"""The runs that are to be executed, and those of them that are leased already."""


@dataclass(frozen=True)
class Runs:
    database: Database
    worker: Worker
    notifier: Notifier
    settings: Settings

    async def ask(
        self, caller: Principal, request: Ask, key: str | None = None, thread: Sequence[str] = ()
    ) -> Run:
        """Start a run. A request with the idempotency `key` of an earlier one gets that run.

        `thread` names earlier runs, anyone's, that were shown where the caller asks.
        """
        question = request.checked(caller)
        hashed = digest(request.model_dump_json(exclude={"wait", "stream"}, exclude_defaults=True))
        repeated = select(RunRow.id, RunRow.request_digest)
        repeated = repeated.filter_by(asker=caller.name, idempotency_key=key)
        # Drawn before anything is known of the run, so nothing can bias the sample.
        sampled = random.random() < self.settings.audit_rate

        def store(session: Session, reserve: Reserve) -> _Stored:
            queue = queue_of(session, caller, request.collection, "asked")
            if key and (earlier := session.execute(repeated).first()):
                if earlier.request_digest != hashed:
                    raise InvalidInput(
                        "This Idempotency-Key was used for another request.", "Use a new key."
                    )
                return [earlier.id], {}
            queue.require_room(session, self.settings.queue_limit - 1)
            row = self._new_row(caller, request, question)
            turns, earlier_runs = history_of(session, caller, request, thread)
            row.conversation_id = conversation_for(session, caller, request)
            row.history, row.follow_up = [turn.model_dump() for turn in turns], bool(turns)
            provenance.inherit(session, row.id, earlier_runs)
            row.idempotency_key, row.request_digest = key, hashed
            row.audit = "sample" if sampled else None
            session.add(row)
            until = None if queue.waiting else reserve()
            return [row.id], {leases.grant(row, "asked", until): row} if until else {}

        return await self._start(caller, store, "asked", request.collection, request.wait)

    async def follow_up(self, caller: Principal, run_id: str, question: str) -> Run:
        """Start a run under an earlier one, with its collection, groups, date and filter."""
        run = await self._read(caller, run_id)
        request = Ask(
            question=question,
            follows=run_id,
            collection=run.collection,
            groups=caller.shared_with(run.scope),
            as_of=None if run.scope.current else run.scope.as_of,
            filter=run.scope.filter,
            wait=0,
        )
        return await self.ask(caller, request)

    async def ask_for_audit(self, caller: Principal, collection: str, questions: list[str]) -> None:
        def store(session: Session, _: Reserve) -> _Stored:
            queue = queue_of(session, caller, collection, "listed")
            queue.require_room(session, _LISTED_LIMIT - len(questions))
            requests = [Ask(question=question, collection=collection) for question in questions]
            rows = [self._new_row(caller, request, request.question) for request in requests]
            for row in rows:
                row.audit, row.lane = "list", "listed"
            session.add_all(rows)
            return [row.id for row in rows], {}

        await self._start(caller, store, "listed", collection, 0)

    async def start(
        self,
        caller: Principal,
        commit: Callable[[Session], list[str]],
        wait: float,
        then: Callable[[], Awaitable[None]] | None = None,
        collection: str | None = None,
    ) -> Run:
        """Schedule the runs that `commit` sets `running` and returns. Wait for the first.

        `then` is called once they are scheduled, even if the caller has left.
        """

        def store(session: Session, reserve: Reserve) -> _Stored:
            run_ids, until = commit(session), reserve()
            return run_ids, leases.take_decided(session, run_ids[0], until) if until else {}

        return await self._start(caller, store, "decided", collection, wait, then)

    async def page(self, caller: Principal, wanted: RunSelection) -> listing.RunList:
        return await self.database.read(lambda db: listing.list_runs(db, caller, wanted))

    async def conversations(
        self, caller: Principal, wanted: RunSelection
    ) -> listing.ConversationList:
        return await self.database.read(lambda db: listing.list_conversations(db, caller, wanted))

    async def conversation(self, caller: Principal, run_id: str, turn: str) -> listing.Conversation:
        return await self.database.read(
            lambda db: listing.conversation_of(db, caller, run_id, turn)
        )

    async def recent_changes(self, caller: Principal) -> list[listing.RunSummary]:
        return await self.database.read(lambda db: listing.recent_changes(db, caller))

    async def rename_asker(self, caller: Principal, name: str) -> None:
        """Move the caller's runs to another name, where names are chosen and prove nothing."""
        caller.require_everywhere(Role.ADMIN)
        own = update(RunRow).filter_by(asker=caller.name, idempotency_key=None)
        moved = own.values(asker=name, updated_at=RunRow.updated_at)
        await self.database.write(lambda session: session.execute(moved))

    async def all_steps(self, caller: Principal, run_id: str) -> list[Step]:
        """Return the run's steps in full, with the text that was derived from a draft."""
        caller.require(Role.REVIEWER)
        row = await self.database.read(lambda session: visible_run(session, caller, run_id))
        return [Step.model_validate(step) for step in row.steps]

    async def get(self, caller: Principal, run_id: str, wait: float = 0) -> Run:
        """Return the run once it is no longer `running`, or after `wait` seconds."""
        return await self._wait(caller, run_id, wait, started_here=False)

    async def follow(self, caller: Principal, seen: Position, wait: float) -> AsyncIterator[Event]:
        """Yield the run's events until it ends, or has waited `wait` seconds for a reviewer."""
        deadline = 0.0
        with self.notifier.watch(f"step {seen.run_id}") as wait_for_change:
            while not seen.ended:
                run, before = await self._read(caller, seen.run_id), seen
                for event in events_after(run, before):
                    seen = event.position
                    yield event
                if seen != before or not deadline:
                    deadline = time.monotonic() + wait
                left = deadline - time.monotonic() if run.status != "running" else _POLL_SECONDS
                if seen.ended or left <= 0 or self.notifier.closing:
                    return
                await wait_for_change(min(left, _POLL_SECONDS))

    async def _start(
        self,
        caller: Principal,
        store: Callable[[Session, Reserve], _Stored],
        lane: Lane,
        collection: str | None,
        wait: float,
        then: Callable[[], Awaitable[None]] | None = None,
    ) -> Run:
        """`store` may lease a run to this process, if it can reserve a place in the `lane`."""

        async def store_and_start() -> tuple[str, bool]:
            with self.worker.room_for_one(lane) as reserve:
                run_ids, taken = await self.database.write(
                    lambda db: store(db, reserve), collection
                )
                self.worker.start(taken, min(wait, _QUIET_SECONDS))
            if len(run_ids) > len(taken):
                await self.worker.schedule(run_ids)
            if then:
                await then()
            return run_ids[0], bool(taken)

        # Shielded, or a caller who left in between would leave a run that no worker is told of.
        run_id, started_here = await asyncio.shield(store_and_start())
        return await self._wait(caller, run_id, wait, started_here)

    async def _wait(self, caller: Principal, run_id: str, wait: float, started_here: bool) -> Run:
        deadline, unchanged = time.monotonic() + wait, started_here
        with self.notifier.watch(f"stop {run_id}") as wait_for_change:
            while True:
                left = 0 if self.notifier.closing else deadline - time.monotonic()
                if left <= 0 or not (unchanged and self.worker.holds(run_id)):
                    run = await self._read(caller, run_id)
                    if run.status != "running" or left <= 0:
                        return run
                    unchanged = True  # for as long as this process drives it
                await wait_for_change(min(left, _POLL_SECONDS))

    async def _read(self, caller: Principal, run_id: str) -> Run:
        return await self.database.peek(lambda session: run_as_seen_by(session, caller, run_id))

    def _new_row(self, caller: Principal, request: Ask, question: str) -> RunRow:
        return RunRow(
            id=uuid.uuid4().hex,
            question=question,
            collection=request.collection,
            strategy=request.strategy or self.settings.strategy,
            budget=self.settings.budget.model_dump(),
            asker=caller.name,
            scope=request.scope(caller).model_dump(mode="json"),
            follows=request.follows,
        )
