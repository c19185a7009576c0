"""Takes waiting runs up to its capacity, and renews their leases while it executes them."""

import asyncio
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import RunRow
from hintgate.app.events.failures import logging_failures
from hintgate.app.events.notifier import Notifier
from hintgate.app.runs import leases
from hintgate.app.runs.leases import Lane, Lease
from hintgate.app.runs.progress import Progress
from hintgate.app.runs.runner import Runner
from hintgate.errors import HintgateError

TOPIC = "runs"

Reserve = Callable[[], datetime | None]
"""Keeps a place for a run, if there is one, and returns when its lease ends.

It is called inside the transaction, so that one which waits for a lock keeps no place meanwhile.
"""

_POLL_SECONDS = 2.0  # nobody announces that a lease has expired
_FIXED_CAPACITY: dict[Lane, int] = {"decided": 16, "listed": 1, "suspect": 1}
_MAX_LOCAL_RUNS = 3000  # more than a command ever has waiting


class Worker:
    """Until `accept_all_runs`, it takes only this process's own runs, as a command should."""

    def __init__(
        self, database: Database, runner: Runner, notifier: Notifier, settings: Settings
    ) -> None:
        self._database = database
        self._runner = runner
        self._notifier = notifier
        self._lease_time = timedelta(seconds=settings.lease_seconds)
        self._capacity: dict[Lane, int] = {"asked": settings.runs_at_once, **_FIXED_CAPACITY}
        self._held: dict[Lease, asyncio.Task[None]] = {}
        self._local_runs: deque[str] | None = deque(maxlen=_MAX_LOCAL_RUNS)
        self._taking = asyncio.Lock()
        self._reserved: dict[object, Counter[Lane]] = {}
        self._reserving = threading.Lock()
        self._looping = False
        self._behind = False  # whether runs may be waiting for room here
        self.draining = False

    @contextmanager
    def room_for_one(self, lane: Lane) -> Iterator[Reserve]:
        """Yield a way to spare a run the queue and its transactions, and `start` it here."""
        place = object()

        def reserve() -> datetime | None:
            with self._reserving:
                self._reserved.pop(place, None)  # by an earlier attempt
                if self.draining or not self._looping or self._free()[lane] <= 0:
                    return None
                self._reserved[place] = Counter([lane])
            return now() + self._lease_time

        try:
            yield reserve
        finally:
            self._reserved.pop(place, None)
            self._look_again()

    def start(self, taken: Mapping[Lease, RunRow], quiet_seconds: float = 0) -> None:
        """Execute leased runs. Their steps need not be stored for the first `quiet_seconds`."""
        for lease, row in taken.items():
            self._remember([row.id])
            progress = Progress(quiet_until=time.monotonic() + quiet_seconds)
            self._held[lease] = asyncio.create_task(self._drive(lease, row, progress))

    def holds(self, run_id: str) -> bool:
        return any(lease.run_id == run_id for lease in self._held)

    def _remember(self, run_ids: Collection[str]) -> None:
        """Count these among this process's own runs, should they have to be taken again."""
        if self._local_runs is not None:
            self._local_runs.extend(run_ids)

    async def schedule(self, run_ids: Collection[str]) -> None:
        """Have a worker, here or elsewhere, execute these runs, whose status is `running`."""
        self._remember(run_ids)
        await self._notifier.notify_workers(TOPIC)

    def accept_all_runs(self) -> None:
        self._local_runs = None
        self._notifier.wake(TOPIC)

    async def run(self) -> None:
        self._looping = True
        with self._notifier.watch(TOPIC) as wait:
            while True:
                with logging_failures("No run could be taken"):
                    await self._take()
                await wait(_POLL_SECONDS)

    async def keep_leases(self) -> None:
        while True:
            await asyncio.sleep(self._lease_time.total_seconds() / 4)
            with logging_failures("The leases could not be renewed"):
                if self._held:
                    await self._renew(dict(self._held))

    async def until_idle(self) -> None:
        """Wait until it holds no run, and none is waiting that it would take."""
        while True:
            await self._take()
            if self._held:
                await asyncio.wait(self._held.values(), return_when=asyncio.FIRST_COMPLETED)
            elif self.draining or not self._behind or self._reserved:
                return

    async def drain(self, seconds: float) -> None:
        """Take no more. Runs that do not finish in time are left for another worker to resume."""
        with self._reserving:
            self.draining = True
        async with self._taking:  # what is being taken just now is held too
            while self._reserved:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        if self._held and seconds:
            await asyncio.wait(self._held.values(), timeout=seconds)
        if unfinished := dict(self._held):
            for task in unfinished.values():
                task.cancel()
            await asyncio.wait(unfinished.values())
            with suppress(HintgateError):  # then the leases expire instead
                await self._database.write(lambda session: leases.relinquish(session, unfinished))
                await self._notifier.notify_workers(TOPIC)

    async def _take(self) -> None:
        """Lease and start as many waiting runs as there is room for."""
        async with self._taking:
            if self.draining or self._local_runs == deque():
                return
            # A run held here whose lease has expired is renewed, not started again.
            held = RunRow.id.in_([lease.run_id for lease in self._held])
            where = [~(held & RunRow.leased_until.is_not(None))]
            if self._local_runs is not None:
                where.append(RunRow.id.in_([*self._local_runs]))
            lanes = await self._database.peek(lambda db: leases.lanes_waiting(db, *where))
            with self._reserving:
                free = self._free()
                wanted = +Counter({lane: free[lane] for lane in lanes})
                if wanted:
                    self._reserved[self] = wanted
            self._behind = bool(lanes)
            if not wanted:
                return
            try:
                taken = await self._database.write(
                    lambda db: leases.take(db, wanted, now() + self._lease_time, *where)
                )
                self.start(taken)
            finally:
                del self._reserved[self]
            got = Counter(lease.lane for lease in taken)
            self._behind = any(got[lane] == wanted[lane] for lane in lanes)

    def _free(self) -> dict[Lane, int]:
        """Any thread may call this, so it goes through copies."""
        busy = sum([*self._reserved.values()], Counter(lease.lane for lease in [*self._held]))
        return {lane: limit - busy[lane] for lane, limit in self._capacity.items()}

    def _look_again(self) -> None:
        if self._behind:
            self._notifier.wake(TOPIC)

    async def _renew(self, held: dict[Lease, asyncio.Task[None]]) -> None:
        lost = await self._database.update(
            lambda session: leases.renew(session, held, now() + self._lease_time)
        )
        for lease in lost:
            held[lease].cancel()
            await asyncio.wait([held[lease]])
            await self._runner.abandon(lease)

    async def _drive(self, lease: Lease, row: RunRow, progress: Progress) -> None:
        run_id = lease.run_id
        try:
            with logging_failures(f"Run {run_id} will resume when its lease expires"):
                await self._runner.drive(lease, row, progress)
        finally:
            del self._held[lease]
            self._notifier.announce(f"step {run_id}", f"stop {run_id}")
            self._look_again()
