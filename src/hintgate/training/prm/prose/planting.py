"""Puts a given text to the gate as if the writer had written it, citing the labelled evidence."""

import asyncio
from dataclasses import dataclass, replace

from hintgate.corpus.documents import Chunk
from hintgate.corpus.search import Corpus
from hintgate.graph.agent import Agent
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat import passages
from hintgate.graph.policies.chat.answering import Answering
from hintgate.graph.policies.chat.policy import ChatPolicy
from hintgate.graph.policy import Feedback, MissingEvidence, Proposal, Situation
from hintgate.graph.state import State
from hintgate.graph.thread import Stop
from hintgate.reward.scorer import Evidence, Passage, Signals
from hintgate.training.data.evidence import holds
from hintgate.training.data.examples import Example
from hintgate.training.evaluation.runner import Evaluation

_DEPTH = 20


@dataclass(frozen=True, kw_only=True)
class _Planting(ChatPolicy):
    text: str
    cited: dict[str, Chunk]

    async def draft(
        self, situation: Situation, feedback: Feedback | None, meter: Meter
    ) -> Proposal | MissingEvidence:
        sources = [Passage.of(chunk) for chunk in self.cited.values()]
        unscored = Signals(keyword=0, dense=0)
        evidence = [Evidence(passage=source, signals=unscored, score=0) for source in sources]
        keys = "".join(f"[{key}]" for key in passages.keyed(sources, situation.question))
        answering = Answering(replace(situation, evidence=evidence, chunks=self.cited), None)
        return answering.read(f"Answer: {self.text} {keys}")


async def plant(
    text: str, example: Example, agent: Agent, policy: ChatPolicy, template: State
) -> Stop | None:
    """Runs with the real search and judge, and no second draft. None with nothing to cite."""
    cited = await asyncio.to_thread(_evidence, example, agent.corpus, template.collection)
    if not cited:
        return None
    planting = _Planting(**vars(policy), text=text, cited=cited)
    once = template.model_copy(update={"budget": template.budget.model_copy(update={"drafts": 1})})
    return await Evaluation(replace(agent, policy=planting), once).ask(example)


def _evidence(example: Example, corpus: Corpus, collection: str) -> dict[str, Chunk]:
    """Returns a passage for each piece of evidence, from a labelled document if possible."""
    cited = {}
    for piece in example.evidence:
        hits = corpus.search_keywords(collection, piece, _DEPTH)
        chunks = corpus.fetch(collection, [hit.chunk_id for hit in hits])
        ranked = (chunks[hit.chunk_id] for hit in hits)
        holding = [chunk for chunk in ranked if holds(f"{chunk.text}\n{chunk.searchable}", piece)]
        if holding:
            best = max(holding, key=lambda chunk: chunk.document_id in example.supporting_ids)
            cited[best.id] = best
    return cited
