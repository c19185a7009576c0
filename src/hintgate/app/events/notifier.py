"""Wakes whoever waits for a record to change. They then read the record, so no news is lost."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from hintgate.app.db.backends import Backends

Waiter = Callable[[float], Awaitable[None]]

_UNAIDED_SECONDS = 0.5
_BACKLOG = 10_000


class Notifier:
    def __init__(self, backends: Backends, shared: bool) -> None:
        """`shared` is whether other processes change the records too."""
        self._events = backends.events if shared else None
        self._work = backends.work
        self._shared = shared
        self._watching: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._outgoing: asyncio.Queue[str] = asyncio.Queue(_BACKLOG)
        self.closing = False

    def wake(self, topic: str) -> None:
        """In this process only."""
        for event in self._watching.get(topic, ()):
            event.set()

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
        """Has requests that wait for a run answer with it as it stands."""
        self.closing = True
        for topic in list(self._watching):
            self.wake(topic)

    async def relay(self) -> None:
        """Until it is cancelled."""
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
        """Gives a function that waits, for some seconds at most, for news since its last call."""
        event = asyncio.Event()

        async def wait(seconds: float) -> None:
            deaf = self._shared and not (self._events and self._events.listening)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, _UNAIDED_SECONDS) if deaf else seconds):
                    await event.wait()
            event.clear()

        self._watching[topic].add(event)
        try:
            yield wait
        finally:
            self._watching[topic].discard(event)
            if not self._watching[topic]:
                del self._watching[topic]
