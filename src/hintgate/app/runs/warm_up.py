"""Loads the models and waits for the index, once and outside every run's time budget."""

import asyncio
from collections.abc import Awaitable, Callable


class WarmUp:
    def __init__(self, prepare: Callable[[], Awaitable[None]]) -> None:
        self._prepare = prepare
        self._lock = asyncio.Lock()
        self.done = False

    @property
    def in_progress(self) -> bool:
        return self._lock.locked()

    async def __call__(self) -> None:
        async with self._lock:
            if not self.done:
                await self._prepare()
                self.done = True
