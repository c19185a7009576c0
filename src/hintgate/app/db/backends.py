"""What replicas may share besides the database and the index. One process needs none of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from hintgate.graph.policies.chat.hinting import HintCache


class Relay(Protocol):
    """Carries wake-ups between processes. They may be lost, since the database has the facts."""

    @property
    def listening(self) -> bool: ...

    async def publish(self, topic: str) -> None:
        """Send a wake-up. Never raises."""

    async def listen(self, on_message: Callable[[str], None]) -> None:
        """Call back with each topic, through any outage, until it is cancelled."""


class Counters(Protocol):
    async def add(self, key: str, seconds: int) -> int:
        """Increment a counter that expires in `seconds`. Returns the count, or 0 in an outage."""


class Files(Protocol):
    """Blocking. A failure is raised as Unavailable."""

    def put(self, key: str, content: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def delete(self, key: str) -> None: ...


@dataclass(frozen=True)
class Backends:
    hints: HintCache | None = None
    events: Relay | None = None
    """Reaches every replica."""
    work: Relay | None = None
    """Reaches one worker, and starts one where none is running."""
    counters: Counters | None = None
    files: Files | None = None
