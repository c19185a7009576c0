"""Knowledge gaps: questions that the documents did not answer, with their paraphrases."""

import json
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database, UtcDatetime, now
from hintgate.app.db.signatures import signature_of
from hintgate.app.db.tables import GapRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.documents.quotes import MAX_QUOTES, ChosenQuote, citations_of
from hintgate.app.events.journal import record_entry
from hintgate.app.reviews.answers import repository as answers
from hintgate.corpus.attributes import Scope
from hintgate.errors import NotFound
from hintgate.graph.policy import Draft
from hintgate.graph.state import State
from hintgate.text.digest import digest
from hintgate.text.validation import MAX_ANSWER_CHARS, check_text


class Gap(BaseModel, from_attributes=True):
    id: str
    collection: str
    question: str = Field(description="As it was first asked")
    times: int
    last_asked_at: UtcDatetime
    run_id: str = Field(description="The latest")
    scope: Scope


class GapAnswer(BaseModel, extra="forbid"):
    answer: str
    citations: list[ChosenQuote] = Field([], max_length=MAX_QUOTES)


class Gaps:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def most_asked(
        self, caller: Principal, collection: str | None, since: datetime, limit: int
    ) -> list[Gap]:
        caller.require(Role.REVIEWER)
        rows = _accessible_to(caller).where(GapRow.last_asked_at >= since)
        rows = rows.filter_by(collection=collection) if collection else rows
        ranked = rows.order_by(GapRow.times.desc(), GapRow.last_asked_at.desc()).limit(limit)
        gaps = await self._database.read(lambda session: session.scalars(ranked).all())
        return [Gap.model_validate(gap) for gap in gaps]

    async def get(self, caller: Principal, gap_id: str) -> Gap:
        caller.require(Role.REVIEWER)
        row = await self._database.read(lambda session: _row(session, caller, gap_id))
        return Gap.model_validate(row)

    async def answer(self, caller: Principal, gap_id: str, given: GapAnswer) -> None:
        """Save an answer for whoever asks next with the groups of those who asked."""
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
            provenance.inherit(session, saved.id, [row.run_id])
            provenance.restrict(session, saved.id, row.collection, caller.shared_with(scope))
            record_entry(session, caller.name, "answer_gap", saved.id, row.run_id)
            session.delete(row)

        await self._database.write(store)

    async def dismiss(self, caller: Principal, gap_id: str) -> None:
        caller.require(Role.REVIEWER)

        def remove(session: Session) -> None:
            session.delete(row := _row(session, caller, gap_id))
            record_entry(session, caller.name, "dismiss_gap", row.id, row.run_id)

        await self._database.write(remove)


def _accessible_to(caller: Principal) -> Select[GapRow]:
    return select(GapRow).where(accessible_to(caller, GapRow.run_id, GapRow.collection))


def _row(session: Session, caller: Principal, gap_id: str) -> GapRow:
    if row := session.scalar(_accessible_to(caller).filter_by(id=gap_id)):
        return row
    raise NotFound(f"There is no gap {gap_id[:80]!r}.", "It may have been answered or dismissed.")


def question_group(state: State) -> str:
    """Return a key shared by the runs that one answer would serve."""
    signature = signature_of(_question(state), state.scope)
    return digest(state.collection, signature, json.dumps(state.scope.groups))


def count_question(session: Session, run: RunRow, state: State) -> None:
    if (row := session.get(GapRow, gap_id := question_group(state))) is None:
        row = GapRow(id=gap_id, collection=state.collection, question=_question(state), times=0)
        session.add(row)
    row.times, row.last_asked_at, row.run_id = row.times + 1, now(), run.id
    row.scope = state.scope.model_dump(mode="json")


def close(session: Session, state: State) -> None:
    session.execute(delete(GapRow).filter_by(id=question_group(state)))


def _question(state: State) -> str:
    """Return the question untranslated, as a saved answer is found by the asker's own words."""
    return state.standalone if state.history else state.question
