"""What the nodes work with."""

from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass, field

from hintgate.corpus.search import Corpus
from hintgate.graph.budget import Budget
from hintgate.graph.critics.moves import Critic
from hintgate.graph.meter import Ledger, Meter, NullLedger
from hintgate.graph.policy import Hint, Policy, Situation
from hintgate.graph.writing import written_plans
from hintgate.reward.neural import Generator
from hintgate.reward.scorer import Scorer


@dataclass(frozen=True)
class Agent:
    corpus: Corpus
    policy: Policy
    scorer: Scorer
    ledger: Ledger = field(default_factory=NullLedger)
    writer: Generator | None = None
    critics: Sequence[Critic] = ()

    def meter(self, budget: Budget | None = None) -> Meter:
        """A meter for work outside a run, which the daily cap covers all the same."""
        return Meter(budget or Budget(), ledger=self.ledger)

    async def hint(self, situation: Situation, unsupported: str | None, meter: Meter) -> Hint:
        """The policy's hint, with a tuned writer's plans before its own."""
        hint = await self.policy.hint(situation, unsupported, meter)
        if self.writer is None or meter.spent.model_calls + 2 > meter.budget.model_calls:
            return hint  # the last call is the answer's
        written = await to_thread(written_plans, self.writer, situation, meter)
        return hint.model_copy(update={"plans": [*written, *hint.plans]})
