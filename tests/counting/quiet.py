"""Tells a request's work from polling, and when all that the request set off has ended."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

_LONG_SECONDS, _DAY = 0.2, 86_400
_PATIENCE_SECONDS = 30


class Quiet:
    """While it watches, no long timer of the event loop fires, so only wake-ups start work."""

    def __init__(self, wire):
        self._wire, self._in_threads, self._skipped = wire, set(), 0

    @contextmanager
    def watching(self):
        loop, submit = asyncio.get_running_loop(), ThreadPoolExecutor.submit
        call_at, clock = loop.call_at, loop.time

        def postponed(when, *rest, **named):
            held = when - loop.time() >= _LONG_SECONDS and not self._skipped
            return call_at(when + _DAY * held, *rest, **named)

        def noted(pool, *work, **named):
            self._in_threads.add(future := submit(pool, *work, **named))
            future.add_done_callback(self._in_threads.discard)
            return future

        with (
            patch.multiple(loop, call_at=postponed, time=lambda: clock() + self._skipped),
            patch.object(ThreadPoolExecutor, "submit", noted),
        ):
            yield self

    def resume_polling(self):
        self._skipped, self._wire.ignored = _DAY, None

    async def after(self, work):
        """Return the work's result once no thread is busy and the database is left alone."""
        task, calm, trips = asyncio.ensure_future(work), 0, None
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while calm < 3:
            await asyncio.sleep(0.004)
            busy = not task.done(), len(self._in_threads), len(self._wire.waiting)
            assert time.monotonic() < deadline, f"it ends only by polling, if at all: {busy}"
            calm = 0 if any(busy) or trips != self._wire.count.round_trips else calm + 1
            trips = self._wire.count.round_trips
        return task.result()
