"""Runs the served graph on labelled questions and marks each run."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from hintgate.graph import routing
from hintgate.graph.agent import Agent
from hintgate.graph.build import Graph, build_graph
from hintgate.graph.retrieval import QUESTION_DEPTH, ranked_chunks
from hintgate.graph.state import State
from hintgate.graph.thread import run_once
from hintgate.training import marking
from hintgate.training.examples import Example
from hintgate.training.progress import Progress, each
from hintgate.training.results import Result, ResultFile, key_of


@dataclass(frozen=True)
class Evaluation:
    agent: Agent
    template: State
    """Every run starts as this, with its own question."""

    async def run(
        self, examples: Sequence[Example], file: ResultFile, at_once: int, report: Progress
    ) -> list[Result]:
        # Without a saver: a doubtful draft stops at its interrupt, and no review comes of it.
        graph = build_graph(self.agent)

        async def result(example: Example) -> Result:
            if key_of(example) not in file.results:
                file.add(await self._mark(graph, example, file.setup))
            return file.results[key_of(example)]

        return await each(result, examples, at_once, "Evaluating", report)

    async def _mark(self, graph: Graph, example: Example, setup: str) -> Result:
        started = time.monotonic()
        asked = {"question": example.question, "history": list(example.history)}
        stop = await run_once(graph, self.template.model_copy(update=asked))
        seconds = time.monotonic() - started
        state, best = stop.state, stop.state.best
        found, plain = await asyncio.to_thread(self._documents, state)
        kept = {item.document_id for step in state.steps for item in step.kept}
        result = Result(
            setup=setup,
            key=key_of(example),
            id=example.id,
            question=example.question,
            answers=example.answers,
            answerable=example.answerable,
            documents=list(dict.fromkeys(found))[:5],
            recall=marking.recall_at(5, found, example),
            hybrid_recall=marking.recall_at(5, plain, example),
            sufficiency=state.path.sufficiency,
            sufficient=kept.issuperset(example.supporting_ids) if example.supporting_ids else None,
            steps=len(state.steps),
            searches=state.usage.searches,
            queries=sum(len(step.queries) for step in state.steps),
            reranked=state.usage.reranked,
            model_calls=state.usage.model_calls,
            tokens=state.usage.tokens,
            cost_usd=state.usage.cost_usd,
            seconds=round(seconds, 4),
        )
        if state.evidence_only:
            return result
        result.status = "pending_review" if stop.waiting else routing.outcome(state)
        if example.answers:  # no draft is a wrong draft
            result.exact_match = bool(best and marking.exact_match(best.draft, example))
            result.f1 = marking.f1(best.draft, example) if best else 0.0
        if best:
            result.draft, result.short_answer = best.draft.answer, best.draft.short_answer
            result.confidence, result.support = best.verdict.answer, best.verdict.support
            result.releasable = routing.releasable(state)
            result.right = marking.verdict(best.draft, example)
        return result

    def _documents(self, state: State) -> tuple[list[str], list[str]]:
        """The run's ranking, and beside it that of plain hybrid search."""
        corpus = self.agent.corpus
        hits = corpus.search(state.collection, state.question, QUESTION_DEPTH, state.scope)
        chunks = corpus.fetch(state.collection, [hit.chunk_id for hit in hits])
        return (
            [chunk.document_id for chunk, _ in ranked_chunks(corpus, state)],
            [chunks[hit.chunk_id].document_id for hit in hits],
        )
