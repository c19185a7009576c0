"""What the runner needs to know of reviews."""

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.reviews.tables import ReviewRow
from hintgate.graph.state import Decision, State
from hintgate.graph.thread import Ruling

_DECISION: TypeAdapter[Decision] = TypeAdapter(Decision)


def latest_ruling(session: Session, run_id: str) -> Ruling | None:
    decided = select(ReviewRow).filter_by(run_id=run_id, status="decided")
    row = session.scalar(decided.order_by(ReviewRow.escalation.desc()).limit(1))
    if row is None:
        return None
    return Ruling(State.model_validate(row.state), _DECISION.validate_python(row.decision))
