"""Opens, closes and counts reviews, inside the caller's transaction."""

import json
import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Row, Select, case, func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db import locks
from hintgate.app.db.database import as_utc, now
from hintgate.app.db.tables import AuditRow, ReviewRow, RunRow
from hintgate.app.documents.ownership import cited_documents
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.documents.repository import outdated
from hintgate.app.events.journal import record_entry
from hintgate.app.events.telemetry.events import Event, emit
from hintgate.app.events.webhooks import outbox
from hintgate.app.reviews.answers.repository import retire, retire_alike
from hintgate.app.reviews.causes import why_escalated
from hintgate.app.reviews.locking import hold_wordings
from hintgate.app.reviews.questions.repository import sign
from hintgate.app.runs.repository import move
from hintgate.app.runs.verdicts import repository as verdicts
from hintgate.errors import Conflict, NotFound
from hintgate.graph.policy import Draft
from hintgate.graph.state import Approve, Decision, Edit, Reject, State
from hintgate.text.digest import digest


def open_review(
    session: Session, run: RunRow, state: State, same: Sequence[str], topic: str | None = None
) -> ReviewRow:
    """Queue the run's best draft for review.

    It joins a pending review of one of the `same` wordings, and any claim on that.
    """
    best = state.best
    assert best is not None
    cause, reason = why_escalated(state, best)
    hold_wordings(session, same)
    joined = _oldest_pending(session, same)
    sign(session, run, state)
    review_id = uuid.uuid4().hex
    topic = joined.topic if joined else topic or review_id
    row = ReviewRow(
        id=review_id,
        run_id=run.id,
        escalation=state.escalation,
        collection=state.collection,
        topic=topic,
        twins=twins_key(topic, state.scope.groups, best.draft),
        cited=cited_documents(best.draft.citations),
        cause=cause,
        confidence=best.verdict.answer,
        question=state.question,
        reason=reason,
        state=state.model_dump(mode="json"),
        created_at=now(),
    )
    if joined and joined.scope["groups"] == state.scope.groups:
        row.claimed_by, row.claimed_until = joined.claimed_by, joined.claimed_until
    else:  # other groups may mean other reviewers
        outbox.queue(session, "review.opened", row.id)
    session.add(row)
    return row


def _oldest_pending(session: Session, same: Sequence[str]) -> Row[*tuple[Any, ...]] | None:
    """Return one of the likeliest wording, and keep it from being claimed or closed meanwhile."""
    if not same:
        return None
    pending = select(ReviewRow.topic, ReviewRow.claimed_by, ReviewRow.claimed_until, RunRow.scope)
    pending = pending.join_from(ReviewRow, RunRow, RunRow.review_id == ReviewRow.id)
    pending = pending.where(RunRow.signature.in_(same), ReviewRow.status == "pending")
    rank = case({signature: at for at, signature in enumerate(same)}, value=RunRow.signature)
    oldest = pending.order_by(rank, ReviewRow.number).limit(1)
    return session.execute(locks.shared(oldest, ReviewRow)).first()


def twins_key(topic: str, groups: Sequence[str] | None, draft: Draft) -> str:
    return digest(topic, json.dumps(groups), draft.model_dump_json())


def close(
    session: Session, row: ReviewRow, decision: Decision, by: str, along: str | None = None
) -> None:
    """Store the decision and set the run `running` again. The caller then schedules it.

    `along` is the review that the decision was made on, if this is a duplicate. One decision
    counts once, as a label and in the figures. The caller has locked the review and its run.
    """
    lane = "asked" if decision.action == "retry" else "decided"
    if row.status != "pending" or not move(
        session, row.run_id, "pending_review", status="running", lane=lane, reason=None
    ):
        raise already_decided(row)
    if decision.action == "expire":  # which says nothing of the draft
        mark_decided(session, row, decision, by, along)
        return
    state = State.model_validate(row.state)
    assert state.best is not None
    forced = outdated(session, row.collection, state.scope, state.best.draft.citations)
    suggested = isinstance(decision, Edit) and decision.saved_answer
    row.judges_draft = not (forced or along or suggested)
    mark_decided(session, row, decision, by, along)
    if not suggested:  # a better answer at hand says nothing against the draft
        _record_verdict(session, session.get_one(RunRow, row.run_id), state.best.draft, decision)
    if state.hold and state.hold.answer_id:
        retire(session, state.hold.answer_id, "A newer document contradicted it.")


def mark_decided(
    session: Session, row: ReviewRow, decision: Decision, by: str, along: str | None
) -> None:
    row.status, row.decision, row.decided_by = "decided", decision.model_dump(), by
    row.decided_at, row.decided_with, row.claimed_by, row.claimed_until = now(), along, None, None
    record_entry(session, by, decision.action, row.id, row.run_id)
    timed = decision.action != "expire" and not along
    waited = (now() - as_utc(row.created_at)).total_seconds() if timed else None
    about = {"run_id": row.run_id, "review_id": row.id, "action": decision.action}
    metrics = {"reviews_closed": 1, "decision_seconds": waited}
    emit(session, Event("decision", row.collection, metrics, about))


def _record_verdict(session: Session, run: RunRow, draft: Draft, decision: Decision) -> None:
    """Record the verdict, except for an approval that was meant for one asker only."""
    if isinstance(decision, Reject):
        verdicts.record(session, run, "reject", draft)
        retire_alike(session, run, draft.answer, "A reviewer rejected the same draft.")
    elif isinstance(decision, Edit):
        verdicts.record(session, run, "edit", draft, edited_to=decision.answer)
    elif isinstance(decision, Approve) and decision.reuse is not False:
        verdicts.record(session, run, "right", draft)


def reviews_for(caller: Principal) -> Select[ReviewRow]:
    return select(ReviewRow).where(accessible_to(caller, ReviewRow.run_id, ReviewRow.collection))


def review_row(session: Session, caller: Principal, review_id: str) -> ReviewRow:
    if row := session.scalar(reviews_for(caller).filter_by(id=review_id)):
        return row
    raise no_review(review_id)


def no_review(review_id: str) -> NotFound:
    return NotFound(f"There is no review {review_id[:80]!r}.", "It may have been deleted.")


def already_decided(row: ReviewRow) -> Conflict:
    cause = f"This review has been decided already, by {row.decided_by}."
    return Conflict(cause, "Go on to the next.")


def claimant(row: ReviewRow) -> str | None:
    return row.claimed_by if row.claimed_until and as_utc(row.claimed_until) > now() else None


def unless_claimed(caller: Principal, row: ReviewRow) -> ReviewRow:
    if (holder := claimant(row)) not in (None, caller.name):
        raise Conflict(f"{holder} has claimed this review.", "Wait until the claim expires.")
    return row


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
