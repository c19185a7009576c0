"""Reads and changes runs, inside the caller's transaction."""

from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from hintgate.app.db.tables import ReviewRow, RunRow
from hintgate.app.runs.schemas import Status
from hintgate.graph.state import Decision, State
from hintgate.graph.thread import StoredDecision


def move(session: Session, run_id: str, expected: Status, **values: Any) -> bool:
    """Change the status of a run that need not be locked, if it is still the `expected` one."""
    change = update(RunRow).filter_by(id=run_id, status=expected).values(**values)
    return session.scalar(change.returning(RunRow.id)) is not None


DECISION: TypeAdapter[Decision] = TypeAdapter(Decision)


def latest_decision(session: Session, run_id: str) -> StoredDecision | None:
    decided = select(ReviewRow).filter_by(run_id=run_id).where(ReviewRow.decision.is_not(None))
    decided = decided.options(undefer(ReviewRow.state))
    row = session.scalar(decided.order_by(ReviewRow.escalation.desc()).limit(1))
    if row is None:
        return None
    return StoredDecision(State.model_validate(row.state), DECISION.validate_python(row.decision))
