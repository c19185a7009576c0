"""Opens and settles audits, inside the caller's transaction."""

import uuid

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hintgate.app.calibration.certificates.refutation import withdraw_if_refuted
from hintgate.app.db.database import now
from hintgate.app.db.tables import AuditRow, ReviewRow, RunRow
from hintgate.app.events.journal import note
from hintgate.app.events.telemetry.events import Event, emit
from hintgate.app.reviews.answers.repository import retire_alike
from hintgate.app.runs.verdicts import repository as verdicts
from hintgate.graph import routing
from hintgate.graph.policy import Draft
from hintgate.graph.state import Decision, State


def open_sampled(session: Session, run: RunRow, state: State) -> None:
    """For a run that was drawn before it began, whatever then became of its draft."""
    if run.audit and state.best:
        session.add(
            AuditRow(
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
        )


def open_complaint(session: Session, run: RunRow, comment: str | None) -> bool:
    """True if it is the run's first. No part of the sample, since only doubted answers get one."""
    row = earlier = session.scalar(select(AuditRow).filter_by(run_id=run.id, origin="complaint"))
    if row is None:
        row = AuditRow(
            id=uuid.uuid4().hex,
            run_id=run.id,
            origin="complaint",
            collection=run.collection,
            setup="",
            question=run.resolved_question or run.question,
            scope=run.scope,
            draft=run.released,
        )
        session.add(row)
    row.comment = comment or row.comment
    return earlier is None


def judge(session: Session, row: AuditRow, right: bool, by: str) -> None:
    _close(session, row, right, by)
    if row.draft:
        wrong: verdicts.Kind = "complaint" if row.origin == "complaint" else "audit"
        run = session.get_one(RunRow, row.run_id)
        verdicts.record(session, run, "right" if right else wrong, Draft(**row.draft))


def _close(session: Session, row: AuditRow, right: bool, by: str) -> None:
    row.status, row.right, row.judged_by, row.judged_at = "judged", right, by, now()
    note(session, by, "audit", row.id, row.run_id, right=right)
    if row.origin != "complaint" and row.released:
        emit(
            session, Event("audit", row.collection, {"audited": 1, "audited_wrong": int(not right)})
        )
        if not right:
            withdraw_if_refuted(session, row.setup, by)
    if row.origin == "complaint" and not right:
        _uphold(session, session.get_one(RunRow, row.run_id))


def _uphold(session: Session, run: RunRow) -> None:
    """The answer is no longer reused, and the decisions that gave it teach nothing."""
    if run.released:
        why = "A complaint about it was upheld."
        saved = retire_alike(session, run, run.released["answer"], why)
        given_in = select(RunRow.review_id).where(
            RunRow.id.in_([run.id, *(x.run_id for x in saved)])
        )
        session.execute(
            update(ReviewRow).where(ReviewRow.id.in_(given_in)).values(judges_draft=False)
        )


def judge_by_review(session: Session, review: ReviewRow, decision: Decision, by: str) -> None:
    """A reviewer has just judged the very draft that was drawn, so nobody need do it again.

    An edit or a retry may only have been after better wording, so the audit still has to say.
    """
    if review.escalation == 1 and review.judges_draft and decision.action in ("approve", "reject"):
        drawn = select(AuditRow).filter_by(run_id=review.run_id, origin="sample", status="pending")
        if row := session.scalar(drawn):
            _close(session, row, decision.action == "approve", by)
