"""Keeps the wordings that have an answer or wait for one, inside the caller's transaction."""

from dataclasses import asdict

from sqlalchemy import ColumnElement, delete, exists, false, or_, select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.dialects import upsert
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import AnswerRow, GapRow, QuestionRow, RunRow
from hintgate.app.runs.wordings import wording_of
from hintgate.graph.state import State

_BATCH = 500


def remember(session: Session, wording: Wording) -> str:
    """Store the wording, or lock it so that it is not forgotten, and return its signature."""
    row = upsert(session, QuestionRow).values(signature=wording.signature, **asdict(wording))
    unchanged = {"text": QuestionRow.text}
    session.execute(
        row.on_conflict_do_update(index_elements=["signature"], set_=unchanged, where=false())
    )
    return wording.signature


def sign(session: Session, run: RunRow, state: State) -> str:
    """Give the run its question's signature, by which a later answer finds it."""
    run.signature = remember(session, wording_of(run, state))
    return run.signature


def stored_wording(session: Session, signature: str) -> Wording:
    row = session.scalars(select(QuestionRow).filter_by(signature=signature)).one()
    return Wording(row.collection, row.text, row.narrowing)


def asked_by_a_run(*statuses: str) -> ColumnElement[bool]:
    """Return the condition that a run with one of these statuses has the wording."""
    return exists().where(RunRow.signature == QuestionRow.signature, RunRow.status.in_(statuses))


def forget_unused(session: Session) -> None:
    """Lock them and then look again, since a writer that has just remembered one may use it."""
    users = (RunRow, AnswerRow, GapRow)
    used = or_(*(exists().where(table.signature == QuestionRow.signature) for table in users))
    unused = select(QuestionRow.number).where(~used).order_by(QuestionRow.number)
    numbers = session.scalars(locks.exclusive(unused, QuestionRow)).all()
    for start in range(0, len(numbers), _BATCH):
        batch = QuestionRow.number.in_(numbers[start : start + _BATCH])
        session.execute(delete(QuestionRow).where(batch, ~used))
