"""So many requests a minute for each caller."""

import time
from collections import Counter

from hintgate.app.db.backends import Counters
from hintgate.errors import Busy
from hintgate.text.digest import digest

_DEFAULT = 600
_WINDOW = 60


class RateLimit:
    """Each process also counts by itself, so that some limit holds while Redis is away."""

    def __init__(self, most: int | None, shared: Counters | None) -> None:
        self._most = most
        self._shared = shared
        self._window = 0
        self._counts: Counter[str] = Counter()

    async def admit(self, name: str, controlled: bool) -> None:
        """With no access control there is no limit, unless one was set."""
        most = self._most if self._most is not None else _DEFAULT if controlled else 0
        if not most:
            return
        window, elapsed = divmod(int(time.time()), _WINDOW)
        if window != self._window:
            self._window, self._counts = window, Counter()
        self._counts[name] += 1
        count = self._counts[name]
        if self._shared and count <= most:
            count = await self._shared.add(f"{digest(name)}:{window}", 2 * _WINDOW)
        if count > most:
            raise Busy(f"{name} has made more than {most} requests in a minute.", _WINDOW - elapsed)
