"""Monte Carlo tree search over the graph's own steps, with plan and search values kept apart.

Levels alternate, as in DecoupleSearch: a plan node runs a query, and a search node keeps one of the
passages then on offer. Each has a judged reward of its own, and backs up a running mean of that
and the leaves below it. All of these lie in [-1, 1].
"""

import math
from asyncio import to_thread
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hintgate.graph import branching, retrieval
from hintgate.graph.policy import Hint
from hintgate.graph.scoring import score_plans, score_pool
from hintgate.graph.state import Path
from hintgate.reward.scorer import Query
from hintgate.training.prm.judging import Judge

_EXPLORATION = 1.4
_BRANCHES = 3
_MAX_DEPTH = 4  # passages


@dataclass(eq=False)
class Node:
    path: Path
    reward: float
    visits: int = 0
    total: float = 0.0
    closed: bool = False

    @property
    def value(self) -> float:
        """The mean of its reward and of what each visit backed up."""
        return (self.reward + self.total) / (1 + self.visits)


@dataclass(eq=False)
class PlanNode(Node):
    """Runs its path's query. With none, it chooses from what was found before."""

    children: list["SearchNode"] | None = None


@dataclass(eq=False)
class SearchNode(Node):
    """Keeps one passage, the last of its path's evidence."""

    outcome: float = -1.0
    """What the evidence is worth if the run stops here."""
    children: list[PlanNode] | None = None


@dataclass(frozen=True)
class Choice:
    """Every query that the policy proposed at one node."""

    at: SearchNode
    queries: list[Query]
    hint: Hint | None = None

    def values(self, rewards: Sequence[float]) -> list[float]:
        """Returns each query's reward, adjusted by how its subtree did against its siblings'."""
        tried = [node for node in self.at.children or [] if node.visits]
        mean = sum(node.total / node.visits for node in tried) / (len(tried) or 1)
        means = {query: node.total / node.visits for node in tried for query in node.path.queries}
        pairs = zip(self.queries, rewards, strict=True)
        return [reward + (means.get(query, mean) - mean) / 2 for query, reward in pairs]


@dataclass
class Tree:
    judge: Judge
    root: PlanNode = field(default_factory=lambda: PlanNode(Path(), 0.0))
    choices: list[Choice] = field(default_factory=list)
    """In the order in which the scorer was asked about them."""

    async def grow(self, iterations: int) -> None:
        for _ in range(iterations):
            if not self.root.closed:
                await self._descend(self.root)

    async def expand_first_pick(self) -> None:
        """Expands the PRM's own first pick, however poor, so that the choice after it exists."""
        for first in (self.root.children or [])[:1]:
            while first.children is None and not first.closed:
                await self._descend(first)

    def best(self) -> SearchNode | None:
        return max(_visited(self.root), key=lambda node: node.outcome, default=None)

    async def _descend(self, node: PlanNode | SearchNode) -> float:
        """Descends to a new leaf, backs its value up, and returns that value."""
        if isinstance(node, SearchNode) and not node.visits:
            leaf = node.outcome = await self.judge.outcome(node.path)
            node.closed = len(node.path.evidence) >= _MAX_DEPTH or self.judge.is_complete(node.path)
        else:
            if isinstance(node, PlanNode):
                node.children = node.children or await self._passages(node.path)
            else:
                node.children = node.children or await self._plans(node)
            waiting = [child for child in node.children if not child.closed]
            chosen = max(waiting, key=lambda child: _uct(node, child), default=None)
            leaf = await self._descend(chosen) if chosen else -1.0
            node.closed = all(child.closed for child in node.children)
        node.visits += 1
        node.total += (node.reward + leaf) / 2
        return leaf

    async def _passages(self, path: Path) -> list[SearchNode]:
        """Returns nodes for the PRM's best passages, and for one more that the judge rewards."""
        agent, state = self.judge.agent, self.judge.state
        path = await to_thread(retrieval.searched, agent.corpus, state, path)
        ids = [found.id for found in (*path.evidence, *path.pool)]
        chunks = await to_thread(agent.corpus.fetch, state.collection, ids)
        path, _ = await score_pool(agent, state, path, chunks)
        reward = self.judge.search_reward
        nodes = [SearchNode(path.keeping(found), reward(path, found)) for found in path.pool]
        return nodes[:_BRANCHES] + [node for node in nodes[_BRANCHES:] if node.reward > 0][:1]

    async def _plans(self, node: SearchNode) -> list[PlanNode]:
        """Returns nodes for the PRM's best query, the judge's best, and no new search."""
        agent, state, path = self.judge.agent, self.judge.state, node.path
        situation = await to_thread(retrieval.situation, agent.corpus, state, path.evidence)
        hint = await agent.hint(situation, None, agent.meter())
        plans = branching.untried(hint.plans, path.asked)
        planning = await score_plans(agent, state, path, situation, plans)
        if plans:
            proposed = [query for plan in plans for query in plan.queries]
            self.choices.append(Choice(node, proposed, hint))
        options = branching.options(plans, planning)
        queries = [query for option in options for _, query in option.queries]
        rewards = await to_thread(self.judge.plan_rewards, path, queries)
        nodes = [
            PlanNode(path.model_copy(update={"queries": [query]}), reward)
            for query, reward in zip(queries, rewards, strict=True)
        ]
        judged = sorted(nodes[1:], key=lambda node: -node.reward)[: _BRANCHES - 1]
        return [*nodes[:1], *judged, PlanNode(path, 0.0)]


def _uct(parent: Node, child: Node) -> float:
    """Returns the child's upper confidence bound."""
    return child.value + _EXPLORATION * math.sqrt(math.log(1 + parent.visits) / (1 + child.visits))


def _visited(plan: PlanNode) -> Iterator[SearchNode]:
    for node in (node for node in plan.children or [] if node.visits):
        yield node
        for child in node.children or []:
            yield from _visited(child)
