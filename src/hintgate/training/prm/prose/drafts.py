"""Gathers judged and marked drafts: the writer's own, and the labels' right and wrong answers."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter

from hintgate.graph import routing
from hintgate.graph.agent import Agent
from hintgate.graph.build import Graph, build_graph
from hintgate.graph.policies.chat.policy import ChatPolicy
from hintgate.graph.state import Checked, State
from hintgate.graph.thread import run_once
from hintgate.reward.scorer import LIKELY, Observation, Value
from hintgate.text.digest import digest
from hintgate.training.data import marking
from hintgate.training.data.examples import Example
from hintgate.training.data.fingerprint import code_fingerprint
from hintgate.training.data.memo import Memo
from hintgate.training.evaluation.marker import Marker
from hintgate.training.prm.prose.planting import plant


class MarkedDraft(Value):
    seen: Observation
    right: bool
    backed: bool
    passes: bool
    locally_backed: bool


_DRAFTS = TypeAdapter(list[MarkedDraft])


@dataclass(frozen=True)
class DraftCollector:
    agent: Agent
    policy: ChatPolicy
    marker: Marker
    memo: Memo
    """Caches drafts, so that a stopped training does not pay for them again."""

    async def drafts(self, example: Example, template: State) -> list[MarkedDraft]:
        start = template.model_dump_json(exclude={"scope"})
        models = (self.policy.name, self.marker.name)
        key = digest(code_fingerprint(), *models, start, example.model_dump_json())
        if (stored := self.memo.get(key)) is not None:
            return _DRAFTS.validate_json(stored)
        drafts = await self._written(example, template) + await self._planted(example, template)
        if drafts:  # none may mean that a model was down
            self.memo.put({key: _DRAFTS.dump_json(drafts)})
        return drafts

    @cached_property
    def _graph(self) -> Graph:
        return build_graph(self.agent)

    async def _written(self, example: Example, template: State) -> list[MarkedDraft]:
        """Returns each draft that was for a time the run's best."""
        checked: dict[str, Checked] = {}

        async def watch(state: State) -> None:
            if state.best and state.best.verdict.judgement:
                checked[state.best.draft.answer] = state.best

        asked = {"question": example.question, "history": list(example.history)}
        await run_once(self._graph, template.model_copy(update=asked), watch)
        return [
            _marked(best, await self._is_right(best, example, template))
            for best in checked.values()
        ]

    async def _planted(self, example: Example, template: State) -> list[MarkedDraft]:
        texts = [(text, True) for text in example.answers[:1]]
        texts += [(text, False) for text in example.wrong_answers[:1]]
        drafts = []
        for text, right in texts:
            stop = await plant(text, example, self.agent, self.policy, template)
            if stop and (best := stop.state.best) and best.verdict.judgement:
                drafts.append(_marked(best, right))
        return drafts

    async def _is_right(self, checked: Checked, example: Example, template: State) -> bool:
        if marking.is_known_wrong(checked.draft, example):
            return False
        meter = self.agent.meter(template.budget)
        return (await self.marker.mark(checked.draft, example, meter)).right


def _marked(checked: Checked, right: bool) -> MarkedDraft:
    (seen,) = checked.verdict.observed
    return MarkedDraft(
        seen=seen,
        right=right,
        backed=routing.backed(checked.verdict),
        passes=routing.passes(checked.verdict),
        locally_backed=(seen.features["wording.weakest"] or 0) >= LIKELY,
    )
