import asyncio
import logging
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import select, update

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database
from hintgate.app.db.tables import HintBatchRow
from hintgate.app.runs.hint_batches.schemas import HintBatch
from hintgate.app.runs.schemas import Question
from hintgate.app.runs.search import Searches
from hintgate.errors import Conflict, ModelUnavailable, NotFound
from hintgate.graph.agent import Agent
from hintgate.graph.budget import Usage
from hintgate.graph.dry_run import first_hint
from hintgate.graph.policies.chat.caller import Malformed, usable
from hintgate.graph.policies.chat.hinting import KEPT_SECONDS, read_hint
from hintgate.graph.policies.chat.model import Batches, Request, Tokens, rough_tokens
from hintgate.graph.policies.chat.policy import ChatPolicy

log = logging.getLogger(__name__)

_DISCOUNT = 0.5


@dataclass(frozen=True)
class HintBatches:
    database: Database
    searches: Searches
    agent: Agent
    batches: Batches | None

    async def prepare(self, caller: Principal, questions: Sequence[Question]) -> HintBatch:
        policy, batches = self._configured(caller)
        wanted: dict[str, Request] = {}
        for question in questions:
            start = await self.searches.first_state(caller, question)
            wanted |= await first_hint(self.agent, policy, start)
        unfinished = select(HintBatchRow).where(HintBatchRow.outcome.is_(None))
        for row in await self.database.read(lambda session: session.scalars(unfinished).all()):
            if wanted and wanted.keys() <= set(row.keys):
                return await self.collect(caller, row.id)
        if len(wanted) < batches.fewest:
            why = f"{len(wanted)} hints are needed, and a batch job takes {batches.fewest} or more."
            return HintBatch(id=None, status="skipped", needed=len(wanted), reason=why)
        return await self._submit(policy, batches, wanted)

    async def collect(self, caller: Principal, batch_id: str) -> HintBatch:
        policy, batches = self._configured(caller)
        row = await self.database.read(lambda session: session.get(HintBatchRow, batch_id))
        if row is None:
            raise NotFound(
                f"There is no batch {batch_id[:80]!r}.", "Use the id that you were given."
            )
        if row.outcome:
            return HintBatch.model_validate(row.outcome)
        if (ended := await asyncio.to_thread(batches.outcome, row.id, row.job)) is None:
            return HintBatch(id=row.id, status="running", needed=len(row.keys))
        (reason, replies), price = ended, policy.hinter.prices.of(row.model)
        usage, prepared = Usage(), 0
        for at, key in enumerate(row.keys):
            if reply := replies.get(_record_id(at)):
                usage += price.of_call(reply.tokens or Tokens(0, 0))
                with suppress(Malformed):  # that question will ask for its own
                    hint = read_hint(usable(reply))
                    await policy.cache.put(key, hint.model_dump_json(), KEPT_SECONDS)
                    prepared += 1
        cost = _DISCOUNT * usage.priced_usd
        outcome = HintBatch(
            id=row.id,
            status="ended",
            needed=len(row.keys),
            prepared=prepared,
            cost_usd=None if usage.unpriced_calls else cost,
            reason=reason,
        )
        unfinished = update(HintBatchRow).filter_by(id=row.id).where(HintBatchRow.outcome.is_(None))
        finish = unfinished.values(outcome=outcome.model_dump()).returning(HintBatchRow.id)
        if await self.database.write(lambda session: session.scalar(finish)):
            await self.agent.ledger.correct(row.day, cost - row.reserved_usd)
            await _discard(batches, row.id)
        return outcome

    async def _submit(
        self, policy: ChatPolicy, batches: Batches, wanted: Mapping[str, Request]
    ) -> HintBatch:
        model, batch_id = policy.hinter.name, uuid.uuid4().hex
        headroom = policy.hinter.headroom
        wanted = {key: replace(request, headroom=headroom) for key, request in wanted.items()}
        sent = sum(rough_tokens(request.prompt.text, *request.turns) for request in wanted.values())
        worst_case = Tokens(sent, sum(request.cap for request in wanted.values()))
        usd = _DISCOUNT * policy.hinter.prices.of(model).of_call(worst_case).priced_usd
        day = await self.agent.ledger.reserve(usd)
        records = {_record_id(at): request for at, request in enumerate(wanted.values())}
        try:
            job = await asyncio.to_thread(batches.submit, batch_id, records)
        except ModelUnavailable:
            await self.agent.ledger.correct(day, -usd)
            await _discard(batches, batch_id)
            raise
        row = HintBatchRow(
            id=batch_id, job=job, model=model, keys=list(wanted), day=day, reserved_usd=usd
        )
        await self.database.write(lambda session: session.add(row))
        return HintBatch(id=batch_id, status="running", needed=len(wanted))

    def _configured(self, caller: Principal) -> tuple[ChatPolicy, Batches]:
        caller.require(Role.ADMIN)
        if not (self.batches and isinstance(self.agent.policy, ChatPolicy)):
            raise Conflict(
                "Hints can be prepared only through Bedrock's batch API.",
                "Set HINTGATE_POLICY=bedrock, HINTGATE_BATCH_S3_URI and HINTGATE_BATCH_ROLE_ARN.",
            )
        return self.agent.policy, self.batches


def _record_id(number: int) -> str:
    return f"H{number:010}"


async def _discard(batches: Batches, batch_id: str) -> None:
    try:
        await asyncio.to_thread(batches.discard, batch_id)
    except ModelUnavailable as error:
        log.warning("The files of batch %s were left in S3: %s", batch_id, error.cause)
