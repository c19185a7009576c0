"""Limits each caller's requests per minute."""

import time
from collections import Counter

from hintgate.app.db.backends import Counters
from hintgate.errors import Busy
from hintgate.text.digest import digest

_DEFAULT = 600
_WINDOW = 60


class RateLimit:
    """Each process also counts by itself, so that some limit holds in a Redis outage."""

    def __init__(self, limit: int | None, shared: Counters | None) -> None:
        self._limit = limit
        self._shared = shared
        self._window = 0
        self._counts: Counter[str] = Counter()

    async def admit(self, name: str, controlled: bool) -> None:
        """Count a request, or raise Busy. With no access control, only a set limit applies."""
        limit = self._limit if self._limit is not None else _DEFAULT if controlled else 0
        if not limit:
            return
        window, elapsed = divmod(int(time.time()), _WINDOW)
        if window != self._window:
            self._window, self._counts = window, Counter()
        self._counts[name] += 1
        count = self._counts[name]
        if self._shared and count <= limit:
            count = await self._shared.add(f"{digest(name)}:{window}", 2 * _WINDOW)
        if count > limit:
            cause = f"{name} has made more than {limit} requests in a minute."
            raise Busy(cause, _WINDOW - elapsed)
