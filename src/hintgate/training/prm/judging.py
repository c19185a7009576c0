"""Rewards for the tree search: from gold paragraphs, or from the final answer alone."""

from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from hintgate.errors import NoReply
from hintgate.graph import retrieval
from hintgate.graph.agent import Agent
from hintgate.graph.policy import Proposal
from hintgate.graph.state import Found, Path, State
from hintgate.reward.scorer import Query
from hintgate.text.analysis import analyse
from hintgate.training.data.labels import Gold

_PASSAGE_COST = 0.05
_MOST_DRAFTS = 3


@dataclass
class Judge:
    agent: Agent
    state: State
    gold: Gold
    _hits: dict[Query, list[str]] = field(default_factory=dict)

    def plan_rewards(self, path: Path, queries: Sequence[Query]) -> list[float]:
        """Whether each query finds something that is still needed, and how high."""
        kept = _ids(path)
        useful = ([self.gold.advances(id_, kept) for id_ in self._found(x)] for x in queries)
        return [max(0.25, 1 - found.index(True) / 4) if any(found) else -1.0 for found in useful]

    def search_reward(self, path: Path, found: Found) -> float:
        return 1.0 if self.gold.advances(found.id, _ids(path)) else -1.0

    def wait_until_indexed(self, path: Path) -> bool:
        return self.gold.suffices(_ids(path))

    async def outcome(self, path: Path) -> float:
        """By the evidence found: no draft is written."""
        found = sum(not group.isdisjoint(_ids(path)) for group in self.gold.needed)
        return _net(2 * found / len(self.gold.needed) - 1, path)

    def _found(self, query: Query) -> list[str]:
        if query not in self._hits:
            hits = retrieval.hits_for(self.agent.corpus, self.state, query)
            self._hits[query] = [hit.chunk_id for hit in hits]
        return self._hits[query]


@dataclass
class AnswerJudge(Judge):
    """Its `gold` only says which chunks hold the answer's words, perhaps by chance."""

    _right: dict[str, bool] = field(default_factory=dict)
    _drafts: int = 0

    def search_reward(self, path: Path, found: Found) -> float:
        return max(0.0, super().search_reward(path, found))  # any other may be a step on the way

    def plan_rewards(self, path: Path, queries: Sequence[Query]) -> list[float]:
        return [max(0.0, reward) for reward in super().plan_rewards(path, queries)]

    def wait_until_indexed(self, path: Path) -> bool:
        return super().wait_until_indexed(path) and len(path.evidence) > 1

    async def outcome(self, path: Path) -> float:
        """Above zero if a draft from it is right; the more of the question it explains, the higher.

        Without that last part a bridging passage would be worth nothing to the label.
        """
        holding = next((id_ for id_ in _ids(path) if self.gold.suffices([id_])), None)
        if holding is None:
            return -1.0
        agent = self.agent
        situation = await to_thread(retrieval.situation, agent.corpus, self.state, path.evidence)
        situation = replace(situation, chained=True)  # so that the draft rests on all of it
        if not self._right.get(holding) and self._drafts < _MOST_DRAFTS:
            self._drafts += 1
            with suppress(NoReply):
                written = await agent.policy.draft(situation, None, agent.meter())
                if isinstance(written, Proposal):
                    cited = [x.id for x in written.cited]
                    self._right[holding] = self.gold.right(written.draft, cited)
        words = (analyse(chunk.searchable).vocabulary for chunk in situation.chunks.values())
        explained = situation.asked.share_in(frozenset[str]().union(*words))
        return _net((1 + explained) / 2, path) if self._right.get(holding) else -0.5


def _ids(path: Path) -> list[str]:
    return [found.id for found in path.evidence]


def _net(worth: float, path: Path) -> float:
    return max(-1.0, worth - _PASSAGE_COST * (len(path.evidence) - 1))
