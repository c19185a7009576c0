"""Turns a reviewer's request into a decision, and saves it. All inside the caller's transaction."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.tables import AnswerRow, ReviewRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.documents.quotes import citations_of
from hintgate.app.documents.repository import outdated
from hintgate.app.reviews.answers import repository as answers
from hintgate.app.reviews.answers.sources import current_citations
from hintgate.app.reviews.schemas import Decide
from hintgate.app.runs.release import Candidate, refusal
from hintgate.app.runs.wordings import wording_of
from hintgate.corpus.attributes import Scope
from hintgate.errors import Conflict, InvalidInput
from hintgate.graph.policy import Draft
from hintgate.graph.state import Approve, Decision, Edit, Reject, Retry, State
from hintgate.text.validation import MAX_ANSWER_CHARS, check_text

_FIELDS = {
    "edit": ("answer", "citations", "keep_citations", "saved_answer"),
    "reject": ("reason",),
    "retry": ("hint",),
}


def require_matching_fields(request: Decide) -> None:
    if request.reuse and request.action == "retry":
        raise InvalidInput("The action retry gives no answer to reuse.", 'Leave out "reuse".')
    needed = {"retry": "hint", "edit": None if request.saved_answer else "answer"}
    if (field := needed.get(request.action)) and getattr(request, field) is None:
        raise InvalidInput(f'The action {request.action} needs "{field}".', "Add it.")
    for action, fields in _FIELDS.items():
        for field in fields:
            if request.action != action and getattr(request, field):
                raise InvalidInput(
                    f'"{field}" would be ignored by the action {request.action}.',
                    f"Leave it out, or use the action {action}.",
                )
    if request.saved_answer and (request.answer or request.citations or request.keep_citations):
        raise InvalidInput("A saved answer has its own text and citations.", "Give only its id.")


def decision_of(session: Session, caller: Principal, request: Decide, row: ReviewRow) -> Decision:
    state = State.model_validate(row.state)
    match request.action:
        case "approve":
            if refusal(session, Candidate.if_approved(state)):
                raise Conflict(
                    "A document that this draft cites has changed, or is no longer in force.",
                    "Retry, edit or reject it.",
                )
            return Approve(action="approve", reuse=request.reuse)
        case "reject":
            given = request.reason and request.reason.strip()
            reason = check_text(given, "reason") if given else None
            return Reject(action="reject", reason=reason, reuse=request.reuse)
        case "edit":
            answer = check_text(request.answer or "", "answer", MAX_ANSWER_CHARS)
            cited = citations_of(session, caller, row.collection, state.scope, request.citations)
            return Edit(
                action="edit",
                answer=answer,
                keep_citations=request.keep_citations,
                citations=cited,
                reuse=request.reuse,
            )
        case "retry":
            return Retry(action="retry", hint=check_text(request.hint or "", "hint"))


def still_suggested(session: Session, offered: AnswerRow | None, chosen: str) -> AnswerRow:
    """Return the saved answer that a reviewer has chosen, if it is the one on offer."""
    in_use = select(AnswerRow).filter_by(id=chosen, retired=None)
    if offered and offered.id == chosen and (saved := session.scalar(in_use)):
        return saved
    raise Conflict("That saved answer can no longer be given to this asker.", "Decide again.")


def repeating(saved: AnswerRow, reuse: bool | None) -> Edit:
    draft = Draft(**saved.draft)
    given = {"answer": draft.answer, "citations": draft.citations, "saved_answer": saved.id}
    return Edit.model_validate({"action": "edit", "backed": True, "reuse": reuse, **given})


def record_sources(session: Session, caller: Principal, row: ReviewRow, decision: Decision) -> None:
    """Record provenance: a reviewer's text may come from all that they and the asker can read."""
    scope = Scope(**row.state["scope"])
    if isinstance(decision, Edit):
        read = [(citation.document_id, citation.version) for citation in decision.citations]
        provenance.record(session, row.run_id, row.collection, read, scope)
        if decision.saved_answer:
            provenance.inherit(session, row.run_id, [decision.saved_answer])
    if isinstance(decision, Edit | Retry) or (isinstance(decision, Reject) and decision.reason):
        provenance.restrict(session, row.run_id, row.collection, caller.shared_with(scope))


def save_answer(session: Session, row: ReviewRow, decision: Decision) -> AnswerRow | None:
    """Save the answer that the decision gives, if it is for others too."""
    state, by = State.model_validate(row.state), row.decided_by or ""
    assert state.best is not None
    scope, draft = state.scope, state.best.draft
    wording = wording_of(run := session.get_one(RunRow, row.run_id), state)
    if isinstance(decision, Approve) and decision.reuse is not False:
        return answers.save(session, wording, scope, draft, by, written=False, run=run)
    if not (isinstance(decision, Edit) and decision.for_others):
        return None
    edited = decision.applied_to(draft)
    stale = outdated(session, row.collection, scope, edited.citations)
    if stale and not decision.reuse:
        return None
    current = [cited for cited in edited.citations if cited not in stale]
    edited = edited.model_copy(update={"citations": current})
    seen = current_citations(session, row.collection, scope, draft.citations)
    saved = answers.save(session, wording, scope, edited, by, True, run, instead_of=seen)
    if decision.saved_answer:
        answers.mark_as_copy(session, saved, decision.saved_answer)
    return saved
