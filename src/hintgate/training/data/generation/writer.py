"""Asks for one batch of questions, and keeps those whose labels can be confirmed."""

import asyncio
import json
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, StrictBool, ValidationError

from hintgate import prompts
from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Chunk
from hintgate.errors import InvalidInput, NoReply
from hintgate.graph.agent import Agent
from hintgate.graph.budget import Budget
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat.caller import Caller, Malformed
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.policies.chat.passages import keyed, shown, tagged
from hintgate.reward.scorer import Passage
from hintgate.text.validation import MAX_QUESTION_CHARS, check_text, is_text
from hintgate.training.data.generation.questions import (
    PASSAGES_A_BATCH,
    GeneratedQuestion,
    QuestionBatch,
    QuestionType,
    Written,
    YesNo,
)
from hintgate.training.data.generation.quoting import copyable, verbatim
from hintgate.training.data.generation.sampling import Sampler

Item = TypeVar("Item", bound=BaseModel)

_WRITE = prompts.shipped("write_questions")
_VERIFY = prompts.shipped("verify_near_misses")
_WRITING_TOKENS = 4000
_VERIFYING_TOKENS = 1000
_SEARCH_DEPTH = 10
# A batch is many questions' worth, so a run's budget does not apply. The daily cap does.
_BUDGET = Budget(tokens=200_000, cost_usd=5, seconds=300)

_NOT_VERBATIM = "quoted evidence that is not in their passage"
_INCOMPLETE = "lacked a label"
_ANSWERED = "were near misses that the documents do answer"
_UNVERIFIED = "were near misses that could not be verified"


class _Proposed(BaseModel):
    passage: str
    type: QuestionType
    question: str
    evidence: list[Annotated[str, Field(max_length=MAX_QUESTION_CHARS)]] = Field(min_length=1)
    yes_no: YesNo | None = None
    answer: str | None = None
    wrong_answer: str | None = None


class _Verdict(BaseModel):
    id: int
    answered: StrictBool


class _Dropped(Exception):
    """Says why."""


@dataclass(frozen=True)
class QuestionWriter:
    agent: Agent
    caller: Caller
    sampler: Sampler
    scope: Scope
    seconds: float = _BUDGET.seconds
    """A run's, which a call gets if that is longer than its own."""

    async def write(self, batch: QuestionBatch) -> Written:
        chunks = await asyncio.to_thread(self.sampler.chunks, batch)
        passages = keyed(list(map(copyable, chunks)), _WRITE.version)
        by_key = dict(zip(passages, chunks, strict=True))
        parts = [shown(passages)]
        if self.sampler.lap(batch) and batch.avoid:
            parts += ["Already written:", *(tagged("question", text) for text in batch.avoid)]
        try:
            proposed = await self._ask(_WRITE, parts, _WRITING_TOKENS, _Proposed)
        except NoReply as error:
            return Written(questions=[], failure=str(error))
        kept, sources, dropped = [], {}, Counter[str]()
        for number, one in enumerate(proposed[:PASSAGES_A_BATCH], 1):
            try:
                if one is None or one.passage not in by_key:
                    raise _Dropped(_INCOMPLETE)
                id_ = f"generated-{batch.seed}-{batch.number}-{number}"
                kept.append(self._labelled(id_, one, by_key[one.passage]))
                sources[id_] = by_key[one.passage]
            except _Dropped as why:
                dropped[str(why)] += 1
        doubts = await self._doubts([one for one in kept if not one.answerable], sources)
        dropped.update(doubts.values())
        kept = [one for one in kept if one.id not in doubts]
        random.Random(batch.number).shuffle(kept)  # so that any first few are a fair sample
        return Written(questions=kept, dropped=dropped)

    def _labelled(self, id_: str, proposed: _Proposed, chunk: Chunk) -> GeneratedQuestion:
        evidence = [verbatim(piece, chunk) for piece in proposed.evidence]
        if None in evidence:
            raise _Dropped(_NOT_VERBATIM)
        answerable, polar = proposed.type != "unanswerable", proposed.type == "yes_no"
        answer = (proposed.answer or "").strip()
        if (answerable and not answer) or (polar and not proposed.yes_no):
            raise _Dropped(_INCOMPLETE)
        if not is_text(f"{answer}{proposed.wrong_answer}"):
            raise _Dropped(_INCOMPLETE)
        try:
            question = check_text(proposed.question)
        except InvalidInput:
            raise _Dropped(_INCOMPLETE) from None
        return GeneratedQuestion(
            id=id_,
            type=proposed.type,
            question=question,
            answerable=answerable,
            document=chunk.document_id,
            evidence=list(dict.fromkeys(filter(None, evidence))),
            yes_no=proposed.yes_no if polar else None,
            answer=answer if answerable else None,
            wrong_answer=proposed.wrong_answer,
            generated_by=self.caller.name,
        )

    async def _doubts(
        self, near_misses: Sequence[GeneratedQuestion], sources: Mapping[str, Chunk]
    ) -> dict[str, str]:
        """Why each may not stand, by id. Its writer saw one passage, and another may answer."""
        if not near_misses:
            return {}
        found = {sources[one.id].id: sources[one.id] for one in near_misses}
        for one in near_misses:
            found |= await asyncio.to_thread(self._search, one.question)
        parts = [shown(keyed([Passage.of(chunk) for chunk in found.values()], _VERIFY.version))]
        numbered = dict(enumerate(near_misses, 1))
        parts += [tagged("question", one.question, id=str(at)) for at, one in numbered.items()]
        verdicts: list[_Verdict | None] = []
        with suppress(NoReply):
            verdicts = await self._ask(_VERIFY, parts, _VERIFYING_TOKENS, _Verdict)
        doubts = {}
        for at, one in numbered.items():
            said = [verdict.answered for verdict in verdicts if verdict and verdict.id == at]
            if any(said) or not said:
                doubts[one.id] = _ANSWERED if said else _UNVERIFIED
        return doubts

    def _search(self, question: str) -> dict[str, Chunk]:
        corpus, collection = self.agent.corpus, self.sampler.collection
        hits = corpus.search(collection, question, _SEARCH_DEPTH, self.scope)[:_SEARCH_DEPTH]
        chunks = corpus.fetch(collection, ids := [hit.chunk_id for hit in hits])
        return {id_: chunks[id_] for id_ in ids if id_ in chunks}

    async def _ask(
        self, prompt: prompts.Prompt, parts: Sequence[str], tokens: int, kind: type[Item]
    ) -> list[Item | None]:
        request = Request(prompt, ("\n\n".join(parts),), tokens)
        read: Callable[[str], list[Item | None]] = partial(_items, kind)
        budget = _BUDGET.model_copy(update={"seconds": max(_BUDGET.seconds, self.seconds)})
        return await self.caller.ask(request, read, Meter(budget, ledger=self.agent.ledger))


def _items(kind: type[Item], reply: str) -> list[Item | None]:
    """None stands for an item that is not valid: it should not cost the others."""

    def valid(item: object) -> Item | None:
        try:
            return kind.model_validate(item)
        except ValidationError:
            return None

    try:
        listed, _ = json.JSONDecoder(strict=False).raw_decode(reply, reply.index("["))
    except (ValueError, RecursionError):
        raise Malformed("it needs to be one valid JSON array") from None
    items = list(map(valid, listed))
    if items and not any(items):
        raise Malformed(f"each object needs valid values for {', '.join(kind.model_fields)}")
    return items
