"""Gets one usable reply from a model: within the budget, through throttling, with one repair."""

import asyncio
import itertools
import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from http import HTTPStatus
from string import Template
from typing import TypeVar

from hintgate import tracing
from hintgate.errors import (
    ModelBusy,
    ModelUnavailable,
    NoReply,
    OverBudget,
    OverDailyCap,
    Unavailable,
)
from hintgate.graph.budget import Usage
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat.model import (
    ChatModel,
    Reply,
    Request,
    Tokens,
    halved,
    rough_tokens,
)
from hintgate.graph.policies.chat.prices import Prices
from hintgate.prompts import Prompt
from hintgate.text.validation import is_text

T = TypeVar("T")

log = logging.getLogger(__name__)

_THINKING_TOKENS = 4000
_THROTTLED_SECONDS = 120.0  # two periods of a quota that is counted by the minute
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 8.0
_FIRST_DRAFT_SECONDS = 15.0
_ENDINGS = {
    "cut off": "it was cut off at the length limit",
    "refused": "it was refused or filtered",
    "malformed": "it was garbled",
}


class Malformed(Exception):
    """Says what is wrong with a reply, to the model and to the asker. It never quotes the reply."""


@dataclass(frozen=True)
class _Reserved:
    request: Request
    max_usage: Usage
    day: str


@dataclass(frozen=True)
class Caller:
    models: Sequence[ChatModel]
    """The first choice, then any fallback."""
    prices: Prices
    repair: Prompt
    share: float = 1
    """The share of the run's budget to use. What comes before the answer must leave room for it."""
    attempts: int = 6
    """How often to try a busy model. With a single attempt, it waits for no quota either."""

    @property
    def name(self) -> str:
        return self.models[0].name

    @property
    def headroom(self) -> int:
        """What a request to the first choice gets for thinking, where the budget allows it."""
        return _headroom(self.models[0])

    async def ask(self, request: Request, parse: Callable[[str], T], meter: Meter) -> T:
        """The parsed reply. Raises NoReply, or ModelUnavailable if the operator must fix it."""
        # A run that has written nothing yet gets one try, however late it is.
        owed = self.share == 1 and not meter.spent.drafts
        reply = await self._send(request, meter, _FIRST_DRAFT_SECONDS if owed else 0)
        try:
            return parse(usable(reply))
        except Malformed as error:
            problem = str(error)
        self._report_repair(request, problem)
        previous = _without_thinking(reply.text) if is_text(reply.text) else ""
        repair = Template(self.repair.text).safe_substitute(problem=problem)
        try:
            again = replace(request, turns=(*request.turns, previous or "(nothing)", repair))
            reply = await self._send(again, meter, 0, was_cut=reply.ending == "cut off")
            meter.add(Usage(), prompt=self.repair.version)
            return parse(usable(reply))
        except Malformed as error:
            cut = reply.ending == "cut off"
            raise NoReply(
                f"The reply of {self.name} could not be used, even after a repair: {error}.",
                "Lower HINTGATE_REASONING_EFFORT, or for an answer raise HINTGATE_ANSWER_TOKENS."
                if cut
                else "Ask again, or choose a stronger model.",
            ) from None
        except Unavailable as error:
            cause = f"The reply of {self.name} could not be used: {problem}. {error.cause}"
            raise NoReply(cause, error.remedy) from None

    def _report_repair(self, request: Request, problem: str) -> None:
        log.warning("Asking %s to repair its %s: %s.", self.name, request.prompt.version, problem)

    async def _send(
        self, request: Request, meter: Meter, at_least: float, was_cut: bool = False
    ) -> Reply:
        left = max(at_least, self.share * meter.budget.seconds - meter.spent.seconds)
        if left <= 0:
            raise _over_budget("seconds")
        clock, models = asyncio.get_running_loop().time, list(self.models)
        deadline, busy = clock() + left, list[ModelBusy]()
        broken: list[Unavailable] = []
        # What comes before the answer has a free fallback, so it does not wait for a quota.
        waits = self.share == 1 and self.attempts > 1
        quota_deadline = clock() + waits * _THROTTLED_SECONDS
        for attempt in itertools.count():
            throttled = False
            for model in list(models):
                headroom = _headroom(model)
                if was_cut:
                    headroom = max(2 * headroom, request.max_tokens)
                roomy = replace(request, headroom=headroom)
                # A model that hangs must leave its fallback some time.
                seconds = (deadline - clock()) / (1 if model is models[-1] else 2)
                try:
                    with meter.calling(model.provider, model.name, request.prompt.version) as span:
                        call = await self._reserve(model, roomy, meter)
                        span.set_attribute(tracing.MAX_TOKENS, call.request.cap)
                        reply = await self._attempt(model, call, meter, seconds)
                        span.set_attribute(tracing.FINISH_REASONS, [reply.ending])
                    return reply
                except ModelBusy as error:
                    busy.append(error)
                    throttled |= error.answered == HTTPStatus.TOO_MANY_REQUESTS
                except (ModelUnavailable, OverBudget, OverDailyCap) as error:
                    if isinstance(error, ModelUnavailable):
                        log.warning("%s", error)
                    broken.append(error)
                    models.remove(model)
            if not models:
                raise NoReply(busy[0].cause, busy[0].remedy) if busy else broken[0]
            # Full jitter, so that runs which were throttled together do not return together.
            pause = random.uniform(0, min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** min(attempt, 16)))
            pause += busy[-1].retry_after
            persists = attempt + 1 < self.attempts or (throttled and clock() < quota_deadline)
            if clock() + pause >= deadline or not persists:
                break
            await asyncio.sleep(pause)
        raise NoReply(busy[0].cause, busy[0].remedy)

    async def _reserve(self, model: ChatModel, request: Request, meter: Meter) -> _Reserved:
        """Reserves the call's highest cost, with as much of its headroom as can be paid for."""
        price = self.prices.of(model.name)
        sent = rough_tokens(request.prompt.text, *request.turns)
        while True:
            max_usage = price.of_call(Tokens(sent, request.cap))
            try:
                if limit := meter.exceeded_by(max_usage, self.share):
                    raise _over_budget(limit)
                day = await meter.ledger.reserve(max_usage.priced_usd)
                return _Reserved(request, max_usage, day)
            except (OverBudget, OverDailyCap):
                if not request.headroom:
                    raise
            request = replace(request, headroom=halved(request.headroom))

    async def _attempt(
        self, model: ChatModel, call: _Reserved, meter: Meter, seconds: float
    ) -> Reply:
        request, max_usage, day = call.request, call.max_usage, call.day
        price, prompt = self.prices.of(model.name), request.prompt
        caches = price.cache_from is not None and rough_tokens(prompt.text) >= price.cache_from
        # Unless the provider says what it charged, the day is charged the most it can have been.
        used = Usage(model_calls=1, unpriced_calls=1, input_tokens=max_usage.input_tokens)
        try:
            async with asyncio.timeout(seconds):
                reply = await model.reply(request, caches)
        except TimeoutError:
            meter.add(used, model.name, prompt.version)
            remedy = "Ask again, or raise HINTGATE_BUDGET_SECONDS."
            raise ModelBusy(f"{model.name} did not answer in time.", remedy) from None
        except ModelUnavailable:
            await meter.ledger.correct(day, -max_usage.priced_usd)
            raise
        if reply.tokens:
            used = price.of_call(reply.tokens)
            await meter.ledger.correct(day, used.priced_usd - max_usage.priced_usd)
        meter.add(used, model.name, prompt.version)
        return reply


def usable(reply: Reply) -> str:
    if reply.ending != "complete":
        raise Malformed(_ENDINGS[reply.ending])
    if not is_text(reply.text):
        raise Malformed(_ENDINGS["malformed"])
    if not (text := _without_thinking(reply.text)):
        raise Malformed("it was empty")
    return text


def _without_thinking(text: str) -> str:
    """Strips the model's thinking, finished or not, which some servers leave in its text."""
    text = text.rpartition("</think>")[2].replace("\r\n", "\n").strip()
    return "" if text.startswith("<think>") else text


def _headroom(model: ChatModel) -> int:
    return _THINKING_TOKENS if model.thinks else 0


def _over_budget(limit: str) -> OverBudget:
    remedy = f"Raise HINTGATE_BUDGET_{limit.upper()}."
    return OverBudget("The run's budget does not cover another model call.", remedy)
