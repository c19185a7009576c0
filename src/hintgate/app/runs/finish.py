"""Writes where a run has stopped into its row, and calls the hooks."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from hintgate.app.db.tables import RunRow
from hintgate.app.documents import provenance
from hintgate.app.events.telemetry.events import emit
from hintgate.app.events.webhooks import outbox
from hintgate.app.runs import reasons
from hintgate.app.runs.hooks import Hooks
from hintgate.app.runs.metrics import stopped
from hintgate.app.runs.progress import Version, record_progress
from hintgate.app.runs.release import Candidate, release
from hintgate.app.runs.schemas import FoundPassage
from hintgate.corpus.documents import Chunk
from hintgate.graph import routing
from hintgate.graph.state import State, Step
from hintgate.graph.thread import Stop


@dataclass(frozen=True)
class Unanswered:
    """What was found, before the transaction, for a run that stops with no answer."""

    closest: Sequence[tuple[Chunk, float]] = ()
    same: Sequence[str] = ()
    """The signatures of its question, in the wordings that have no answer either."""


def finish_run(
    session: Session,
    run: RunRow,
    stop: Stop,
    candidate: Candidate | None,
    unanswered: Unanswered,
    hooks: Hooks,
    recorded: Set[Version],
) -> str:
    """Store the stop and return the status. Raises NotReleasable if the answer is now refused."""
    state = stop.state
    if run.review_id is None:
        hooks.on_first_stop(session, run, state)
    action = state.steps[-1].action if state.outcome else None
    values: dict[str, Any] = {
        **state.model_dump(mode="json", include={"observed"}),
        "status": routing.outcome(state),
        "reason": reasons.AFTER_DECISION.get(action or ""),
        "confidence": state.best.verdict.answer if state.best else None,
        "reviewed": action not in (None, "expire"),
        "checkpoint": state.gates.checkpoint,
        "calibrated": state.gates.calibrated,
        "calibrated_on_generated": state.gates.calibrated_on_generated,
    }
    if stop.waiting and run.audit == "list":
        values["reason"] = "The draft is doubtful, and was written only to be audited."
    elif stop.waiting and state.best:
        values |= _escalate(session, run, state, unanswered, hooks)
    elif candidate and candidate.passed_by:
        # First, so that all its documents are locked in one order, the cited ones among them.
        provenance.record(session, run.id, run.collection, set(state.read) - recorded, state.scope)
        recorded = set(state.read)
        values["released"] = release(session, candidate)
        hooks.on_release(session, run, state)
        values["reason"] = values["reason"] or "The draft passed its check and the release gate."
        if action == "edit":  # the score was another text's
            values["confidence"] = None
    elif values["status"] == "failed":
        values["reason"] = state.failure
    elif action is None:
        values |= _abstain(session, run, state, unanswered, hooks)
    elif action == "reject" and state.rejection:
        values["reason"] = f"{reasons.AFTER_DECISION[action]} {state.rejection}"
    leads = unanswered.closest if "closest" in values else ()
    read = {*state.read, *((chunk.document_id, chunk.version) for chunk, _ in leads)}
    # After the hooks, since a decision too locks its question before its documents.
    record_progress(session, run, state, read - recorded)
    _stop(session, run, values)
    return run.status


def finish_with_saved(session: Session, run: RunRow, candidate: Candidate) -> None:
    """Answer with a reviewer's answer to the same question. The run may have stopped before."""
    saved = candidate.saved
    assert saved is not None
    values = {
        "released": release(session, candidate),
        "status": "answered",
        "reviewed": True,
        "reused_from": saved.id,
        "confidence": None,
        "helpful": None,
        "reason": reasons.ANSWERED_BEFORE if run.status == "running" else reasons.ANSWERED_SINCE,
        "steps": [*run.steps, Step(node="reuse").model_dump(mode="json")],
    }
    provenance.inherit(session, run.id, [saved.id])
    _stop(session, run, values)


def fail(session: Session, run: RunRow, reason: str) -> None:
    _stop(session, run, {"status": "failed", "reason": reason})


def _stop(session: Session, run: RunRow, values: dict[str, Any]) -> None:
    """The caller has locked the run."""
    resumed = run.review_id is not None or run.status != "running"
    for name, value in (values | {"starts": 0, "leased_until": None}).items():
        setattr(run, name, value)
    emit(session, stopped(run, resumed))
    if resumed and run.status != "pending_review":  # its asker may long have left
        outbox.queue(session, "run.finished", run.id)


def _escalate(
    session: Session, run: RunRow, state: State, unanswered: Unanswered, hooks: Hooks
) -> dict[str, Any]:
    leads = _leads(unanswered)
    if reason := hooks.standing_rejection(session, run, state, unanswered.same):
        hooks.on_no_answer(session, run, state, unanswered.same)
        return {"status": "abstained", "reason": reason, **leads}
    review_id = hooks.on_escalation(session, run, state, unanswered.same)
    reason = "The draft is doubtful, so a reviewer will decide."
    return {"status": "pending_review", "review_id": review_id, "reason": reason, **leads}


def _abstain(
    session: Session, run: RunRow, state: State, unanswered: Unanswered, hooks: Hooks
) -> dict[str, Any]:
    if state.small_talk:
        return {"reason": reasons.SMALL_TALK}
    leads = _leads(unanswered)
    if state.clarification:
        return {"reason": state.clarification.question, **leads}
    if run.audit != "list":
        hooks.on_no_answer(session, run, state, unanswered.same)
    reason = (
        "The passages that were found do not seem to answer the question."
        if state.best or state.missing
        else "Nothing in the collection bears on the question."
    )
    return {"reason": reason, **leads}


def _leads(unanswered: Unanswered) -> dict[str, Any]:
    found = (FoundPassage.of(chunk, score) for chunk, score in unanswered.closest)
    return {"closest": [passage.model_dump() for passage in found]}
