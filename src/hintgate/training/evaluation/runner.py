"""Runs the served graph on labelled questions and marks each run."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hintgate.errors import NoReply
from hintgate.graph import routing
from hintgate.graph.agent import Agent
from hintgate.graph.build import Graph, build_graph
from hintgate.graph.policy import Draft
from hintgate.graph.retrieval import QUESTION_DEPTH, closest, ranked_chunks
from hintgate.graph.state import State
from hintgate.graph.thread import Stop, run_once
from hintgate.training.data import marking
from hintgate.training.data.examples import Example
from hintgate.training.evaluation.marker import Marker
from hintgate.training.evaluation.results import Result, ResultFile, Stage, key_of
from hintgate.training.progress import Progress, map_concurrently


@dataclass(frozen=True)
class Evaluation:
    agent: Agent
    template: State
    """Every run starts as this, with its own question."""
    marker: Marker | None = None

    @cached_property
    def _graph(self) -> Graph:
        # Without a saver: a doubtful draft stops at its interrupt, and no review comes of it.
        return build_graph(self.agent)

    async def run(
        self, examples: Sequence[Example], file: ResultFile, at_once: int, report: Progress
    ) -> list[Result]:
        async def resumed(example: Example) -> Result:
            if key_of(example) not in file.results:
                file.add(await self.result(example, file.setup))
            return file.results[key_of(example)]

        return await map_concurrently(resumed, examples, at_once, "Evaluating", report)

    async def result(self, example: Example, setup: str) -> Result:
        started = time.monotonic()
        stop = await self.ask(example)
        return await self.marked(example, stop, setup, time.monotonic() - started)

    async def ask(self, example: Example) -> Stop:
        fields = {"question": example.question, "history": list(example.history)}
        return await run_once(self._graph, self.template.model_copy(update=fields))

    async def marked(self, example: Example, stop: Stop, setup: str, seconds: float) -> Result:
        state, best = stop.state, stop.state.best
        result = await asyncio.to_thread(self._search_result, example, state, setup, seconds)
        if state.evidence_only:
            return result
        result.status = "pending_review" if stop.waiting else routing.outcome(state)
        if example.answers and not example.evidence:  # beside evidence, it is no short answer
            result.exact_match = bool(best and marking.exact_match(best.draft, example))
            result.f1 = marking.f1(best.draft, example) if best else 0.0
        if best:
            result.draft, result.short_answer = best.draft.answer, best.draft.short_answer
            result.quotes = [citation.quote for citation in best.draft.citations]
            result.confidence, result.support = best.verdict.answer, best.verdict.support
            result.releasable = routing.releasable(state)
            result.right = result.right_by_rule = marking.verdict(best.draft, example)
            await self._mark_by_model(result, best.draft, example)
        if example.answerable and example.markable:
            await asyncio.to_thread(self._trace_loss, result, example, state)
        return result

    async def _mark_by_model(self, result: Result, draft: Draft, example: Example) -> None:
        if not (self.marker and example.markable) or marking.is_known_wrong(draft, example):
            return
        try:
            mark = await self.marker.mark(draft, example, self.agent.meter(self.template.budget))
            result.right, result.mark_reason = mark.right, mark.reason
        except NoReply as error:
            result.right, result.mark_reason, result.mark_failed = False, error.cause, True

    def _search_result(self, example: Example, state: State, setup: str, seconds: float) -> Result:
        """A result with the run's recall, that of plain hybrid search, and what the run cost."""
        corpus = self.agent.corpus
        hits = corpus.search(state.collection, state.question, QUESTION_DEPTH, state.scope)
        chunks = corpus.fetch(state.collection, [hit.chunk_id for hit in hits])
        hybrid = [chunks[hit.chunk_id].document_id for hit in hits if hit.chunk_id in chunks]
        ranked = [chunk.document_id for chunk, _ in ranked_chunks(corpus, state)]
        kept = {item.document_id for step in state.steps for item in step.kept}
        return Result(
            setup=setup,
            key=key_of(example),
            id=example.id,
            type=example.type,
            question=example.question,
            answers=example.answers,
            answerable=example.answerable,
            documents=list(dict.fromkeys(ranked))[:5],
            recall=marking.recall_at(5, ranked, example),
            hybrid_recall=marking.recall_at(5, hybrid, example),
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

    def _trace_loss(self, result: Result, example: Example, state: State) -> None:
        """Record whether the asker was served or helped, and if not served, at which stage."""
        released = result.status == "answered"
        result.served = released and bool(result.right)
        leads = [chunk for chunk, _ in closest(self.agent.corpus, state)]
        result.helped = result.served if released else marking.has_the_evidence(leads, example)
        if result.helped is None:  # no label says where the answer is, so look for it
            drafts = (Draft(answer=chunk.plain, short_answer=None, citations=[]) for chunk in leads)
            result.helped = any(marking.is_right(lead, example) for lead in drafts)
        if not result.served:
            result.lost_at = self._stage(result, example, state)

    def _stage(self, result: Result, example: Example, state: State) -> Stage:
        if result.right:
            return "gate" if state.best and routing.backed(state.best.verdict) else "check"
        corpus = self.agent.corpus
        ids = dict.fromkeys([*state.shown, *(hit.id for hit in state.likeliest)])
        chunks = corpus.fetch(state.collection, list(ids))
        if marking.has_the_evidence(list(chunks.values()), example) is False:
            return "search"
        chosen = [chunks[id_] for id_ in state.shown if id_ in chunks]
        if state.best and not self.agent.policy.fluent:  # to quote a passage is to choose it
            quotes = [citation.quote for citation in state.best.draft.citations]
            chosen = [
                chunk
                for chunk in chosen
                if any(quote in chunk.text or chunk.text in quote for quote in quotes)
            ]
        lacking = not chosen or marking.has_the_evidence(chosen, example) is False
        return "choice" if lacking else "writing"
