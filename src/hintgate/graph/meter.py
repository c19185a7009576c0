"""Counts what one step spends, against what the run and the day have left."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from opentelemetry.trace import Span

from hintgate import tracing
from hintgate.graph.budget import Budget, Usage


class Ledger(Protocol):
    """What all runs together have spent today."""

    async def reserve(self, usd: float) -> str:
        """Reserve a call's highest possible cost and return the day, or raise OverDailyCap."""

    async def correct(self, day: str, usd: float) -> None:
        """Add the difference between a call's cost and what was reserved for it."""


class NullLedger:
    async def reserve(self, usd: float) -> str:
        return ""

    async def correct(self, day: str, usd: float) -> None:
        pass


@dataclass
class Meter:
    budget: Budget = field(default_factory=Budget)
    before: Usage = field(default_factory=Usage)
    ledger: Ledger = field(default_factory=NullLedger)
    usage: Usage = field(default_factory=Usage)
    models: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    _started: float = field(default_factory=time.monotonic)

    def add(self, usage: Usage, model: str | None = None, prompt: str | None = None) -> None:
        self.usage += usage
        for used, name in ((self.models, model), (self.prompts, prompt)):
            if name and name not in used:
                used.append(name)

    @contextmanager
    def calling(self, provider: str, model: str, prompt: str) -> Iterator[Span]:
        """The span of a model call, with whatever is added meanwhile."""
        labels = {tracing.PROVIDER: provider, tracing.MODEL: model, tracing.PROMPT: prompt}
        before = self.usage
        with tracing.span(f"chat {model}", {tracing.OPERATION: "chat", **labels}, True) as span:
            yield span
            counts = {
                tracing.INPUT_TOKENS: self.usage.input_tokens - before.input_tokens,
                tracing.CACHED_TOKENS: self.usage.cached_tokens - before.cached_tokens,
                tracing.OUTPUT_TOKENS: self.usage.output_tokens - before.output_tokens,
            }
            span.set_attributes(counts)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def spent(self) -> Usage:
        """What the whole run has spent, up to this moment."""
        return self.before + self.usage + Usage(seconds=self.seconds)

    def exceeded_by(self, call: Usage, share: float = 1) -> str | None:
        """The limit that a call would pass, if the run may spend this share of its budget."""
        after, budget = self.spent + call, self.budget
        passed = {
            "model_calls": after.model_calls + (share < 1) > budget.model_calls,
            "tokens": after.tokens > share * budget.tokens,
            "cost_usd": after.priced_usd > share * budget.cost_usd,
        }
        return next((limit for limit, over in passed.items() if over), None)
