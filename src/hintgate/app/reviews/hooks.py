"""What a released answer does to the gaps and the saved answers."""

from sqlalchemy.orm import Session

from hintgate.app.auth.principal import LOCAL
from hintgate.app.db.tables import RunRow
from hintgate.app.reviews import gaps
from hintgate.app.reviews.answers import repository as answers
from hintgate.app.reviews.repository import review_row
from hintgate.app.runs.repository import DECISION
from hintgate.graph.policy import Draft
from hintgate.graph.state import Approve, Decision, Edit, State


def on_release(session: Session, run: RunRow, state: State, released: Draft) -> None:
    gaps.close(session, state)
    if state.outcome and state.best and run.review_id:
        _save(session, run, state, released, whole=released == state.best.draft)


def _save(session: Session, run: RunRow, state: State, released: Draft, whole: bool) -> None:
    """Save a reviewed answer for reuse. `whole` is whether all its citations are still current.

    Never a follow-up's: a reviewer may have read more into it than its restatement says.
    """
    review = review_row(session, LOCAL, run.review_id or "")
    decision = DECISION.validate_python(review.decision)
    if run.follow_up or not _is_for_others(decision, whole):
        return
    written = isinstance(decision, Edit)
    drafted = State.model_validate(review.state).best
    cited = drafted.draft.citations if drafted and written else []
    seen = answers.current_citations(session, run.collection, state.scope, cited)
    key, by = (run.collection, run.question, state.scope), review.decided_by or ""
    answers.save(session, *key, released, by, written=written, run_id=run.id, instead_of=seen)


def _is_for_others(decision: Decision, whole: bool) -> bool:
    if isinstance(decision, Edit):
        return decision.for_others and (whole or bool(decision.reuse))
    return isinstance(decision, Approve) and decision.reuse is not False
