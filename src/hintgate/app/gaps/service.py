from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hintgate.app.answers import records as answers
from hintgate.app.database import Database, Moment
from hintgate.app.documents.quotes import MOST_QUOTES, ChosenQuote, citations_of
from hintgate.app.gaps.tables import GapRow
from hintgate.app.journal.records import note
from hintgate.app.principal import Principal, Role
from hintgate.app.readings import records as readings
from hintgate.app.readings.records import open_to
from hintgate.corpus.attributes import Scope
from hintgate.corpus.questions import MAX_ANSWER_CHARS, check_text
from hintgate.errors import NotFound
from hintgate.graph.policy import Draft


class Gap(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    collection: str
    question: str = Field(description="As it was first asked")
    times: int
    last_asked_at: Moment
    run_id: str = Field(description="The latest")
    scope: Scope


class GapAnswer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    answer: str
    citations: list[ChosenQuote] = Field([], max_length=MOST_QUOTES)


class Gaps:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def commonest(
        self, caller: Principal, collection: str | None, since: datetime, limit: int
    ) -> list[Gap]:
        caller.require(Role.REVIEWER)
        rows = _open_to(caller).where(GapRow.last_asked_at >= since)
        rows = rows.filter_by(collection=collection) if collection else rows
        ranked = rows.order_by(GapRow.times.desc(), GapRow.last_asked_at.desc()).limit(limit)
        return await self._database.read(lambda x: list(map(Gap.model_validate, x.scalars(ranked))))

    async def get(self, caller: Principal, gap_id: str) -> Gap:
        caller.require(Role.REVIEWER)
        return await self._database.read(
            lambda session: Gap.model_validate(_row(session, caller, gap_id))
        )

    async def answer(self, caller: Principal, gap_id: str, given: GapAnswer) -> None:
        """Whoever asks next, with the groups of those who asked, gets this answer."""
        caller.require(Role.REVIEWER)
        text = check_text(given.answer, "answer", MAX_ANSWER_CHARS)

        def store(session: Session) -> None:
            row = _row(session, caller, gap_id)
            scope = Scope(**row.scope)
            cited = citations_of(session, caller, row.collection, scope, given.citations)
            draft = Draft(answer=text, short_answer=None, citations=cited)
            saved = answers.save(
                session, row.collection, row.question, scope, draft, caller.name, written=True
            )
            readings.inherit(session, saved.id, [row.run_id])
            readings.confine(session, saved.id, row.collection, caller.shared_with(scope))
            note(session, caller.name, "answer_gap", saved.id, row.run_id)
            session.delete(row)

        await self._database.write(store)

    async def dismiss(self, caller: Principal, gap_id: str) -> None:
        caller.require(Role.REVIEWER)

        def remove(session: Session) -> None:
            session.delete(row := _row(session, caller, gap_id))
            note(session, caller.name, "dismiss_gap", row.id, row.run_id)

        await self._database.write(remove)


def _open_to(caller: Principal) -> Select[GapRow]:
    return select(GapRow).where(open_to(caller, GapRow.run_id, GapRow.collection))


def _row(session: Session, caller: Principal, gap_id: str) -> GapRow:
    if row := session.scalar(_open_to(caller).filter_by(id=gap_id)):
        return row
    raise NotFound(f"There is no gap {gap_id[:80]!r}.", "It may have been answered or dismissed.")
