"""Works through the questions from Slack. Any number of replicas may do it at once."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from hintgate.app.db.database import Database, now
from hintgate.app.events.failures import log_failure, logging_failures
from hintgate.app.events.notifier import Notifier
from hintgate.app.slack import repository
from hintgate.app.slack.api import Refused
from hintgate.app.slack.asking import Asking
from hintgate.app.slack.lease import Lease, LeaseLost
from hintgate.app.slack.posting import Posting
from hintgate.errors import Busy

_RUNNING_SECONDS = 0.25
_IDLE_SECONDS = 1.0
_SWEEP_SECONDS = 60
_SWEEP_SHARE = 0.1  # of the time, however many questions there are
_FIRST_PAUSE = 2.0  # also lets a post that timed out arrive, before it is looked for
_LONGEST_PAUSE = 120
_DOUBLINGS = 16
_REFUSAL_SLOWER = 30  # from a minute up to an hour, as a person has to mend it
_WORTH_WAITING = 10  # for a retry, where the next chance is the schedule's


@dataclass
class SlackWorker:
    database: Database
    notifier: Notifier
    asking: Asking
    posting: Posting
    finish_runs: Callable[[], Awaitable[None]]
    _journal: int = -1
    _next_sweep: float = 0
    _rest_until: float = 0

    async def run(self) -> None:
        if not self.database.shared:  # this process holds the home, so the holders are dead
            with logging_failures("Slack's questions will be taken up when their leases end"):
                await self.database.update(repository.expire_leases)
        with self.notifier.watch(repository.TOPIC) as wait:
            while True:
                running = False
                with logging_failures("Slack's questions will be tried again"):
                    poll = await self.database.read(repository.poll)
                    running = poll.running
                    if await self._sweep_if_needed(poll.journal) or poll.has_work:
                        while await self._work():
                            running = True  # it may have started a run
                await wait(_RUNNING_SECONDS if running else _IDLE_SECONDS)

    async def catch_up(self, scheduled: bool) -> None:
        if scheduled:
            await self._sweep(drop=True)
        while not self.notifier.closing:
            if await self._work():
                await self.finish_runs()
                continue
            due = await self.database.read(repository.next_due)
            if due is None or (pause := (due - now()).total_seconds()) > _WORTH_WAITING:
                return
            await asyncio.sleep(max(0, pause))

    async def _sweep_if_needed(self, position: int) -> bool:
        """Return whether it swept.

        Decisions, erasures and changes of access are in the journal. The rest can wait.
        """
        if (began := time.monotonic()) < self._rest_until:
            return False
        overdue = began >= self._next_sweep
        if needed := overdue or position != self._journal:
            await self._sweep(drop=overdue)
            self._journal = position
            self._rest_until = began + (time.monotonic() - began) / _SWEEP_SHARE
        if overdue:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        return needed

    async def _sweep(self, drop: bool) -> None:
        if changed := await self.database.read(repository.changed):
            await self.database.update(lambda session: repository.make_due(session, changed))
        if drop:
            await self.database.update(repository.drop_old)

    async def _work(self) -> bool:
        """Handle some questions, in order within each channel. Return whether there were any."""
        if moved := await self.database.read(repository.stopped_waiting):
            await self.database.update(lambda session: repository.make_due(session, moved))
        by_channel = defaultdict[str, list[str]](list)
        for question_id, channel in await self.database.read(repository.due):
            by_channel[channel].append(question_id)

        async def in_order(ids: list[str]) -> None:
            for question_id in ids:
                with suppress(LeaseLost):
                    await self._handle(question_id)

        work = map(in_order, by_channel.values())
        for outcome in await asyncio.gather(*work, return_exceptions=True):
            if outcome is not None:
                raise outcome
        return bool(by_channel)

    async def _handle(self, question_id: str) -> None:
        row = await self.database.update(lambda session: repository.claim(session, question_id))
        if row is None:
            return
        lease = Lease(self.database, row)
        try:
            async with asyncio.timeout(repository.LEASE.total_seconds() * 2 / 3):
                if row.text is not None:
                    await self.asking.start(lease)
                await self.posting.bring_up_to_date(lease)
        except LeaseLost:
            raise
        except asyncio.CancelledError:
            with suppress(Exception):  # the lease ends by itself
                await _retry(lease, _FIRST_PAUSE)
            raise
        except Exception as error:
            log_failure("A reply in Slack will be tried again", error)
            pause = min(_FIRST_PAUSE * 2 ** min(row.attempts, _DOUBLINGS), _LONGEST_PAUSE)
            if isinstance(error, Busy):  # at least as long as was asked for
                pause = max(error.retry_after, pause / 2)
            refused = isinstance(error, Refused)
            # Only refusals are given up on, so an outage does not use up their attempts.
            counts = refused or row.attempts < _DOUBLINGS
            await _retry(lease, pause * (_REFUSAL_SLOWER if refused else 1), counts)
        else:
            await lease.save(leased_until=None, attempts=0)


async def _retry(lease: Lease, seconds: float, counts: bool = False) -> None:
    due_at = now() + timedelta(seconds=seconds)
    await lease.save(leased_until=None, due_at=due_at, attempts=lease.row.attempts + counts)
