"""Opens and closes audits, inside the caller's transaction."""

import uuid

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hintgate.app.calibration.certificates.refutation import withdraw_if_refuted
from hintgate.app.db.database import now
from hintgate.app.db.tables import AuditRow, ReviewRow, RunRow
from hintgate.app.documents.ownership import cited_documents
from hintgate.app.events.journal import record_entry
from hintgate.app.events.telemetry.events import Event, emit
from hintgate.app.reviews.answers.repository import retire_alike
from hintgate.app.runs.verdicts import repository as verdicts
from hintgate.graph import routing
from hintgate.graph.policy import Draft
from hintgate.graph.state import Decision, State


def open_sampled(session: Session, run: RunRow, state: State) -> None:
    """Open an audit if the run was sampled before it began, whatever became of its draft."""
    if run.audit and state.best:
        row = AuditRow(
            id=uuid.uuid4().hex,
            run_id=run.id,
            origin=run.audit,
            collection=run.collection,
            setup=state.gates.setup,
            confidence=state.best.verdict.answer,
            releasable=routing.releasable(state),
            released=routing.releases(state),
            question=state.standalone,
            scope=run.scope,
            draft=state.best.draft.model_dump(),
        )
        session.add(row)


def open_reused(session: Session, run: RunRow) -> None:
    """Audit a sampled run that got a saved answer. With no score, it counts for no certificate."""
    if run.audit:
        row = AuditRow(
            id=uuid.uuid4().hex,
            run_id=run.id,
            origin=run.audit,
            collection=run.collection,
            setup="",
            released=True,
            question=run.resolved_question or run.question,
            scope=run.scope,
            draft=run.released,
        )
        session.add(row)


def open_complaint(session: Session, run: RunRow, comment: str | None) -> AuditRow | None:
    """Return it if it is the answer's first. Only doubted answers get one, so it is no sample."""
    row = earlier = session.scalar(select(AuditRow).filter_by(run_id=run.id, origin="complaint"))
    cited = _cited(session, run)
    if row is None:
        row = AuditRow(
            id=uuid.uuid4().hex,
            run_id=run.id,
            origin="complaint",
            cited=cited,
            collection=run.collection,
            setup="",
            question=run.resolved_question or run.question,
            scope=run.scope,
            draft=run.released,
        )
        session.add(row)
    elif row.draft != run.released:  # a reviewer has since given it another answer
        row.status, row.draft, row.comment, row.created_at = "pending", run.released, None, now()
        row.right = row.judged_by = row.judged_at = earlier = None
        row.cited, row.owner_until = cited, None
    row.comment = comment or row.comment
    return None if earlier else row


def _cited(session: Session, run: RunRow) -> list[str]:
    """Return the answer's documents. A reviewer's edit that cites none has those of its draft."""
    if not run.released:
        return []
    of_draft = select(ReviewRow.cited).filter_by(id=run.review_id)
    return cited_documents(Draft(**run.released).citations) or session.scalar(of_draft) or []


def judge(session: Session, row: AuditRow, right: bool, by: str) -> None:
    if row.draft:  # first, as it waits for any approval that would save the same answer
        wrong: verdicts.Kind = "complaint" if row.origin == "complaint" else "audit"
        run = session.get_one(RunRow, row.run_id)
        verdicts.record(session, run, "right" if right else wrong, Draft(**row.draft))
    _close(session, row, right, by)


def _close(session: Session, row: AuditRow, right: bool, by: str) -> None:
    row.status, row.right, row.judged_by, row.judged_at = "judged", right, by, now()
    record_entry(session, by, "audit", row.id, row.run_id, right=right)
    if row.origin != "complaint" and row.released:
        metrics = {"audited": 1, "audited_wrong": int(not right)}
        emit(session, Event("audit", row.collection, metrics))
        if not right:
            withdraw_if_refuted(session, row.setup, by)
    if not row.setup and not right:
        _uphold(session, row)


def _uphold(session: Session, row: AuditRow) -> None:
    """Stop reusing the answer, and stop training on the decisions that released it."""
    if row.draft:
        run = session.get_one(RunRow, row.run_id)
        saved = retire_alike(session, run, row.draft["answer"], "It was judged wrong.")
        run_ids = [run.id, *(answer.run_id for answer in saved)]
        reviews = ReviewRow.id.in_(select(RunRow.review_id).where(RunRow.id.in_(run_ids)))
        session.execute(update(ReviewRow).where(reviews).values(judges_draft=False))


def judge_by_review(session: Session, review: ReviewRow, decision: Decision, by: str) -> None:
    """Close the run's audit if a reviewer has just approved or rejected the sampled draft.

    An edit or a retry may only have been after better wording, so the audit stays open.
    """
    judged = review.judges_draft and decision.action in ("approve", "reject")
    if review.escalation == 1 and judged and session.get_one(RunRow, review.run_id).audit:
        query = select(AuditRow).filter_by(run_id=review.run_id, origin="sample", status="pending")
        if row := session.scalar(query):
            _close(session, row, decision.action == "approve", by)


def reopen_audit(session: Session, review: ReviewRow) -> None:
    """Take back the verdict that a withdrawn decision gave to the run's audit."""
    judged = update(AuditRow).filter_by(run_id=review.run_id, origin="sample", spent=False)
    judged = judged.filter_by(judged_by=review.decided_by, status="judged")
    if review.escalation == 1 and review.judges_draft:
        session.execute(judged.values(status="pending", right=None, judged_by=None, judged_at=None))
