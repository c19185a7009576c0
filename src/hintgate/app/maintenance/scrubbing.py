"""Takes a document's text out of all that drew on it, inside the caller's transaction."""

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.tables import (
    AnswerRow,
    AuditRow,
    FlagRow,
    GapRow,
    ReviewRow,
    RunRow,
    VerdictRow,
)
from hintgate.app.documents.provenance import subjects_using
from hintgate.app.reviews.answers import repository as answers
from hintgate.app.reviews.questions.repository import forget_unused
from hintgate.app.runs import reasons
from hintgate.app.runs.finish import fail
from hintgate.graph.policy import Citation, Draft
from hintgate.graph.state import Checked, State, Step
from hintgate.reward.scorer import Verdict

ERASED = "[erased]"

# The fields that stay. No word of a document is in these.
_VERDICT_FIELDS = {"support", "answer", "entropy", "observed", "checkpoint"}
_STATE_FIELDS = {"question", "collection", "gates", "strategy", "budget", "escalation"}
_STATE_FIELDS |= {"observed", "read", "usage"}


def erase(session: Session, collection: str, document_id: str) -> dict[str, int]:
    """Returns the runs that drew on it, each with the last lease that may have graph state."""
    subjects, seen, erased = subjects_using(collection, document_id), set[str](), dict[str, int]()
    runs = select(RunRow.id).where(RunRow.id.in_(subjects)).order_by("id")
    # A run of another collection may be inheriting from one of these, whose lock then waits.
    while new := set(session.scalars(subjects)) - seen:
        seen |= new
        for run_id in session.scalars(locks.exclusive(runs, RunRow)).all():
            if run_id not in erased:
                run = session.get_one(RunRow, run_id)
                erased[run_id] = _erase_run(session, run)
                if run.collection != collection:  # its worker may have the text in its history
                    erased |= _restart(session, RunRow.id == run_id)
        answers.remove(session, AnswerRow.id.in_(subjects))
    for statement in (
        delete(GapRow).where(GapRow.run_id.in_(subjects)),
        delete(VerdictRow).where(VerdictRow.run_id.in_(subjects)),
        delete(FlagRow).filter_by(collection=collection, document_id=document_id),
        delete(AuditRow).where(AuditRow.run_id.in_(subjects), AuditRow.status == "pending"),
    ):
        session.execute(statement)
    forget_unused(session)
    return erased


def restart_running(session: Session, collection: str) -> dict[str, int]:
    """Restart runs that may have just read the document unrecorded. Returns their new leases."""
    return _restart(session, RunRow.collection == collection)


def _restart(session: Session, which: ColumnElement[bool]) -> dict[str, int]:
    running = update(RunRow).filter_by(status="running").where(which)
    fenced = running.values(lease=RunRow.lease + 1, leased_until=None, thread=None, starts=0)
    return dict(session.execute(fenced.returning(RunRow.id, RunRow.lease)).all())


def _erase_run(session: Session, run: RunRow) -> int:
    """Scrub a run and return its lease. The asker's own question stays, and so do all scores."""
    run.steps = [
        Step.model_validate(step).without_text().model_dump(mode="json") for step in run.steps
    ]
    run.thread = None  # so that a decision goes on from the review's copy
    run.history, run.closest, run.resolved_question = [], [], None
    if run.follow_up:  # its restatement may have words of an earlier answer
        run.signature = None
    if run.released:
        run.released = Draft(answer=ERASED, short_answer=None, citations=[]).model_dump()
    if run.status != "running":
        run.reason = reasons.ERASED
    audits = update(AuditRow).filter_by(run_id=run.id)
    session.execute(audits.values(question=run.question, draft=None, comment=None))
    for review in session.scalars(select(ReviewRow).filter_by(run_id=run.id)).all():
        review.state = _scrubbed(State.model_validate(review.state)).model_dump(mode="json")
        review.reason, action = reasons.ERASED, (review.decision or {}).get("action")
        review.judges_draft = False
        if action == "retry":
            review.decision = {"action": action, "hint": run.question}
        elif action == "reject":
            review.decision = {"action": action}
        elif action == "edit":
            review.decision = {"action": action, "answer": ERASED}
            if run.status == "running":  # the edit has yet to be released, and now cannot be
                fail(session, run, f"{reasons.ERASED} Ask again.")
    return run.lease


def _scrubbed(state: State) -> State:
    """The state without text. Its draft cites what does not exist, so it cannot be approved."""
    assert state.best is not None
    gone = Citation(document_id=ERASED, title=ERASED, location="", quote="", version="")
    scores = state.best.verdict.model_dump(include=_VERDICT_FIELDS)
    best = Checked(
        draft=Draft(answer=ERASED, short_answer=None, citations=[gone]),
        verdict=Verdict(**scores, doubts=[]),
    )
    steps = [step.without_text() for step in state.steps]
    kept = state.model_dump(include=_STATE_FIELDS)
    return State(**kept, scope=state.scope.now(), steps=steps, best=best)
