"""What every provider's chat model shares: it learns which request fields the model refuses.

No table knows every model, and a gateway or a deployment name hides which one answers.
"""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hintgate.errors import ModelUnavailable, RequestRefused
from hintgate.graph.policies.chat.model import Effort, Reply, Request, halved

log = logging.getLogger(__name__)

_CAP = re.compile(r"max(?:imum)?[ _]?(?:completion[ _]|output[ _]|new[ _])?tokens|max_gen_len")
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window|limit)|too long|too many input|max_model_len"
)
_EFFORT = re.compile(r"effort|think|reasoning|output_config")
_UNKNOWN_FIELD = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted")


@dataclass(frozen=True)
class Options:
    temperature: float | None
    effort: Effort | None
    completion_tokens: bool = False
    """Whether the cap is called max_completion_tokens. Only OpenAI's API has two names for it."""


class HostedChat(ABC):
    provider: str
    context_remedy = "Choose a model with a larger context."

    def __init__(self, name: str, options: Options, thinks: bool, deprecated: bool) -> None:
        self.name = name
        self.thinks = thinks
        self.deprecated = deprecated
        self._options = options

    @abstractmethod
    async def _send(self, request: Request, options: Options, cache_prompt: bool) -> Reply:
        """Send one request. Raises RequestRefused if the provider finds it invalid."""

    async def reply(self, request: Request, cache_prompt: bool = False) -> Reply:
        """Send the request, and again without any field that is refused. A refusal is free."""
        options = initial = self._options
        tried = set()
        while True:
            tried.add((options, request.headroom))
            try:
                reply = await self._send(request, options, cache_prompt)
            except RequestRefused as refusal:
                fallbacks = _fallbacks(options, request.headroom, refusal.detail.lower())
                if not (untried := [change for change in fallbacks if change not in tried]):
                    log.warning("The provider of %s said: %s", self.name, refusal.detail)
                    raise self._translate(refusal) from refusal
                options, request = untried[0][0], replace(request, headroom=untried[0][1])
            else:
                if options not in (initial, self._options):
                    log.info("%s refused %s, and is now sent %s.", self.name, initial, options)
                    self._options = options
                return reply

    def _translate(self, refusal: RequestRefused) -> ModelUnavailable:
        if _OVERFLOW.search(message := refusal.detail.lower()):
            cause = f"The passages do not fit into the context of {self.name}."
            return ModelUnavailable(cause, self.context_remedy)
        if _CAP.search(message):
            cause = f"{self.name} refused the limit on the length of its reply."
            return ModelUnavailable(cause, "Lower HINTGATE_ANSWER_TOKENS.")
        return ModelUnavailable(refusal.cause, refusal.remedy)


def _fallbacks(options: Options, headroom: int, message: str) -> Iterator[tuple[Options, int]]:
    """What to try next, likeliest first, going by the field that the refusal names."""
    if "temperature" in message:
        yield replace(options, temperature=None), headroom
    if _CAP.search(message) and _UNKNOWN_FIELD.search(message):
        yield replace(options, completion_tokens=not options.completion_tokens), headroom
    if _CAP.search(message) or _OVERFLOW.search(message):
        yield options, halved(headroom)
        return
    if _EFFORT.search(message) and options.effort:
        yield replace(options, effort="low" if options.effort == "none" else None), headroom
    # The message names nothing that helps, so each optional field is dropped in turn.
    yield options, 0
    yield replace(options, effort=None), 0
    yield replace(options, effort=None, temperature=None), 0
