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
        """One request. Raises RequestRefused if the provider finds it invalid."""

    async def reply(self, request: Request, cache_prompt: bool = False) -> Reply:
        """A refused request costs nothing, so it is sent again without what was refused."""
        options = first = self._options
        tried = set()
        while True:
            tried.add((options, request.headroom))
            try:
                reply = await self._send(request, options, cache_prompt)
            except RequestRefused as refusal:
                amendments = _amendments(options, request.headroom, refusal.said.lower())
                if not (untried := [change for change in amendments if change not in tried]):
                    log.warning("The provider of %s said: %s", self.name, refusal.said)
                    raise self._explained(refusal) from refusal
                options, request = untried[0][0], replace(request, headroom=untried[0][1])
            else:
                if options not in (first, self._options):
                    log.info("%s refused %s, and is now sent %s.", self.name, first, options)
                    self._options = options
                return reply

    def _explained(self, refusal: RequestRefused) -> ModelUnavailable:
        if _OVERFLOW.search(said := refusal.said.lower()):
            cause = f"The passages do not fit into the context of {self.name}."
            return ModelUnavailable(cause, self.context_remedy)
        if _CAP.search(said):
            cause = f"{self.name} refused the limit on the length of its reply."
            return ModelUnavailable(cause, "Lower HINTGATE_ANSWER_TOKENS.")
        return ModelUnavailable(refusal.cause, refusal.remedy)


def _amendments(options: Options, headroom: int, said: str) -> Iterator[tuple[Options, int]]:
    """What to try next, likeliest first, going by the field that the refusal names."""
    if "temperature" in said:
        yield replace(options, temperature=None), headroom
    if _CAP.search(said) and _UNKNOWN_FIELD.search(said):
        yield replace(options, completion_tokens=not options.completion_tokens), headroom
    if _CAP.search(said) or _OVERFLOW.search(said):
        yield options, halved(headroom)
        return
    if _EFFORT.search(said) and options.effort:
        yield replace(options, effort="low" if options.effort == "none" else None), headroom
    # It names nothing that helps, so each optional part goes in turn.
    yield options, 0
    yield replace(options, effort=None), 0
    yield replace(options, effort=None, temperature=None), 0
