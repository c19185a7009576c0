"""Each of the policy's jobs as one call of a model, and what happens when that call fails."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from hintgate.errors import NoReply, Unavailable
from hintgate.graph.budget import Usage
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat import hinting, passages
from hintgate.graph.policies.chat.answering import Answering
from hintgate.graph.policies.chat.caller import Caller, Malformed
from hintgate.graph.policies.chat.fields import fields
from hintgate.graph.policies.chat.judging import Judging
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.policies.local import followups
from hintgate.graph.policies.local.hints import write_hint
from hintgate.graph.policy import (
    Feedback,
    Hint,
    MissingEvidence,
    Proposal,
    Restatement,
    Situation,
    Turn,
)
from hintgate.prompts import ChatPrompts
from hintgate.reward.scorer import Prose, Verdict
from hintgate.text.validation import MAX_QUESTION_CHARS

log = logging.getLogger(__name__)

_TURNS = 6
_TURN_CHARS = 600
_RESTATING_TOKENS = 300


@dataclass(frozen=True)
class ChatPolicy:
    hinter: Caller
    answerer: Caller
    judge: Caller
    prompts: ChatPrompts
    cache: hinting.HintCache
    answer_tokens: int
    effort: str | None = None
    fluent = True

    @property
    def name(self) -> str:
        callers = (self.hinter, self.answerer, self.judge)
        models = (model.name for caller in callers for model in caller.models)
        limits = filter(None, (str(self.answer_tokens), self.effort))
        return " ".join(["chat", *models, *self.prompts.versions, *limits])

    async def restate(
        self, question: str, history: Sequence[Turn], language: Sequence[str], meter: Meter
    ) -> Restatement:
        recent = history[-_TURNS:]
        parts = [passages.tagged("turn", turn.text[:_TURN_CHARS], by=turn.role) for turn in recent]
        if language:
            parts.append(f"Commonest words of the documents: {', '.join(language)}")
        message = "\n\n".join([*parts, f"Question: {question}"])
        request = Request(self.prompts.restate, (message,), _RESTATING_TOKENS)
        try:
            return await self.hinter.ask(request, _read_question, meter)
        except NoReply as error:
            log.warning("Searching with the earlier turns instead: %s", error.cause)
            return followups.in_context(question, history)

    async def hint(self, situation: Situation, unsupported: str | None, meter: Meter) -> Hint:
        """The model's hint where evidence is really lacking, and otherwise the free local one."""
        if situation.lacking:
            try:
                return await self._written_hint(situation, unsupported, meter)
            except Unavailable as error:
                if not (isinstance(error, NoReply) or meter.spent.drafts):
                    raise
                log.warning("Hinting by rule instead: %s", error.cause)
        return await asyncio.to_thread(write_hint, situation, unsupported)

    async def draft(
        self, situation: Situation, feedback: Feedback | None, meter: Meter
    ) -> Proposal | MissingEvidence:
        answering = Answering(situation, feedback)
        request = Request(self.prompts.answer, (answering.message,), self.answer_tokens)
        return await self.answerer.ask(request, answering.read, meter)

    async def judged(
        self, situation: Situation, prose: Prose, verdict: Verdict, meter: Meter
    ) -> Verdict:
        judging = Judging(situation, prose, verdict)
        request = Request(self.prompts.judge, (judging.message,), judging.max_tokens)
        try:
            return await self.judge.ask(request, judging.read, meter)
        except Unavailable as error:
            log.warning("A draft goes to review unjudged: %s", error.cause)
            return verdict.unjudged(f"No judge: {error}")

    async def _written_hint(
        self, situation: Situation, unsupported: str | None, meter: Meter
    ) -> Hint:
        prompt = self.prompts.hint
        key = hinting.hint_key(self.hinter.name, prompt, situation, unsupported)
        if stored := await self.cache.get(key):
            with suppress(ValidationError):
                hint = Hint.model_validate_json(stored)
                meter.add(Usage(hint_cache_hits=1), prompt=prompt.version)
                return hint
        request = hinting.hint_request(prompt, situation, unsupported)
        hint = await self.hinter.ask(request, hinting.read_hint, meter)
        await self.cache.put(key, hint.model_dump_json(), hinting.KEPT_SECONDS)
        return hint


def _read_question(reply: str) -> Restatement:
    written = fields(reply, "question")["question"]
    if len(written) != 1 or len(written[0]) > MAX_QUESTION_CHARS:
        raise Malformed('it needs exactly one line that starts "Question:"')
    return Restatement(question=written[0])
