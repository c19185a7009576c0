"""The agent's calls of the scorer. A reply that is missing or does not fit fails the run."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping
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
    request = PlanRequest(
        question=state.topic,
        rarity={
            **situation.rarity,
            **await to_thread(agent.corpus.rarity, state.collection, wanted),
        },
        evidence=list(situation.evidence),
        plans=plans,
        asked=path.asked,
    )
    reply = await _scored("plan", agent.scorer.plan(request), _best_query)
    given = [(len(x.queries), x.support is None) for x in reply.plans]
    if given != [(len(plan.queries), plan.reasoning is None) for plan in plans]:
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
            Candidate(passage=Passage.of(chunks[x.id]), signals=x.signals) for x in path.pool
        ],
        searches=state.spent.searches,
    )
    reply = await _scored("sufficiency", agent.scorer.grade(request), lambda x: x.sufficiency)
    if len(reply.candidates) != len(path.pool):
        raise ScorerFailure("The scorer did not score every passage.", _REMEDY)
    scored = [
        Found(
            id=found.id,
            signals=found.signals.model_copy(update={"relevance": score.relevance}),
            score=score.search,
        )
        for found, score in zip(path.pool, reply.candidates, strict=True)
    ]
    pool = sorted(scored, key=lambda found: -found.score)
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
    reply = await _scored("choice", agent.scorer.choose(request), lambda x: x.sufficiency)
    if len(reply.candidates) != len(best):
        raise ScorerFailure("The scorer did not score every passage.", _REMEDY)
    scored = {found.id: dict(score) for found, score in zip(best, reply.candidates, strict=True)}
    changes = {"sufficiency": reply.sufficiency}
    return path.with_signals(scored).model_copy(update=changes), reply


async def score_draft(
    agent: Agent, state: State, proposal: Proposal
) -> tuple[Verdict, Situation, list[Chunk]]:
    """With the evidence that it was scored on, and the passages that it was compared with."""
    prose = proposal.prose
    cited = {source.id for source in prose.sources} if prose else set()
    read = reading.for_judge(state, cited) if prose else reading.for_quoting(state)
    rivals = await to_thread(retrieval.ranked_chunks, agent.corpus, state, _RIVALS)
    if not prose:
        read += [x for x in state.likeliest if x.id in proposal.alternatives and x not in read]
        rivals = [
            (chunk, score) for chunk, score in rivals if chunk.id not in proposal.alternatives
        ]
    situation = await to_thread(retrieval.situation, agent.corpus, state, read)
    request = CheckRequest(
        question=situation.question,
        rarity=dict(situation.rarity),
        answer=proposal.draft.answer,
        short_answer=proposal.draft.short_answer,
        cited=proposal.cited,
        quotes=[*(citation.quote for citation in proposal.draft.citations), *proposal.copied],
        evidence=situation.readable(),
        rivals=[Passage.of(chunk) for chunk, _ in rivals],
        sufficiency=state.path.unread_sufficiency,
        chained=situation.chained,
        prose=prose,
        wants_entropy=state.gates.entropy is not None,
    )
    verdict = await _scored("answer", agent.scorer.check(request), lambda x: x.answer)
    if prose and [x.text for x in verdict.sentences] != [x.text for x in prose.statements]:
        raise ScorerFailure("The scorer did not check every sentence.", _REMEDY)
    return verdict, situation, [chunk for chunk, _ in rivals]


async def score_judged(agent: Agent, judged: Verdict) -> Verdict:
    """The scorer gives a new score, but cannot change what the judge found."""
    reply = await _scored("answer", agent.scorer.weigh(judged), lambda verdict: verdict.answer)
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
