"""Decides whether a saved answer may be given to a run. Models are called between transactions."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import update
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import AnswerRow, RunRow
from hintgate.app.reviews.answers import repository
from hintgate.app.reviews.answers.backing import BackingCheck
from hintgate.app.reviews.answers.contradiction import contradiction, newer_passages
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.runs.release import Candidate, screen
from hintgate.app.runs.verdicts.holds import Holds
from hintgate.corpus.attributes import Scope
from hintgate.graph.agent import Agent
from hintgate.graph.policy import Citation, Draft
from hintgate.graph.state import Hold
from hintgate.text.digest import digest

_CACHE_SIZE = 4096


@dataclass(frozen=True)
class Reuse:
    database: Database
    agent: Agent
    gatekeeper: Gatekeeper
    holds: Holds
    backing: BackingCheck
    warm_up: Callable[[], Awaitable[None]]
    max_age: timedelta
    _uncontradicted: OrderedDict[str, None] = field(default_factory=OrderedDict)

    def find(self, session: Session, run: RunRow) -> AnswerRow | None:
        """Return the run's saved answer. A follow-up has none, as it may mean anything."""
        if run.follow_up or run.review_id or run.audit == "list":
            return None
        scope, since = Scope(**run.scope), now() - self.max_age
        return repository.find(session, run.collection, run.question, scope, since)

    async def examine(self, run: RunRow, saved: AnswerRow) -> Candidate | Hold | None:
        scope = Scope(**run.scope)
        newer = await self.database.read(lambda db: repository.newer_documents(db, saved, scope))
        if saved.reusable is None and not await self._is_backed(saved):
            return None
        screened = await screen(self.holds, Candidate.of_saved(saved, scope), run.question)
        if isinstance(screened, Hold):
            await self._update(saved, retired="An answer like it was judged wrong.")
            return None
        hold = await self._contradicted(run, saved, newer) if newer else None
        return hold or screened

    async def _is_backed(self, saved: AnswerRow) -> bool:
        sources = [Citation(**cited) for cited in saved.sources]
        backing = await self.backing.of(saved.question, saved.draft["answer"], sources)
        await self._update(saved, reusable=backing.whole)
        return bool(backing.whole)

    async def _contradicted(self, run: RunRow, saved: AnswerRow, newer: set[str]) -> Hold | None:
        await self.warm_up()
        scope = Scope(**run.scope)
        state = await self.gatekeeper.first_state(run.question, run.collection, scope=scope)
        passages = await newer_passages(self.agent, state, newer)
        key = digest(saved.id, *(f"{chunk.id} {chunk.version}" for _, chunk in passages))
        if not passages or key in self._uncontradicted:
            return None
        if conflict := await contradiction(self.agent, state, Draft(**saved.draft), passages):
            source = conflict.chunk
            return Hold(
                cause="disagreement",
                reason="A newer document may contradict the answer that a reviewer gave before: "
                f'{source.document_id} says "{conflict.quote}"',
                answer_id=saved.id,
                read=[(source.document_id, source.version)],
            )
        self._uncontradicted[key] = None  # so that a judge is not paid for every asker
        if len(self._uncontradicted) > _CACHE_SIZE:
            self._uncontradicted.popitem(last=False)
        return None

    async def _update(self, saved: AnswerRow, **values: object) -> None:
        change = update(AnswerRow).filter_by(id=saved.id, retired=None).values(**values)
        await self.database.write(lambda session: session.execute(change))
