"""Opens, closes and counts reviews, inside the caller's transaction."""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import LOCAL, Principal
from hintgate.app.db.database import as_utc, now
from hintgate.app.db.tables import AuditRow, ReviewRow, RunRow
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.documents.repository import outdated
from hintgate.app.events.journal import record_entry
from hintgate.app.events.telemetry.events import Event, emit
from hintgate.app.events.webhooks import outbox
from hintgate.app.reviews.answers.repository import retire, retire_alike
from hintgate.app.reviews.causes import why_escalated
from hintgate.app.reviews.gaps import question_group
from hintgate.app.runs.repository import move
from hintgate.app.runs.verdicts import repository as verdicts
from hintgate.errors import Conflict, NotFound
from hintgate.graph.policy import Draft
from hintgate.graph.state import Approve, Decision, Edit, Reject, State
from hintgate.text.digest import digest


def open_review(session: Session, run: RunRow, state: State) -> str:
    """Queue the run's best draft for review, and return the review's id."""
    best = state.best
    assert best is not None
    cause, reason = why_escalated(state, best)
    row = ReviewRow(
        id=uuid.uuid4().hex,
        run_id=run.id,
        escalation=state.escalation,
        collection=state.collection,
        twins=digest(question_group(state), best.draft.model_dump_json()),
        cause=cause,
        confidence=best.verdict.answer,
        question=state.question,
        reason=reason,
        state=state.model_dump(mode="json"),
    )
    if not duplicates(session, LOCAL, row, 1):
        outbox.queue(session, "review.opened", row.id)
    session.add(row)
    return row.id


def close(session: Session, row: ReviewRow, decision: Decision, by: str) -> None:
    """Store the decision and set the run `running` again. The caller then schedules it."""
    lane = "asked" if decision.action == "retry" else "decided"
    if row.status != "pending" or not move(
        session, row.run_id, "pending_review", status="running", lane=lane, reason=None
    ):
        raise Conflict(
            f"This review has been decided already, by {row.decided_by}.",
            f"See the outcome at /ask/{row.run_id}.",
        )
    row.status, row.decision, row.decided_by = "decided", decision.model_dump(), by
    row.decided_at, row.claimed_by, row.claimed_until = now(), None, None
    record_entry(session, by, decision.action, row.id, row.run_id)
    state = State.model_validate(row.state)
    assert state.best is not None
    forced = outdated(session, row.collection, state.scope, state.best.draft.citations)
    expired = decision.action == "expire"
    row.judges_draft = not expired and not forced
    _record_verdict(session, session.get_one(RunRow, row.run_id), state.best.draft, decision)
    if state.hold and state.hold.answer_id and not expired:
        retire(session, state.hold.answer_id, "A newer document contradicted it.")
    waited = None if expired else (now() - as_utc(row.created_at)).total_seconds()
    about = {"run_id": row.run_id, "review_id": row.id, "action": decision.action}
    metrics = {"reviews_closed": 1, "decision_seconds": waited}
    emit(session, Event("decision", row.collection, metrics, about))


def _record_verdict(session: Session, run: RunRow, draft: Draft, decision: Decision) -> None:
    """Record the verdict, except for an approval that was meant for one asker only."""
    if isinstance(decision, Reject):
        retire_alike(session, run, draft.answer, "A reviewer rejected the same draft.")
        verdicts.record(session, run, "reject", draft)
    elif isinstance(decision, Edit):
        verdicts.record(session, run, "edit", draft, edited_to=decision.answer)
    elif isinstance(decision, Approve) and decision.reuse is not False:
        verdicts.record(session, run, "right", draft)


def reviews_for(caller: Principal) -> Select[ReviewRow]:
    return select(ReviewRow).where(accessible_to(caller, ReviewRow.run_id, ReviewRow.collection))


def review_row(session: Session, caller: Principal, review_id: str) -> ReviewRow:
    if row := session.scalar(reviews_for(caller).filter_by(id=review_id)):
        return row
    raise NotFound(f"There is no review {review_id[:80]!r}.", "GET /reviews lists them.")


def claimant(row: ReviewRow) -> str | None:
    return row.claimed_by if row.claimed_until and as_utc(row.claimed_until) > now() else None


def duplicates(session: Session, caller: Principal, row: ReviewRow, limit: int) -> Sequence[str]:
    alike = reviews_for(caller).filter_by(status="pending", twins=row.twins)
    ids = alike.with_only_columns(ReviewRow.id)
    return session.scalars(ids.where(ReviewRow.id != row.id).order_by("number").limit(limit)).all()


def queue_gauges(session: Session, caller: Principal, allowed: timedelta) -> dict[str, float]:
    late = func.count().filter(ReviewRow.created_at < now() - allowed)
    pending = select(func.count(), late, func.min(ReviewRow.created_at))
    pending = pending.where(accessible_to(caller, ReviewRow.run_id, ReviewRow.collection))
    count, overdue, oldest = session.execute(pending.where(ReviewRow.status == "pending")).one()
    audits = select(func.count()).select_from(AuditRow).filter_by(status="pending")
    audits = audits.where(accessible_to(caller, AuditRow.run_id, AuditRow.collection))
    return {
        "reviews_pending": count,
        "reviews_overdue": overdue,
        "oldest_review_seconds": round((now() - as_utc(oldest)).total_seconds()) if oldest else 0,
        "audits_pending": session.scalar(audits) or 0,
    }
