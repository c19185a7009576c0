"""What a reviewer does to a review or a step."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import DocumentRow, MarkRow, ReviewRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.documents.quotes import citations_of
from hintgate.app.documents.repository import outdated
from hintgate.app.events.journal import record_entry
from hintgate.app.reviews.answers.backing import BackingCheck
from hintgate.app.reviews.edits import check_edit
from hintgate.app.reviews.repository import claimant, close, review_row, reviews_for
from hintgate.app.reviews.schemas import Decide, DecisionPreview, Mark
from hintgate.app.runs.release import Candidate, refusal
from hintgate.app.runs.schemas import Run
from hintgate.app.runs.service import Runs
from hintgate.app.runs.visibility import visible_run
from hintgate.corpus.attributes import Scope
from hintgate.errors import Conflict, InvalidInput, NotFound
from hintgate.graph.policy import Citation
from hintgate.graph.state import Approve, Decision, Edit, Reject, Retry, State
from hintgate.text.validation import MAX_ANSWER_CHARS, check_text


@dataclass(frozen=True)
class Reviews:
    database: Database
    runs: Runs
    backing: BackingCheck
    settings: Settings
    on_decision: Callable[[Session, ReviewRow, Decision, str], None]
    """Called in the decision's transaction, with the reviewer's name."""

    async def claim(self, caller: Principal, review_id: str, wanted: bool = True) -> None:
        """Claim the review, or give the claim up. Claiming again extends it."""
        caller.require(Role.REVIEWER)

        def store(session: Session) -> None:
            row = _unless_claimed(caller, review_row(session, caller, review_id))
            if row.status != "pending":
                raise Conflict(f"{row.decided_by} has decided this already.", "Go on to the next.")
            if wanted != (claimant(row) == caller.name):
                record_entry(
                    session, caller.name, "claim" if wanted else "unclaim", row.id, row.run_id
                )
            until = now() + timedelta(minutes=self.settings.review_claim_minutes)
            row.claimed_by, row.claimed_until = (caller.name, until) if wanted else (None, None)

        await self.database.write(store)

    async def preview(self, caller: Principal, review_id: str, request: Decide) -> DecisionPreview:
        """Return what this decision would do in the console, without changing anything."""
        caller.require(Role.REVIEWER)
        edit = await self._edit(caller, review_id, request, pruned=True)

        def read(session: Session) -> DecisionPreview:
            row = review_row(session, caller, review_id)
            follow_up = session.get_one(RunRow, row.run_id).follow_up
            possible = self.settings.reuse_days > 0 and not follow_up
            wanted, cited = request.reuse is not False, _cited_by(State.model_validate(row.state))
            if edit:
                wanted = edit.for_others
                cited = [*(cited if edit.keep_citations else []), *edit.citations]
            return DecisionPreview(reused=possible and wanted, possible=possible, citations=cited)

        return await self.database.read(read)

    async def decide(
        self, caller: Principal, review_id: str, request: Decide, by_default: bool = False
    ) -> Run:
        """Store the decision and then resume the run, so that a crash only delays its effect.

        `by_default` says that `keep_citations` and `also` are a form's defaults, which nobody
        chose. Then only citations that back an edit stay, and an answer that is not for others
        does not reach the duplicates.
        """
        caller.require(Role.REVIEWER)
        _require_matching_fields(request)
        edit = await self._edit(caller, review_id, request, pruned=by_default)
        if by_default and (request.reuse is False or (edit and not edit.for_others)):
            request = request.model_copy(update={"also": []})

        def store(session: Session) -> list[str]:
            row = _unless_claimed(caller, review_row(session, caller, review_id))
            decision = _decision(session, caller, request, row)
            if edit:
                if _erased(session, row, edit):
                    raise Conflict("A cited document has just been removed.", "Decide again.")
                decision = edit
            ids = set(request.also) - {row.id}
            others = session.scalars(reviews_for(caller).where(ReviewRow.id.in_(ids))).all()
            if len(others) < len(ids) or any(other.twins != row.twins for other in others):
                raise InvalidInput('"also" names a review that is no duplicate.', "Leave it out.")
            # Skip those that somebody else has claimed or decided meanwhile.
            pending = (other for other in others if other.status == "pending")
            rows = [row, *(other for other in pending if claimant(other) in (None, caller.name))]
            for review in rows:
                close(session, review, decision, caller.name)
                self.on_decision(session, review, decision, caller.name)
                if isinstance(decision, Edit | Retry):
                    _record_sources(session, caller, review, decision)
            return [review.run_id for review in rows]

        return await self.runs.start(caller, store, request.wait)

    async def mark(self, caller: Principal, run_id: str, step: int, mark: Mark) -> None:
        caller.require(Role.REVIEWER)
        if mark.good and mark.kind:
            raise InvalidInput("A good step has no kind of error.", 'Leave out "kind".')

        def store(session: Session) -> None:
            if not 0 <= step < len(visible_run(session, caller, run_id).steps):
                raise NotFound(f"The run has no step {step}.", "Steps are counted from 0.")
            session.merge(MarkRow(run_id=run_id, step=step, marked_by=caller.name, **dict(mark)))
            record_entry(session, caller.name, "mark", run_id, run_id, step=step, **dict(mark))

        await self.database.write(store)

    async def marks(self, caller: Principal, run_id: str) -> dict[int, Mark]:
        caller.require(Role.REVIEWER)
        rows = select(MarkRow).filter_by(run_id=run_id)
        return await self.database.read(
            lambda session: {row.step: Mark.model_validate(row) for row in session.scalars(rows)}
        )

    async def _edit(
        self, caller: Principal, review_id: str, request: Decide, pruned: bool
    ) -> Edit | None:
        """Return the decision if it is an edit, checked by a model against its citations."""
        if request.action != "edit":
            return None

        def read(session: Session) -> tuple[Decision, State, list[Citation]]:
            row = review_row(session, caller, review_id)
            state = State.model_validate(row.state)
            stale = outdated(session, row.collection, state.scope, _cited_by(state))
            return _decision(session, caller, request, row), state, stale

        edit, state, stale = await self.database.read(read)
        assert isinstance(edit, Edit)
        drafted = _cited_by(state)
        return await check_edit(self.backing, state.standalone, edit, drafted, stale, pruned)


def _cited_by(state: State) -> list[Citation]:
    return state.best.draft.citations if state.best else []


def _erased(session: Session, row: ReviewRow, edit: Edit) -> bool:
    """Whether a cited document was erased during the check. Its quotes would restore its text."""
    cited = {(row.collection, citation.document_id) for citation in edit.citations}
    return any(session.get(DocumentRow, key) is None for key in cited)


def _unless_claimed(caller: Principal, row: ReviewRow) -> ReviewRow:
    if (holder := claimant(row)) not in (None, caller.name):
        raise Conflict(f"{holder} has claimed this review.", "Wait until the claim expires.")
    return row


def _record_sources(
    session: Session, caller: Principal, row: ReviewRow, decision: Edit | Retry
) -> None:
    """Record provenance: a reviewer's text may come from all that they and the asker can read."""
    scope = Scope(**row.state["scope"])
    cited = decision.citations if isinstance(decision, Edit) else []
    read = [(citation.document_id, citation.version) for citation in cited]
    provenance.record(session, row.run_id, row.collection, read, scope)
    provenance.restrict(session, row.run_id, row.collection, caller.shared_with(scope))


def _require_matching_fields(request: Decide) -> None:
    if request.reuse and request.action not in ("approve", "edit"):
        raise InvalidInput(
            f"The action {request.action} gives no answer to reuse.", 'Leave out "reuse".'
        )
    actions = {"answer": "edit", "citations": "edit", "keep_citations": "edit", "hint": "retry"}
    for field, action in actions.items():
        given = getattr(request, field)
        if request.action == action and given is None:
            raise InvalidInput(f'The action {action} needs "{field}".', "Add it.")
        if request.action != action and given:
            raise InvalidInput(
                f'"{field}" would be ignored by the action {request.action}.',
                f"Leave it out, or use the action {action}.",
            )


def _decision(session: Session, caller: Principal, request: Decide, row: ReviewRow) -> Decision:
    state = State.model_validate(row.state)
    match request.action:
        case "approve":
            if row.status == "pending" and refusal(session, Candidate.if_approved(state)):
                raise Conflict(
                    "A document that this draft cites has changed, or is no longer in force.",
                    "Retry, edit or reject it.",
                )
            return Approve(action="approve", reuse=request.reuse)
        case "reject":
            return Reject(action="reject")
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
