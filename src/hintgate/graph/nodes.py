"""The agent's steps. Each takes the state and returns what happened."""

from asyncio import to_thread
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from langgraph.types import interrupt

from hintgate.corpus.search import Corpus
from hintgate.errors import HintgateError, ScorerFailure
from hintgate.graph import retrieval, routing
from hintgate.graph.budget import Usage
from hintgate.graph.policy import Draft, Policy, Query
from hintgate.graph.state import Checked, Edit, Found, Kept, Resume, Retry, State, Step
from hintgate.reward.scorer import Candidate, CheckRequest, Grade, GradeRequest, Passage, Scorer

T = TypeVar("T")

_RIVALS = 5
_SCORER_REMEDY = "Nothing was released. Check the checkpoint and the log, then ask again."


@dataclass(frozen=True)
class Agent:
    corpus: Corpus
    policy: Policy
    scorer: Scorer


@dataclass(frozen=True)
class Transition:
    step: Step
    changes: dict[str, Any] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)


async def retrieve(state: State, agent: Agent) -> Transition:
    first = not state.asked
    queries = [state.topic] if first else [query.text for query in state.queries]
    search = retrieval.first_pool if first else retrieval.extended_pool
    pool = await to_thread(search, agent.corpus, state)
    return Transition(
        Step(node="retrieve", queries=queries),
        {"pool": pool, "queries": [], "asked": [*state.asked, *queries]},
        Usage(searches=1),
    )


async def grade(state: State, agent: Agent) -> Transition:
    """Keep passages one at a time, since each changes what the others are worth."""
    ids = [found.id for found in (*state.evidence, *state.pool)]
    chunks = await to_thread(agent.corpus.fetch, state.collection, ids)
    passages = {chunk_id: Passage.of(chunk) for chunk_id, chunk in chunks.items()}
    evidence = [found for found in state.evidence if found.id in passages]
    pool = [found for found in state.pool if found.id in passages]
    kept: list[Kept] = []
    reasons: dict[str, str] = {}
    while True:
        pool, reply = await _rank(state, agent, evidence, pool, passages)
        # The step shows the first pick's search score, and the sufficiency after the last.
        first_pick = {"search": reasons["search"]} if "search" in reasons else {}
        reasons = reply.reasons | first_pick
        if not pool or not routing.keeps(evidence, pool[0], len(kept)):
            break
        evidence.append(best := pool.pop(0))
        chunk = chunks[best.id]
        kept.append(Kept(document_id=chunk.document_id, title=chunk.heading, score=best.score))
    search = kept[0].score if kept else pool[0].score if pool else 0.0
    scores = {"search": search, "sufficiency": reply.sufficiency}
    return Transition(
        Step(node="grade", scores=scores, reasons=reasons, kept=kept),
        {
            "evidence": evidence,
            "pool": routing.worth_holding(pool, state.passages),
            "sufficiency": reply.sufficiency,
            "exhausted": not kept,
            "stale": state.stale or len(chunks) < len(ids),
        },
    )


async def hint_search(state: State, agent: Agent) -> Transition:
    if state.steps[-1].node == "review":
        return Transition(Step(node="hint_search", hint=state.guidance))
    situation = await to_thread(retrieval.situation, agent.corpus, state, state.evidence)
    failed_check = state.best.draft if state.best and state.steps[-1].node == "check" else None
    hint = await agent.policy.hint(situation, failed_check)
    fresh: dict[str, Query] = {}
    for query in hint.queries:
        if query.text not in state.asked:
            fresh.setdefault(query.text, query)
    return Transition(
        Step(node="hint_search", hint=hint.text, scores={"sufficiency": state.sufficiency}),
        {"queries": list(fresh.values())},
        hint.usage,
    )


async def generate(state: State, agent: Agent) -> Transition:
    reading = routing.to_read(state)
    ids = [found.id for found in reading]
    situation = await to_thread(retrieval.situation, agent.corpus, state, reading)
    stale = state.stale or len(situation.evidence) < len(ids)
    if ids == state.drafted_from or not situation.evidence:
        # The same passages would give the same draft.
        return Transition(Step(node="generate"), {"exhausted": True, "stale": stale})
    proposal = await agent.policy.draft(situation)
    return Transition(
        Step(node="generate"),
        {"proposal": proposal, "drafted_from": ids, "stale": stale},
        proposal.usage + Usage(drafts=1),
    )


async def check(state: State, agent: Agent) -> Transition:
    """Score the new draft, and go on with the best one so far."""
    best = state.best
    if proposal := state.proposal:
        situation = await to_thread(
            retrieval.situation, agent.corpus, state, routing.to_read(state)
        )
        ranked = await to_thread(retrieval.ranked_chunks, agent.corpus, state)
        request = CheckRequest(
            question=state.question,
            rarity=dict(situation.rarity),
            short_answer=proposal.draft.short_answer,
            cited=proposal.cited,
            evidence=list(situation.evidence),
            rivals=[Passage.of(chunk) for chunk, _ in ranked[:_RIVALS]],
            sufficiency=state.sufficiency,
        )
        verdict = await _scored(agent.scorer.check(request))
        if best is None or verdict.answer > best.verdict.answer:
            best = Checked(draft=proposal.draft, verdict=verdict)
    scores = {"support": best.verdict.support, "answer": best.verdict.answer} if best else {}
    step = Step(node="check", scores=scores, reasons=best.verdict.reasons if best else {})
    return Transition(step, {"proposal": None, "best": best})


async def review(state: State, agent: Agent) -> Transition:
    """Wait for a person. Whatever stands before `interrupt()` runs again on each resume."""
    resume = interrupt({"escalation": state.escalation}, response_schema=Resume)
    decision, best = resume.decision, state.best
    assert best is not None
    changes: dict[str, Any]
    if isinstance(decision, Retry):
        # The old evidence led to the draft that was sent back.
        changes = state.afresh(resume.gates).model_dump(exclude={"steps", "usage"})
        changes |= {"guidance": decision.hint, "sent_back": [*state.sent_back, best.draft.answer]}
    else:
        changes = {"outcome": "rejected" if decision.action == "reject" else "answered"}
    if isinstance(decision, Edit):
        citations = best.draft.citations if decision.keep_citations else []
        draft = Draft(answer=decision.answer, short_answer=None, citations=citations)
        changes["best"] = Checked(draft=draft, verdict=best.verdict)
    changes["escalation"] = state.escalation + 1
    return Transition(Step(node="review", action=decision.action), changes)


async def _rank(
    state: State,
    agent: Agent,
    evidence: list[Found],
    pool: list[Found],
    passages: dict[str, Passage],
) -> tuple[list[Found], Grade]:
    """The pool, best first given this evidence, and the scorer's reply."""
    situation = await to_thread(retrieval.situation, agent.corpus, state, evidence)
    request = GradeRequest(
        question=state.topic,
        rarity=dict(situation.rarity),
        evidence=list(situation.evidence),
        candidates=[Candidate(passage=passages[x.id], signals=x.signals) for x in pool],
        searches=state.spent.searches,
    )
    reply = await _scored(agent.scorer.grade(request))
    if len(reply.candidates) != len(pool):
        raise ScorerFailure("The scorer did not score every passage.", _SCORER_REMEDY)
    scored = [
        Found(
            id=found.id,
            signals=found.signals.model_copy(update={"relevance": score.relevance}),
            score=score.search,
        )
        for found, score in zip(pool, reply.candidates, strict=True)
    ]
    return sorted(scored, key=lambda found: -found.score), reply


async def _scored(reply: Awaitable[T]) -> T:
    try:
        return await reply
    except HintgateError:
        raise
    except Exception as error:
        # Only the type: the message could quote the draft.
        raise ScorerFailure(
            f"The scorer failed ({type(error).__name__}).", _SCORER_REMEDY
        ) from error
