"""Spares reviewers a draft that they have rejected for good."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import now
from hintgate.app.db.tables import ReviewRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.reviews.locking import hold_wordings
from hintgate.app.runs.reasons import NO_ANSWER, REJECTED_TWICE
from hintgate.app.runs.repository import DECISION
from hintgate.graph.state import Reject, State

_TIMES = 2


def standing_rejection(
    max_age: timedelta, session: Session, run: RunRow, state: State, same: Sequence[str]
) -> str | None:
    """Return what the asker is told, if the question's draft was rejected for all, or twice.

    Its run then ends as a gap, where a reviewer can still answer it.
    """
    assert state.best is not None
    if run.review_id or (state.hold and state.hold.answer_id):
        return None
    hold_wordings(session, same)
    readable = provenance.readable(state.scope.groups, ReviewRow.run_id)
    decided = select(ReviewRow.run_id, ReviewRow.decision, readable).join_from(ReviewRow, RunRow)
    decided = decided.where(
        RunRow.signature.in_(same),
        ReviewRow.judges_draft,
        ReviewRow.decided_at > now() - max_age,
        ReviewRow.state[("best", "draft", "answer")].as_string() == state.best.draft.answer,
    )
    rejections = 0
    newest = locks.shared(decided.order_by(ReviewRow.number.desc()), RunRow)  # against retention
    for run_id, decision, may_read in session.execute(newest):
        if not isinstance(rejection := DECISION.validate_python(decision), Reject):
            return None
        if rejection.reuse and rejection.reason and may_read:
            provenance.inherit(session, run.id, [run_id])
            return f"{NO_ANSWER} {rejection.reason}"
        rejections += rejection.reuse is not False
        if rejection.reuse or rejections >= _TIMES:
            return NO_ANSWER if rejection.reuse else REJECTED_TWICE
    return None
