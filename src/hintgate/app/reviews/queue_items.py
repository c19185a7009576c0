"""Describes stored reviews to a reviewer. More rows take no more statements."""

from collections.abc import Container, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.database import as_utc, now
from hintgate.app.db.tables import ReviewRow, RunRow
from hintgate.app.reviews import queue_notices as notices
from hintgate.app.reviews.owners.tasks import owned_fields
from hintgate.app.reviews.repository import claimant
from hintgate.app.reviews.schemas import MAX_DUPLICATES, QueueItem, Review
from hintgate.app.reviews.summaries import UPHELD, other_source, summary_of
from hintgate.graph.policy import Draft
from hintgate.graph.state import State
from hintgate.text.wording import as_typed

_MAX_WORDINGS = 10


def items_of(
    session: Session, caller: Principal, rows: Sequence[ReviewRow], allowed: timedelta
) -> list[QueueItem]:
    """The rows have one status. `allowed` is the time from an escalation to its deadline."""
    if not rows:
        return []
    return _items(session, caller, rows, allowed, notices.withdrawn_before(session, rows))


def _items(
    session: Session,
    caller: Principal,
    rows: Sequence[ReviewRow],
    allowed: timedelta,
    withdrawn: Container[str],
) -> list[QueueItem]:
    drafts = notices.drafts_of(session, rows)
    askers = notices.askers_of(session, caller, rows)
    changed = notices.with_changed_sources(session, drafts)
    complained = {row.collection for row in rows if row.status == "pending"}
    complaints = notices.complaints_in(session, caller, complained)

    def item(row: ReviewRow, owned: dict[str, Any]) -> QueueItem:
        drafted, others, pending = drafts[row.id], askers[row.id], row.status == "pending"
        deadline = as_utc(row.created_at) + allowed
        wordings: dict[str, str] = {}
        for wording in (drafted.restated or row.question, *(one.wording for one in others)):
            wordings.setdefault(as_typed(wording), wording)
        own = {as_typed(row.question), as_typed(drafted.restated or row.question)}
        reworded = [wording for typed, wording in wordings.items() if typed not in own]
        about_it = (complaints.get((row.collection, typed)) for typed in wordings)
        twins = [one.review_id for one in others if pending and one.twins == row.twins]
        stored = {name: getattr(row, name, None) for name in QueueItem.model_fields}
        derived = {
            "resolved_question": drafted.restated if drafted.restated != row.question else None,
            "summary": summary_of(row.cause, row.reason, drafted.draft),
            "deadline": deadline,
            "overdue": pending and deadline < now(),
            "claimed_by": claimant(row),
            "claimed_until": row.claimed_until if claimant(row) else None,
            "duplicates": twins[:MAX_DUPLICATES],
            "askers": 1 + len(others),
            "other_wordings": reworded[:_MAX_WORDINGS],
            "retry_hint": drafted.hint,
            "reopened": row.id in withdrawn,
            "complaint": (
                "upheld" if row.reason.startswith(UPHELD) else next(filter(None, about_it), None)
            ),
            "source_changed": row.id in changed,
            "answer": _released(row, drafted.draft),
            "cursor": str(row.number),
        }
        return QueueItem.model_validate(stored | derived | owned)

    return list(map(item, rows, owned_fields(session, caller, rows)))


def reviews_of(
    session: Session, caller: Principal, rows: Sequence[ReviewRow], allowed: timedelta
) -> list[Review]:
    """As `items_of`, with the drafts. The rows' states should have been loaded with them."""
    if not rows:
        return []
    withdrawn = notices.withdrawn_before(session, rows)
    of_runs = select(RunRow.id, RunRow.status, RunRow.review_id)
    of_runs = of_runs.where(RunRow.id.in_([row.run_id for row in rows]))
    runs = {run.id: run for run in session.execute(of_runs)}

    def review(row: ReviewRow, item: QueueItem) -> Review:
        state, run = State.model_validate(row.state), runs[row.run_id]
        assert state.best is not None
        latest, ended = run.review_id == row.id, run.status not in ("running", "pending_review")
        return Review(
            **dict(item),
            scope=state.scope,
            draft=state.best.draft,
            sentences=state.best.verdict.sentences,
            other_source=other_source(row.cause, row.reason),
            steps=state.steps,
            judges_draft=row.judges_draft,
            decided_with=row.decided_with,
            withdrawn_at=row.withdrawn_at,
            earlier_decision=withdrawn.get(row.id),
            can_reopen=row.status == "decided" and latest and ended,
            followed_by=None if latest else run.review_id,
        )

    return list(map(review, rows, _items(session, caller, rows, allowed, withdrawn)))


def _released(row: ReviewRow, draft: Draft) -> str | None:
    decision = row.decision or {}
    return draft.answer if decision.get("action") == "approve" else decision.get("answer")
