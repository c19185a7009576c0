"""Knowledge gaps: questions that the documents did not answer, with their rewordings."""

import uuid
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database, UtcDatetime, now
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import GapRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.documents.quotes import MAX_QUOTES, ChosenQuote, citations_of
from hintgate.app.events.journal import record_entry
from hintgate.app.reviews.answers import repository as answers
from hintgate.app.reviews.answers.reuse import Reuse
from hintgate.app.reviews.decisions import still_suggested
from hintgate.app.reviews.locking import hold_wordings
from hintgate.app.reviews.questions.repository import sign, stored_wording
from hintgate.app.reviews.schemas import Suggestion
from hintgate.app.reviews.sharing import Share, Sharing
from hintgate.app.runs.wordings import wording_of
from hintgate.corpus.attributes import Scope
from hintgate.errors import InvalidInput, NotFound
from hintgate.graph.policy import Draft
from hintgate.graph.state import State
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
    answer: str = ""
    citations: list[ChosenQuote] = Field([], max_length=MAX_QUOTES)
    saved_answer: str | None = Field(None, description="Or else the id of the suggested answer")


class Gaps:
    def __init__(self, database: Database, reuse: Reuse, sharing: Sharing) -> None:
        self._database = database
        self._reuse = reuse
        self._sharing = sharing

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

    async def suggestion(self, caller: Principal, gap_id: str) -> Suggestion | None:
        """Return a reviewed answer to a question that may be the same."""
        caller.require(Role.REVIEWER)
        wording, scope = await self._question(caller, gap_id)
        saved = await self._reuse.suggestion(caller, wording, scope.now())
        return Suggestion.model_validate(vars(saved)) if saved else None

    async def answer(self, caller: Principal, gap_id: str, given: GapAnswer) -> None:
        """Answer those who asked, and whoever asks next with their groups."""
        caller.require(Role.REVIEWER)
        if given.saved_answer and (given.answer or given.citations):
            raise InvalidInput(
                "A saved answer has its own text and citations.", "Give only its id."
            )
        text = "" if given.saved_answer else check_text(given.answer, "answer", MAX_ANSWER_CHARS)
        wording, scope = await self._question(caller, gap_id)
        audience, offered = await self._sharing.audience(wording), None
        if given.saved_answer:
            offered = await self._reuse.suggestion(caller, wording, scope.now())

        def store(session: Session) -> Share:
            hold_wordings(session, audience.signatures)
            row = _row(session, caller, gap_id)
            cited = citations_of(session, caller, row.collection, scope, given.citations)
            draft = Draft(answer=text, short_answer=None, citations=cited)
            if given.saved_answer:
                draft = Draft(**still_suggested(session, offered, given.saved_answer).draft)
            saved = answers.save(session, wording, scope, draft, caller.name, written=True)
            if given.saved_answer:
                answers.mark_as_copy(session, saved, given.saved_answer)
            provenance.inherit(session, saved.id, [row.run_id])
            provenance.restrict(session, saved.id, row.collection, caller.shared_with(scope))
            record_entry(session, caller.name, "answer_gap", saved.id, row.run_id)
            session.delete(row)
            return self._sharing.give(session, Share(saved, audience, gap_id))

        await self._sharing.finish(await self._database.write(store, wording.collection))

    async def _question(self, caller: Principal, gap_id: str) -> tuple[Wording, Scope]:
        def read(session: Session) -> tuple[Wording, Scope]:
            row = _row(session, caller, gap_id)
            return stored_wording(session, row.signature), Scope(**row.scope)

        return await self._database.read(read)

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


def count_question(session: Session, run: RunRow, state: State, same: Sequence[str]) -> None:
    """Count the run in the gap of one of the `same` wordings and of its groups, or in a new one."""
    hold_wordings(session, same)
    gaps = {row.signature: row for row in _of_groups(session, same, state.scope)}
    wording, signature = wording_of(run, state), sign(session, run, state)
    row = next((gaps[signature] for signature in same if signature in gaps), None)
    if row is None:
        session.add(row := GapRow(id=uuid.uuid4().hex, collection=run.collection, times=0))
    if not row.times or _has_a_restatement(session, row):
        row.signature, row.question = signature, wording.text
    row.times, row.last_asked_at, row.run_id = row.times + 1, now(), run.id
    row.scope, run.gap_id = state.scope.model_dump(mode="json"), row.id


def close_gap(session: Session, run: RunRow, state: State) -> None:
    for row in _of_groups(session, [wording_of(run, state).signature], state.scope):
        session.delete(row)


def _of_groups(session: Session, signatures: Sequence[str], scope: Scope) -> list[GapRow]:
    rows = session.scalars(select(GapRow).where(GapRow.signature.in_(signatures)).order_by("id"))
    return [row for row in rows if row.scope["groups"] == scope.groups]


def _has_a_restatement(session: Session, row: GapRow) -> bool:
    """Whether its question is a follow-up's, which only that run's readers may see."""
    latest = select(RunRow.follow_up).filter_by(id=row.run_id, signature=row.signature)
    return bool(session.scalar(latest))
