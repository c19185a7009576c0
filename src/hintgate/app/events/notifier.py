"""Wakes the tasks that wait for a row to change. They then read the row, so no change is missed."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from hintgate.app.db.backends import Backends

Waiter = Callable[[float], Awaitable[None]]

_POLL_SECONDS = 0.5
_BACKLOG = 10_000


class Notifier:
    def __init__(self, backends: Backends, shared: bool) -> None:
        """`shared` is whether other processes write to the database too."""
        self._events = backends.events if shared else None
        self._work = backends.work
        self._shared = shared
        self._watching: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._outgoing: asyncio.Queue[str] = asyncio.Queue(_BACKLOG)
        self.closing = False

    def wake(self, topic: str) -> None:
        """Wake the topic's waiters in this process only."""
        for event in self._watching.get(topic, ()):
            event.set()

    def is_watched(self, topic: str) -> bool:
        """Whether anything in this process waits for the topic."""
        return topic in self._watching

    def announce(self, *topics: str) -> None:
        for topic in topics:
            self.wake(topic)
            if self._events:
                with suppress(asyncio.QueueFull):
                    self._outgoing.put_nowait(topic)

    async def notify_workers(self, topic: str) -> None:
        """Announce work. It has been sent when this returns, as a Lambda may then be frozen."""
        self.announce(topic)
        if self._work:
            await self._work.publish(topic)

    def close(self) -> None:
        """Wake all waiters, so that a request that waits for a run returns it as it is now."""
        self.closing = True
        for topic in list(self._watching):
            self.wake(topic)

    async def relay(self) -> None:
        """Exchange wake-ups with the other replicas, until it is cancelled."""
        if self._events:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._events.listen(self.wake))
                while True:
                    await self._events.publish(await self._outgoing.get())

    async def listen_for_work(self) -> None:
        if self._work:
            await self._work.listen(self.wake)

    @contextmanager
    def watch(self, topic: str) -> Iterator[Waiter]:
        """Yields a function that waits, up to a timeout, for a wake-up since its last call."""
        event = asyncio.Event()

        async def wait(seconds: float) -> None:
            must_poll = self._shared and not (self._events and self._events.listening)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, _POLL_SECONDS) if must_poll else seconds):
                    await event.wait()
            event.clear()

        self._watching[topic].add(event)
        try:
            yield wait
        finally:
            self._watching[topic].discard(event)
            if not self._watching[topic]:
                del self._watching[topic]
