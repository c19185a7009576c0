"""What replicas may share besides the records and the index. With none of it, one process does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from hintgate.graph.policies.chat.hinting import HintCache


class Relay(Protocol):
    """Carries wake-ups between processes. They may be lost, since the records hold the facts."""

    @property
    def listening(self) -> bool: ...

    async def publish(self, topic: str) -> None:
        """Never raises."""

    async def listen(self, hear: Callable[[str], None]) -> None:
        """Until it is cancelled, through any outage."""


class Counters(Protocol):
    async def add(self, key: str, seconds: int) -> int:
        """Count one more, in a count that lasts so long. Gives it, or 0 in an outage."""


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
