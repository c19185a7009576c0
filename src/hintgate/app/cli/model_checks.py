"""`hintgate doctor`'s checks of hosted models: each does its own job on a sample, as in a run."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.cli.findings import Check, CheckWarning
from hintgate.app.config.settings import Settings
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.errors import HintgateError, Unavailable
from hintgate.graph.critics.moves import Move
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat.caller import Caller
from hintgate.graph.policies.chat.hinting import HintCache, hint_request, read_hint
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.policies.chat.policy import ChatPolicy
from hintgate.graph.policy import MissingEvidence, Situation, Turn
from hintgate.graph.routing import backed
from hintgate.graph.writing import Action
from hintgate.prompts import Prompt
from hintgate.reward.scorer import Claim, Evidence, Passage, Prose, Signals, Statement, Verdict

T = TypeVar("T")

_QUESTION = "How many days of annual leave do employees get?"
_TRUE = "Employees get 27 days of annual leave."
_FALSE = "Unused leave is paid out in December."
_CHUNK = chunk(Document("leave", "Leave", f"{_TRUE} Unused leave lapses in March."))[0]
_PASSAGE = Passage.of(_CHUNK)
_SITUATION = Situation(
    question=_QUESTION,
    topic=_QUESTION,
    rarity={},
    evidence=[Evidence(passage=_PASSAGE, signals=Signals(keyword=1, dense=1), score=1)],
    chunks={_CHUNK.id: _CHUNK},
)
_CONTEXT_TOKENS = 6000
_SAME_VECTOR = 1e-5
_STRONGER = "Choose a stronger model."


@dataclass(frozen=True)
class _StrictCaller(Caller):
    """One model with no fallback, whose failure no rule of the policy makes up for."""

    repairs: list[str] = field(default_factory=list)

    async def ask(self, request: Request, parse: Callable[[str], T], meter: Meter) -> T:
        try:
            return await super().ask(request, parse, meter)
        except Unavailable as error:
            raise HintgateError(f"{request.prompt.version}: {error.cause}", error.remedy) from None

    def _report_repair(self, request: Request, problem: str) -> None:
        self.repairs.append(f"Its reply to {request.prompt.version} needed a repair: {problem}.")


_Job = Callable[[Caller, Meter], Awaitable[None]]


def model_checks(
    settings: Settings, hosted: Hosted, cache: HintCache
) -> Iterator[tuple[str, Check, float]]:
    """Yields each check with its name, and the seconds that it may take."""
    seconds = settings.budget.seconds + 30  # the run's own limit comes first
    names = settings.chat_models() if settings.policy != "local" else {}
    jobs = _PolicyJobs(partial(hosted.policy, cache))
    if names:
        yield "policy", jobs.prompts, seconds
    for role, name in names.items():
        own = jobs.of(role)
        yield f"{role} model", partial(_chat_model, settings, hosted, name, own), seconds * len(own)
    if judge := settings.step_judge_model:
        job = partial(_judge_step, hosted)
        yield "step judge", partial(_chat_model, settings, hosted, judge, [job]), seconds
    if settings.policy == "openai":
        yield "context", partial(_context, hosted, set(names.values())), seconds * len(names)
    if ":" in settings.embedder:
        yield "embedder", partial(_embedder, hosted, settings.embedder), seconds


async def _chat_model(settings: Settings, hosted: Hosted, name: str, jobs: Sequence[_Job]) -> str:
    usual, warnings, slowest = hosted.caller(name), [], 0.0
    caller = _StrictCaller(usual.models[:1], usual.prices, usual.repair, attempts=1)
    for job in jobs:
        meter = Meter(settings.budget)
        try:
            await job(caller, meter)
        except CheckWarning as warning:
            warnings.append(str(warning))
        slowest = max(slowest, meter.seconds)
    warnings += caller.repairs
    if caller.models[0].deprecated:
        warnings.append("Its provider is retiring it. Choose a newer model.")
    if not (price := hosted.prices.of(name)).known:
        warnings.append(
            "Its price is unknown, so HINTGATE_BUDGET_COST_USD cannot limit it. "
            "Give the price in the file that HINTGATE_PRICES names."
        )
    works = f"{name} replies as asked, in {slowest:.1f} s"
    if warnings:
        raise CheckWarning(" ".join([f"{works}.", *warnings]))
    return f"{works}; ${price.input:g} in and ${price.output:g} out for a million tokens"


@dataclass(frozen=True)
class _PolicyJobs:
    policy: Callable[[], ChatPolicy]

    def of(self, role: str) -> list[_Job]:
        jobs: dict[str, list[_Job]] = {
            "hint": [self._restate, self._hint],
            "answer": [self._answer],
            "judge": [self._judge],
        }
        return jobs.get(role) or [job for own in jobs.values() for job in own]  # the fallback's

    async def prompts(self) -> str:
        return f"prompts {', '.join(self.policy().prompts.versions)}"

    async def _restate(self, caller: Caller, meter: Meter) -> None:
        history = [Turn(role="user", text=_QUESTION), Turn(role="assistant", text=_TRUE)]
        policy = replace(self.policy(), hinter=caller)
        restated = await policy.restate("And when does it lapse?", history, [], meter)
        if "leave" not in restated.question.lower():
            raise CheckWarning(f"It restated a follow-up without its subject. {_STRONGER}")

    async def _hint(self, caller: Caller, meter: Meter) -> None:
        lacking = replace(_SITUATION, topic="Who approves a request for annual leave?")
        await caller.ask(hint_request(self.policy().prompts.hint, lacking, None), read_hint, meter)

    async def _answer(self, caller: Caller, meter: Meter) -> None:
        written = await replace(self.policy(), answerer=caller).draft(_SITUATION, None, meter)
        if isinstance(written, MissingEvidence) or "27" not in written.draft.answer:
            cause = f"{caller.name} missed an answer that its passage plainly gives."
            raise Unavailable(cause, _STRONGER)

    async def _judge(self, caller: Caller, meter: Meter) -> None:
        policy = replace(self.policy(), judge=caller)
        if await _passes(policy, _FALSE, meter):
            cause = f"{caller.name} passed a sentence that its passage contradicts."
            raise Unavailable(cause, _STRONGER)
        if not await _passes(policy, _TRUE, meter):
            cause = f"{caller.name} did not pass a sentence that was copied from its passage."
            raise Unavailable(cause, _STRONGER)


async def _passes(policy: ChatPolicy, sentence: str, meter: Meter) -> bool:
    """Whether the judge backs this one-sentence draft, which cites the sample passage."""
    span = {"text": sentence, "start": 0, "end": len(sentence)}
    prose = Prose(statements=[Statement(**span, cites=[0])], sources=[_PASSAGE])
    claim = Claim(**span, verdict="undecided", score=0, source=None, reason="")
    unjudged = Verdict(support=0, answer=0, doubts=[], sentences=[claim])
    verdict = await policy.judged(_SITUATION, prose, unjudged, meter)
    if verdict.no_judge:
        raise Unavailable(f"{verdict.no_judge} Every draft would go to review.", _STRONGER)
    return backed(verdict)


async def _judge_step(hosted: Hosted, caller: Caller, meter: Meter) -> None:
    action = Action(hint="The days of annual leave are missing.", query="annual leave days")
    move = Move(question=_QUESTION, asked=[], before=[], action=action, found=[_PASSAGE])
    await replace(hosted.step_judge(caller.name), caller=caller).remarks(move, meter)


async def _context(hosted: Hosted, names: set[str]) -> str:
    """Send a long prompt, as a self-hosted server may have too small a context for evidence."""
    words = " ".join(["one two three four five six"] * (_CONTEXT_TOKENS // 6))
    request = Request(Prompt("doctor", "Reply with one word."), (words,), max_tokens=16)
    replies = {name: await hosted.chat_model(name).reply(request) for name in sorted(names)}
    if uncounted := [name for name, reply in replies.items() if not reply.tokens]:
        raise CheckWarning(
            f"The server counted no tokens for {uncounted[0]}, so a prompt that it cuts short "
            "may go unnoticed. See that its context is 16,384 tokens or more."
        )
    return f"a prompt of {_CONTEXT_TOKENS:,} tokens is read whole"


async def _embedder(hosted: Hosted, name: str) -> str:
    model = hosted.embedder(name)
    assert model is not None
    texts = [_PASSAGE.text, "The ferry was built in Falmouth and carries 140 people."]
    related, unrelated = await asyncio.to_thread(model.embed, texts)
    question = await asyncio.to_thread(model.embed_query, _QUESTION)
    if question @ related <= question @ unrelated:
        raise CheckWarning(
            f"{name} finds a question no nearer to its answer than to another text. "
            "Name a model that was trained for search."
        )
    # Japanese needs the most tokens for a chunk. These two differ only at their ends.
    start = "年次有給休暇は毎年四月に付与され、使わなかった日数は翌年の三月に失効します。" * 30
    ends = (" Leave lapses in March.", " Ferries sail at seven.")
    first, second = await asyncio.to_thread(model.embed, [start + end for end in ends])
    if abs(first - second).max() < _SAME_VECTOR:
        raise CheckWarning(
            f"{name} reads only the start of a long Japanese passage. Choose a model with a "
            "longer input, and start llama.cpp with --batch-size 2048 --ubatch-size 2048."
        )
    return f"{name} gives {len(question)} dimensions"
