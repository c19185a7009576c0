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
_MAX_DRAFTS = 3


@dataclass
class Judge:
    agent: Agent
    state: State
    gold: Gold
    _hits: dict[Query, list[str]] = field(default_factory=dict)

    def plan_rewards(self, path: Path, queries: Sequence[Query]) -> list[float]:
        """Rewards each query by the rank of its first hit that is still needed; -1 with none."""
        kept, results = _ids(path), map(self._search, queries)
        useful = ([self.gold.advances(id_, kept) for id_ in ids] for ids in results)
        return [max(0.25, 1 - hits.index(True) / 4) if any(hits) else -1.0 for hits in useful]

    def search_reward(self, path: Path, found: Found) -> float:
        return 1.0 if self.gold.advances(found.id, _ids(path)) else -1.0

    def is_complete(self, path: Path) -> bool:
        return self.gold.suffices(_ids(path))

    async def outcome(self, path: Path) -> float:
        """Values the path by its share of the needed evidence. No draft is written."""
        covered = sum(not group.isdisjoint(_ids(path)) for group in self.gold.needed)
        return _net(2 * covered / len(self.gold.needed) - 1, path)

    def _search(self, query: Query) -> list[str]:
        if query not in self._hits:
            hits = retrieval.hits_for(self.agent.corpus, self.state, query)
            self._hits[query] = [hit.chunk_id for hit in hits]
        return self._hits[query]


@dataclass
class AnswerJudge(Judge):
    """Judges by a draft, as `gold` only has chunks with the answer's words, perhaps by chance."""

    _right: dict[str, bool] = field(default_factory=dict)
    _drafts: int = 0

    def search_reward(self, path: Path, found: Found) -> float:
        return max(0.0, super().search_reward(path, found))  # any other may be a step on the way

    def plan_rewards(self, path: Path, queries: Sequence[Query]) -> list[float]:
        return [max(0.0, reward) for reward in super().plan_rewards(path, queries)]

    def is_complete(self, path: Path) -> bool:
        return super().is_complete(path) and len(path.evidence) > 1

    async def outcome(self, path: Path) -> float:
        """Values a path above 0 if its draft is right, higher the more of the question it covers.

        Without that last part a bridging passage would be worth nothing to the label.
        """
        holding = next((id_ for id_ in _ids(path) if self.gold.suffices([id_])), None)
        if holding is None:
            return -1.0
        agent = self.agent
        situation = await to_thread(retrieval.situation, agent.corpus, self.state, path.evidence)
        situation = replace(situation, chained=True)  # so that the draft rests on all of it
        if not self._right.get(holding) and self._drafts < _MAX_DRAFTS:
            self._drafts += 1
            with suppress(NoReply):
                written = await agent.policy.draft(situation, None, agent.meter())
                if isinstance(written, Proposal):
                    cited = [passage.id for passage in written.cited]
                    self._right[holding] = self.gold.right(written.draft, cited)
        words = (analyse(chunk.searchable).vocabulary for chunk in situation.chunks.values())
        translate_errors = situation.asked.share_in(frozenset[str]().union(*words))
        return _net((1 + translate_errors) / 2, path) if self._right.get(holding) else -0.5


def _ids(path: Path) -> list[str]:
    return [found.id for found in path.evidence]


def _net(value: float, path: Path) -> float:
    return max(-1.0, value - _PASSAGE_COST * (len(path.evidence) - 1))
