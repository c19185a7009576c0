"""Writes where a run stopped into its record. Only this releases an answer."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import Session

from hintgate.app.answers import records as answers
from hintgate.app.answers.tables import AnswerRow
from hintgate.app.audits.records import open_drawn
from hintgate.app.documents.records import outdated
from hintgate.app.flags.records import standing
from hintgate.app.gaps import records as gaps
from hintgate.app.principal import LOCAL
from hintgate.app.readings import records as readings
from hintgate.app.reviews.records import DECISION, enqueue, new_review, review_row
from hintgate.app.runs.records import move, record_progress
from hintgate.app.runs.tables import RunRow
from hintgate.app.search.schemas import FoundPassage
from hintgate.app.telemetry.events import emit
from hintgate.app.telemetry.runs import stopped
from hintgate.app.webhooks import outbox
from hintgate.corpus.documents import Chunk
from hintgate.graph import routing
from hintgate.graph.policy import Draft
from hintgate.graph.state import Approve, Checked, Decision, Edit, State, Step
from hintgate.graph.thread import Stop

Closest = Sequence[tuple[Chunk, float]]

_REASONS = {
    "approve": "A reviewer approved the answer.",
    "edit": "A reviewer wrote the answer.",
    "reject": "A reviewer rejected the draft.",
    "expire": "No reviewer decided in time.",
}
_SMALL_TALK = "I am here to help. Ask me anything about the documents."


class SourceChanged(Exception):
    """A cited document was replaced, deleted or flagged after the draft was written."""


def settle(session: Session, run: RunRow, stop: Stop, closest: Closest) -> str:
    """Gives the run's status."""
    record_progress(session, run, state := stop.state)
    if run.review_id is None:
        open_drawn(session, run, state)
    action = state.steps[-1].action if state.outcome else None
    values: dict[str, Any] = {
        **state.model_dump(mode="json", include={"observed"}),
        "status": routing.outcome(state),
        "reason": _REASONS.get(action or ""),
        "confidence": state.best.verdict.answer if state.best else None,
        "reviewed": action not in (None, "expire"),
        "checkpoint": state.gates.checkpoint,
        "calibrated": state.gates.calibrated,
        "calibrated_on_generated": state.gates.calibrated_on_generated,
    }
    if stop.waiting and run.audit == "list":
        values["reason"] = "The draft is doubtful, and was written only to be audited."
    elif stop.waiting and state.best:
        enqueue(session, review := new_review(run.id, state, state.best))
        reason = "The draft is doubtful, so a reviewer will decide."
        values |= {"status": "pending_review", "review_id": review.id, "reason": reason}
        values |= _leads(session, run, state, closest)
    elif values["status"] == "answered" and state.best:
        values |= _release(session, run, state, state.best)
    elif values["status"] == "failed":
        values["reason"] = state.failure
    elif action is None:
        values |= _abstain(session, run, state, closest)
    _stop(session, run, values)
    return run.status


def reuse(session: Session, run: RunRow, saved: AnswerRow) -> None:
    """Answer with a reviewer's earlier answer."""
    values = {
        "status": "answered",
        "released": saved.draft,
        "reviewed": True,
        "reused_from": saved.id,
        "reason": "A reviewer has answered this question before.",
        "steps": [Step(node="reuse").model_dump(mode="json")],
    }
    readings.inherit(session, run.id, [saved.id])
    _stop(session, run, values)


def fail(session: Session, run: RunRow, reason: str) -> None:
    _stop(session, run, {"status": "failed", "reason": reason})


def _stop(session: Session, run: RunRow, values: dict[str, Any]) -> None:
    resumed = run.review_id is not None
    if move(session, run.id, "running", starts=0, leased_until=None, **values):
        session.refresh(run)
        emit(session, stopped(run, resumed))
        if resumed and run.status != "pending_review":  # its asker may long have left
            outbox.queue(session, "run.finished", run.id)


def _release(session: Session, run: RunRow, state: State, best: Checked) -> dict[str, Any]:
    action = state.steps[-1].action
    changed = outdated(session, state.collection, state.scope, best.draft.citations)
    if changed and action != "edit":  # a reviewer's own words stand without the quotes
        raise SourceChanged
    flagged = {flag.version for flag in standing(session, state.collection)}
    if not action and any(x.version in flagged for x in best.draft.citations):
        raise SourceChanged
    citations = [citation for citation in best.draft.citations if citation not in changed]
    released = best.draft.model_copy(update={"citations": citations})
    gaps.close(session, state)
    if action and run.review_id:
        _save(session, run, state, released, whole=not changed)
    return {
        "released": released.model_dump(mode="json"),
        "reason": _REASONS.get(action or "", "The draft passed its check and the release gate."),
        **({"confidence": None} if action == "edit" else {}),  # the score was another text's
    }


def _save(session: Session, run: RunRow, state: State, released: Draft, whole: bool) -> None:
    """`whole` is whether all its citations still stand.

    Not a follow-up's answer: a reviewer may have read more into it than its restatement says.
    """
    review = review_row(session, LOCAL, run.review_id or "")
    decision = DECISION.validate_python(review.decision)
    if run.follow_up or not _is_for_others(decision, whole):
        return
    written = isinstance(decision, Edit)
    drafted = State.model_validate(review.state).best
    cited = drafted.draft.citations if drafted else []
    seen = answers.as_they_stand(session, run.collection, state.scope, cited) if written else []
    asked, by = (run.collection, run.question, state.scope), review.decided_by or ""
    answers.save(session, *asked, released, by, written=written, run_id=run.id, instead_of=seen)


def _is_for_others(decision: Decision, whole: bool) -> bool:
    if isinstance(decision, Edit):
        return decision.for_others and (whole or bool(decision.reuse))
    return isinstance(decision, Approve) and decision.reuse is not False


def _abstain(session: Session, run: RunRow, state: State, closest: Closest) -> dict[str, Any]:
    if state.small_talk:
        return {"reason": _SMALL_TALK}
    if state.clarification:
        return {"reason": state.clarification.question, **_leads(session, run, state, closest)}
    if run.audit != "list":
        gaps.widen(session, state, run.id)
    reason = (
        "The passages that were found do not seem to answer the question."
        if state.best or state.missing
        else "Nothing in the collection bears on the question."
    )
    return {"reason": reason, **_leads(session, run, state, closest)}


def _leads(session: Session, run: RunRow, state: State, closest: Closest) -> dict[str, Any]:
    shown = [(chunk.document_id, chunk.version) for chunk, _ in closest]
    readings.record(session, run.id, run.collection, shown, state.scope)
    return {"closest": [FoundPassage.of(*x).model_dump() for x in closest]}
