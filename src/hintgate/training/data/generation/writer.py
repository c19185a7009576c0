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
    PASSAGES_PER_BATCH,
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
    """A proposed question is not kept. The message is the reason."""


@dataclass(frozen=True)
class QuestionWriter:
    agent: Agent
    caller: Caller
    sampler: Sampler
    scope: Scope
    seconds: float = _BUDGET.seconds
    """A run's time limit, which a call gets if it is longer than the batch's own."""

    async def write(self, batch: QuestionBatch) -> Written:
        chunks = await asyncio.to_thread(self.sampler.chunks, batch)
        passages = keyed(list(map(copyable, chunks)), _WRITE.version)
        by_key = dict(zip(passages, chunks, strict=True))
        parts = [shown(passages)]
        if self.sampler.epoch(batch) and batch.avoid:
            parts += ["Already written:", *(tagged("question", text) for text in batch.avoid)]
        try:
            proposals = await self._ask(_WRITE, parts, _WRITING_TOKENS, _Proposed)
        except NoReply as error:
            return Written(questions=[], failure=str(error))
        kept, sources, dropped = [], {}, Counter[str]()
        for number, proposed in enumerate(proposals[:PASSAGES_PER_BATCH], 1):
            try:
                if proposed is None or proposed.passage not in by_key:
                    raise _Dropped(_INCOMPLETE)
                id_ = f"generated-{batch.seed}-{batch.number}-{number}"
                sources[id_] = by_key[proposed.passage]
                kept.append(self._labelled(id_, proposed, sources[id_]))
            except _Dropped as reason:
                dropped[str(reason)] += 1
        near_misses = [question for question in kept if not question.answerable]
        rejected = await self._verify(near_misses, sources)
        dropped.update(rejected.values())
        kept = [question for question in kept if question.id not in rejected]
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

    async def _verify(
        self, near_misses: Sequence[GeneratedQuestion], sources: Mapping[str, Chunk]
    ) -> dict[str, str]:
        """Returns why to drop near misses, by id. The model saw one passage; another may answer."""
        if not near_misses:
            return {}
        chunks = {sources[miss.id].id: sources[miss.id] for miss in near_misses}
        for miss in near_misses:
            chunks |= await asyncio.to_thread(self._search, miss.question)
        parts = [shown(keyed([Passage.of(chunk) for chunk in chunks.values()], _VERIFY.version))]
        numbered = dict(enumerate(near_misses, 1))
        parts += [tagged("question", miss.question, id=str(at)) for at, miss in numbered.items()]
        verdicts: list[_Verdict | None] = []
        with suppress(NoReply):
            verdicts = await self._ask(_VERIFY, parts, _VERIFYING_TOKENS, _Verdict)
        rejected = {}
        for at, miss in numbered.items():
            answered = [verdict.answered for verdict in verdicts if verdict and verdict.id == at]
            if any(answered) or not answered:
                rejected[miss.id] = _ANSWERED if answered else _UNVERIFIED
        return rejected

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
    """Parses the reply's JSON array. An invalid item becomes None, so that the others are kept."""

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
