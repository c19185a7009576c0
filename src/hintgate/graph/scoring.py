"""The agent's calls of the scorer. A reply that is missing or does not fit fails the run."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping
from operator import attrgetter
from typing import TypeVar

from hintgate import tracing
from hintgate.corpus.documents import Chunk
from hintgate.errors import HintgateError, ScorerFailure
from hintgate.graph import reading, retrieval
from hintgate.graph.agent import Agent
from hintgate.graph.policy import Proposal, Situation
from hintgate.graph.state import Found, Path, State
from hintgate.reward.scorer import (
    Candidate,
    CheckRequest,
    Choice,
    ChoiceRequest,
    Grade,
    GradeRequest,
    Passage,
    Plan,
    Planning,
    PlanRequest,
    Verdict,
)
from hintgate.text.terms import terms

T = TypeVar("T")

_RIVALS = 5
_CHOICES = 6
_REMEDY = "Nothing was released. Check the checkpoint and the log, then ask again."


async def score_plans(
    agent: Agent, state: State, path: Path, situation: Situation, plans: list[Plan]
) -> Planning:
    if not plans:
        return Planning(plans=[])
    wanted = [term for plan in plans for query in plan.queries for term in terms(query.text)]
    query_rarity = await to_thread(agent.corpus.rarity, state.collection, wanted)
    request = PlanRequest(
        question=state.topic,
        rarity={**situation.rarity, **query_rarity},
        evidence=list(situation.evidence),
        plans=plans,
        asked=path.asked,
    )
    reply = await _scored("plan", agent.scorer.plan(request), _best_query)
    shapes = [(len(score.queries), score.support is None) for score in reply.plans]
    if shapes != [(len(plan.queries), plan.reasoning is None) for plan in plans]:
        raise ScorerFailure("The scorer did not score every plan.", _REMEDY)
    return reply


async def score_pool(
    agent: Agent, state: State, path: Path, chunks: Mapping[str, Chunk]
) -> tuple[Path, Grade]:
    """The path with its sufficiency and its pool best first, and the reply behind them."""
    situation = await to_thread(retrieval.situation, agent.corpus, state, path.evidence, chunks)
    request = GradeRequest(
        question=state.topic,
        rarity=dict(situation.rarity),
        evidence=list(situation.evidence),
        candidates=[
            Candidate(passage=Passage.of(chunks[found.id]), signals=found.signals)
            for found in path.pool
        ],
        searches=state.spent.searches,
    )
    reply = await _scored("sufficiency", agent.scorer.grade(request), attrgetter("sufficiency"))
    if len(reply.candidates) != len(path.pool):
        raise ScorerFailure("The scorer did not score every passage.", _REMEDY)
    pool = []
    for found, score in zip(path.pool, reply.candidates, strict=True):
        signals = found.signals.model_copy(update={"relevance": score.relevance})
        pool.append(Found(id=found.id, signals=signals, score=score.search))
    pool.sort(key=lambda found: -found.score)
    enough = dict.fromkeys(("sufficiency", "unread_sufficiency"), reply.sufficiency)
    if len(path.evidence) == 1:
        enough["first_sufficiency"] = reply.sufficiency
    return path.model_copy(update={"pool": pool, **enough}), reply


async def score_choice(
    agent: Agent, state: State, path: Path, chunks: Mapping[str, Chunk]
) -> tuple[Path, Choice]:
    """The path once its best passages have been read, and the reply behind it."""
    best = path.likeliest[:_CHOICES]
    situation = await to_thread(retrieval.situation, agent.corpus, state, best, chunks)
    request = ChoiceRequest(
        question=state.topic,
        rarity={term: situation.rarity[term] for term in situation.asked.of},
        candidates=list(situation.evidence),
        sufficiency=path.unread_sufficiency,
    )
    reply = await _scored("choice", agent.scorer.choose(request), attrgetter("sufficiency"))
    if len(reply.candidates) != len(best):
        raise ScorerFailure("The scorer did not score every passage.", _REMEDY)
    scored = {found.id: dict(score) for found, score in zip(best, reply.candidates, strict=True)}
    return path.with_signals(scored).model_copy(update={"sufficiency": reply.sufficiency}), reply


async def score_draft(
    agent: Agent, state: State, proposal: Proposal
) -> tuple[Verdict, Situation, list[Chunk]]:
    """The verdict, the evidence that it rests on, and the rivals that it was compared with."""
    prose = proposal.prose
    cited = {source.id for source in prose.sources} if prose else set()
    read = reading.for_judge(state, cited) if prose else reading.for_quoting(state)
    ranked = await to_thread(retrieval.ranked_chunks, agent.corpus, state, _RIVALS)
    alternatives = [] if prose else proposal.alternatives
    read += [found for found in state.likeliest if found.id in alternatives and found not in read]
    rivals = [chunk for chunk, _ in ranked if chunk.id not in alternatives]
    situation = await to_thread(retrieval.situation, agent.corpus, state, read)
    request = CheckRequest(
        question=situation.question,
        rarity=dict(situation.rarity),
        answer=proposal.draft.answer,
        short_answer=proposal.draft.short_answer,
        cited=proposal.cited,
        quotes=[*(citation.quote for citation in proposal.draft.citations), *proposal.copied],
        evidence=situation.readable(),
        rivals=[Passage.of(chunk) for chunk in rivals],
        sufficiency=state.path.unread_sufficiency,
        chained=situation.chained,
        prose=prose,
        wants_entropy=state.gates.entropy is not None,
    )
    verdict = await _scored("answer", agent.scorer.check(request), attrgetter("answer"))
    checked = [claim.text for claim in verdict.sentences]
    if prose and checked != [statement.text for statement in prose.statements]:
        raise ScorerFailure("The scorer did not check every sentence.", _REMEDY)
    return verdict, situation, rivals


async def score_judged(agent: Agent, judged: Verdict) -> Verdict:
    """The verdict with a new answer score. The scorer cannot change what the judge found."""
    reply = await _scored("answer", agent.scorer.weigh(judged), attrgetter("answer"))
    scores = ("answer", "doubts", "reasons", "observed", "checkpoint")
    return judged.model_copy(update={name: getattr(reply, name) for name in scores})


def _best_query(planning: Planning) -> float:
    return max((score for plan in planning.plans for score in plan.queries), default=0.0)


async def _scored(name: str, reply: Awaitable[T], score: Callable[[T], float]) -> T:
    try:
        with tracing.span(f"score {name}", {tracing.SCORE_NAME: name}) as span:
            span.set_attribute(tracing.SCORE, score(scored := await reply))
        return scored
    except HintgateError:
        raise
    except Exception as error:
        # Only the type: the message could quote the draft.
        raise ScorerFailure(f"The scorer failed ({type(error).__name__}).", _REMEDY) from error
