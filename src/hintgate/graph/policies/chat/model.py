"""What the chat policy needs from a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from hintgate.prompts import Prompt

Ending = Literal["complete", "cut off", "refused", "malformed"]
Effort = Literal["none", "low", "medium", "high"]

_LEAST_HEADROOM = 250


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    """The system text. It is the same for every question, so a provider can cache it."""
    turns: tuple[str, ...]
    """The user's and the model's, by turns."""
    max_tokens: int
    """What the reply itself may need."""
    headroom: int = 0
    """Tokens beyond that, since providers count a model's thinking as part of its reply."""

    @property
    def cap(self) -> int:
        return self.max_tokens + self.headroom


@dataclass(frozen=True)
class Tokens:
    input: int
    """Those read from the cache or written to it included."""
    output: int
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{name: count + getattr(other, name) for name, count in vars(self).items()})


@dataclass(frozen=True)
class Reply:
    text: str
    ending: Ending = "complete"
    tokens: Tokens | None = None


class ChatModel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def provider(self) -> str: ...

    @property
    def thinks(self) -> bool:
        """False only if it is known to reply without thinking first."""

    @property
    def deprecated(self) -> bool:
        """Whether its provider is known to be retiring it."""

    async def reply(self, request: Request, cache_prompt: bool = False) -> Reply:
        """One attempt. Raises ModelBusy if another may work, and else ModelUnavailable."""


class Batches(Protocol):
    """Many requests as one slow, cheap job. These block."""

    @property
    def fewest(self) -> int: ...

    def check(self) -> None: ...

    def submit(self, name: str, requests: Mapping[str, Request]) -> str:
        """Starts a job and returns its id."""

    def outcome(self, name: str, job: str) -> tuple[str, dict[str, Reply]] | None:
        """How it ended, and the replies that there are. None while it runs."""

    def discard(self, name: str) -> None: ...


def halved(headroom: int) -> int:
    """The next headroom to try when this one is too much. It ends at 0."""
    return headroom // 2 if headroom >= 2 * _LEAST_HEADROOM else 0


def rough_tokens(*texts: str) -> int:
    """A high estimate: English has about four bytes to a token, and Japanese about three."""
    return sum(len(text.encode()) for text in texts) // 3
