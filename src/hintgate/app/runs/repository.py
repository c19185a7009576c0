"""Reads and changes runs, inside the caller's transaction."""

from collections.abc import Set
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hintgate.app.db.tables import ReviewRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.runs.schemas import Status
from hintgate.graph.state import Decision, State
from hintgate.graph.thread import StoredDecision


def move(session: Session, run_id: str, expected: Status, **values: Any) -> bool:
    """Compare and set: the only way that a run's status changes."""
    change = update(RunRow).filter_by(id=run_id, status=expected).values(**values)
    return session.scalar(change.returning(RunRow.id)) is not None


def record_progress(
    session: Session, run: RunRow, state: State, recorded: Set[tuple[str, str]] = frozenset()
) -> None:
    if read := set(state.read) - recorded:
        provenance.record(session, run.id, run.collection, read, state.scope)
    run.resolved_question = state.standalone if state.standalone != state.question else None
    dumped = state.model_dump(mode="json", include={"steps", "usage"})
    run.steps, run.usage = dumped["steps"], dumped["usage"]


DECISION: TypeAdapter[Decision] = TypeAdapter(Decision)


def latest_decision(session: Session, run_id: str) -> StoredDecision | None:
    decided = select(ReviewRow).filter_by(run_id=run_id).where(ReviewRow.decision.is_not(None))
    row = session.scalar(decided.order_by(ReviewRow.escalation.desc()).limit(1))
    if row is None:
        return None
    return StoredDecision(State.model_validate(row.state), DECISION.validate_python(row.decision))
