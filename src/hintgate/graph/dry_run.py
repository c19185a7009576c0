"""Finds out which hint a question would ask for first, without calling any model."""

from dataclasses import dataclass, field, replace

from hintgate.graph.agent import Agent
from hintgate.graph.build import build_graph
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat.hinting import hint_key, hint_request
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.policies.chat.policy import ChatPolicy
from hintgate.graph.policy import Hint, Situation
from hintgate.graph.state import State
from hintgate.graph.thread import run_once


@dataclass(frozen=True)
class _DryRunPolicy(ChatPolicy):
    wanted: dict[str, Request] = field(default_factory=dict)
    fluent = False  # so that it does not translate

    async def hint(self, situation: Situation, unsupported: str | None, meter: Meter) -> Hint:
        key = hint_key(self.hinter.name, self.prompts.hint, situation, unsupported)
        if situation.lacking and not self.wanted and await self.cache.get(key) is None:
            self.wanted[key] = hint_request(self.prompts.hint, situation, unsupported)
        return Hint(text="", plans=[])


async def first_hint(agent: Agent, policy: ChatPolicy, start: State) -> dict[str, Request]:
    """The first hint's request, by its cache key. Empty if none is needed, or it is cached."""
    if start.history:  # its search depends on a model's restatement
        return {}
    dry_run = _DryRunPolicy(**vars(policy))
    graph = build_graph(replace(agent, policy=dry_run))
    await run_once(graph, start.model_copy(update={"evidence_only": True}))
    return dry_run.wanted
