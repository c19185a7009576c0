"""Takes waiting runs, as many as it has room for, and keeps their leases while they are driven."""

import asyncio
from collections import Counter, deque
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import RunRow
from hintgate.app.events.failures import logging_failures
from hintgate.app.events.notifier import Notifier
from hintgate.app.events.webhooks import outbox
from hintgate.app.runs import leases
from hintgate.app.runs.leases import Lane, Lease
from hintgate.app.runs.runner import Runner
from hintgate.errors import HintgateError

TOPIC = "runs"

_LOOK_EVERY = 2.0  # nobody announces that a lease has lapsed
_DECISIONS_AT_ONCE = 16
_REMEMBERED = 3000  # more than a command ever has waiting


class Worker:
    """At first it takes only what this process set going, which is all that a command should."""

    def __init__(
        self, database: Database, runner: Runner, notifier: Notifier, settings: Settings
    ) -> None:
        self._database = database
        self._runner = runner
        self._notifier = notifier
        self._lasts = timedelta(seconds=settings.lease_seconds)
        self._room: dict[Lane, int] = {
            "asked": settings.runs_at_once,
            "decided": _DECISIONS_AT_ONCE,
            "listed": 1,
            "suspect": 1,
        }
        self._held: dict[Lease, asyncio.Task[None]] = {}
        self._own: deque[str] | None = deque(maxlen=_REMEMBERED)
        self._taking = asyncio.Lock()
        self.draining = False

    async def schedule(self, run_ids: Collection[str]) -> None:
        """Have these, whose records say `running`, driven here or elsewhere."""
        if self._own is not None:
            self._own.extend(run_ids)
        await self._notifier.notify_workers(TOPIC)

    def take_any(self) -> None:
        self._own = None
        self._notifier.wake(TOPIC)

    async def run(self) -> None:
        with self._notifier.watch(TOPIC) as news:
            while True:
                with logging_failures("No run could be taken"):
                    while await self._take():
                        pass
                await news(_LOOK_EVERY)

    async def keep_leases(self) -> None:
        while True:
            await asyncio.sleep(self._lasts.total_seconds() / 4)
            with logging_failures("The leases could not be renewed"):
                await self._renew(dict(self._held))

    async def until_idle(self) -> None:
        """Until it holds no run, and none waits that it would take."""
        while await self._take() or self._held:
            if self._held:
                await asyncio.wait(self._held.values(), return_when=asyncio.FIRST_COMPLETED)

    async def drain(self, seconds: float) -> None:
        """Take no more. What does not finish in time is handed back, for another to go on with."""
        self.draining = True
        async with self._taking:  # what is being taken just now is held too
            pass
        if self._held and seconds:
            await asyncio.wait(self._held.values(), timeout=seconds)
        if unfinished := dict(self._held):
            for task in unfinished.values():
                task.cancel()
            await asyncio.wait(unfinished.values())
            with suppress(HintgateError):  # then the leases lapse instead
                await self._database.write(lambda session: leases.give_back(session, unfinished))
                await self._notifier.notify_workers(TOPIC)

    async def _take(self) -> bool:
        """Whether it is worth looking again at once."""
        async with self._taking:
            if self.draining or self._own == deque():
                return False
            busy = Counter(lease.lane for lease in self._held)
            room = {lane: most - busy[lane] for lane, most in self._room.items()}
            only = [] if self._own is None else [RunRow.id.in_([*self._own])]
            # One of ours whose lease has lapsed is renewed, not started again.
            held = [lease.run_id for lease in self._held]
            ours = RunRow.id.in_(held) & RunRow.leased_until.is_not(None)
            wanted = await self._database.read(lambda x: leases.waiting(x, room, ~ours, *only))
            if not wanted:
                return False
            taken = await self._database.write(
                lambda x: leases.take(x, wanted, now() + self._lasts)
            )
            for lease in taken:
                self._held[lease] = asyncio.create_task(self._drive(lease))
            return len(taken) < len(wanted)

    async def _renew(self, held: dict[Lease, asyncio.Task[None]]) -> None:
        if held:
            lost = await self._database.update(lambda x: leases.renew(x, held, now() + self._lasts))
            for lease in lost:
                held[lease].cancel()
                await asyncio.wait([held[lease]])
                await self._runner.abandon(lease)

    async def _drive(self, lease: Lease) -> None:
        run_id = lease.run_id
        try:
            with logging_failures(f"Run {run_id} will go on when its lease has lapsed"):
                await self._runner.drive(lease)
        finally:
            del self._held[lease]
            self._notifier.announce(f"step {run_id}", f"stop {run_id}")
            for topic in (TOPIC, outbox.TOPIC):
                self._notifier.wake(topic)
