"""What the runner needs to know of reviews."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.reviews.tables import ReviewRow
from hintgate.graph.state import Resume, State
from hintgate.graph.thread import Ruling


def latest_ruling(session: Session, run_id: str) -> Ruling | None:
    decided = select(ReviewRow).filter_by(run_id=run_id, status="decided")
    row = session.scalar(decided.order_by(ReviewRow.escalation.desc()).limit(1))
    if row is None:
        return None
    resume = Resume.model_validate({"decision": row.decision})
    return Ruling(State.model_validate(row.state), resume.decision)
