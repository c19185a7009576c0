"""What a reviewer does to a review."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session, aliased, undefer

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.config.settings import Settings
from hintgate.app.db import locks
from hintgate.app.db.database import Database, now
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import CollectionRow, DocumentRow, ReviewRow, RunRow
from hintgate.app.documents.repository import outdated
from hintgate.app.events.journal import record_entry
from hintgate.app.reviews import decisions
from hintgate.app.reviews.answers.backing import BackingCheck
from hintgate.app.reviews.answers.reuse import Reuse
from hintgate.app.reviews.duplicates import Waiting
from hintgate.app.reviews.edits import check_edit
from hintgate.app.reviews.locking import hold_wordings, load_documents
from hintgate.app.reviews.queue_filters import unclaimed
from hintgate.app.reviews.repository import (
    claimant,
    close,
    no_review,
    review_row,
    reviews_for,
    unless_claimed,
)
from hintgate.app.reviews.schemas import Decide, DecisionPreview, Suggestion
from hintgate.app.reviews.sharing import Audience, Share, Sharing
from hintgate.app.runs.schemas import Run
from hintgate.app.runs.service import Runs
from hintgate.app.runs.wordings import wording_of
from hintgate.errors import Conflict
from hintgate.graph.policy import Citation
from hintgate.graph.state import Decision, Edit, Reject, State


@dataclass(frozen=True)
class Reviews:
    database: Database
    runs: Runs
    backing: BackingCheck
    reuse: Reuse
    sharing: Sharing
    settings: Settings
    on_decision: Callable[[Session, ReviewRow, Decision, str], None]
    """Called in the decision's transaction, with the reviewer's name."""

    async def claim(self, caller: Principal, review_id: str, wanted: bool = True) -> None:
        """Claim every review of its question, or give the claim up. Claiming again extends it."""
        caller.require(Role.REVIEWER)
        named = aliased(ReviewRow)

        def store(session: Session) -> None:
            topic = select(named.topic).filter_by(id=review_id).scalar_subquery()
            alike = reviews_for(caller).filter_by(status="pending", topic=topic)
            ids = alike.with_only_columns(ReviewRow.id)
            # Only a later statement sees a review that was joining these.
            session.execute(locks.exclusive(ids.order_by(ReviewRow.number), ReviewRow))
            row = unless_claimed(caller, review_row(session, caller, review_id))
            if row.status != "pending":
                raise Conflict(f"{row.decided_by} has decided this already.", "Go on to the next.")
            if wanted != (claimant(row) == caller.name):
                record_entry(
                    session, caller.name, "claim" if wanted else "unclaim", row.id, row.run_id
                )
            lasts = timedelta(minutes=self.settings.review_claim_minutes)
            holder, until = (caller.name, now() + lasts) if wanted else (None, None)
            free = unclaimed(ReviewRow) | (ReviewRow.claimed_by == caller.name)
            claim = update(ReviewRow).where(ReviewRow.id.in_(ids.correlate(None)), free)
            session.connection().execute(claim.values(claimed_by=holder, claimed_until=until))

        await self.database.write(store)

    async def suggestion(self, caller: Principal, review_id: str) -> Suggestion | None:
        """Return a reviewed answer to a question that may be the same."""
        caller.require(Role.REVIEWER)
        row, state, wording = await self._read(caller, review_id)
        if row.status != "pending":
            return None
        saved = await self.reuse.suggestion(caller, wording, state.scope.now())
        return Suggestion.model_validate(vars(saved)) if saved else None

    async def preview(self, caller: Principal, review_id: str, request: Decide) -> DecisionPreview:
        """Return what this decision would do in the console, without changing anything."""
        caller.require(Role.REVIEWER)
        row, state, _ = await self._read(caller, review_id)
        edit = await self._edit(caller, row, state, request, pruned=True)
        possible = self.settings.reuse_days > 0
        wanted, cited = request.reuse is not False, _cited_by(state)
        if edit and state.best:
            wanted, cited = edit.for_others, edit.applied_to(state.best.draft).citations
        return DecisionPreview(reused=possible and wanted, possible=possible, citations=cited)

    async def decide(
        self, caller: Principal, review_id: str, request: Decide, by_default: bool = False
    ) -> Run:
        """Store the decision and then resume the run, so that a crash only delays its effect.

        In the same transaction it settles the other reviews of the question, so that of two
        reviewers who decide on two of them, one is refused.

        `by_default` says that `keep_citations` and `also` are a form's defaults, which nobody
        chose. Then only citations that back an edit stay, and what is not for others does not
        reach the duplicates.
        """
        caller.require(Role.REVIEWER)
        decisions.require_matching_fields(request)
        seen, state, wording = await self._read(caller, review_id)
        edit = await self._edit(caller, seen, state, request, pruned=by_default)
        for_others = edit.for_others if edit else request.reuse is not False
        also = [] if by_default and not for_others else request.also
        audience, offered = Audience(), None
        if request.saved_answer:
            offered = await self.reuse.suggestion(caller, wording, state.scope.now())
        if for_others and request.action != "retry":
            audience = await self.sharing.audience(wording)
        cited = (*_cited_by(state), *(edit.citations if edit else ()))
        sources = {(seen.collection, citation.document_id) for citation in cited}
        share: Share | None = None

        def store(session: Session) -> list[str]:
            nonlocal share
            hold_wordings(session, [wording.signature, *audience.signatures])
            waiting = Waiting.lock(session, caller, review_id, also, audience.signatures)
            row = unless_claimed(caller, waiting.review)
            against = request.action == "reject" or edit is not None
            documents = load_documents(session, sources, exclusive=against)
            decision: Decision
            if request.saved_answer:
                chosen = decisions.still_suggested(session, offered, request.saved_answer)
                decision = decisions.repeating(chosen, request.reuse)
            else:
                decision = edit or decisions.decision_of(session, caller, request, row)
            if edit and _erased(session, row, edit):
                raise Conflict("A cited document has just been removed.", "Decide again.")
            named, implied = waiting.named(session, also), waiting.implied(request.action)
            given = {other: _for_another(decision, row, other) for other in (*implied, *named)}
            given |= {} if by_default else dict.fromkeys(named, decision)
            for review, its_own in {row: decision, **given}.items():
                close(session, review, its_own, caller.name, None if review is row else row.id)
                self.on_decision(session, review, its_own, caller.name)
                decisions.record_sources(session, caller, review, its_own)
            kept = bool(documents) or session.get(CollectionRow, row.collection) is not None
            saved = decisions.save_answer(session, row, decision) if kept else None
            share = self.sharing.give(session, Share(saved, audience, row.id)) if saved else None
            return [row.run_id, *(review.run_id for review in given)]

        async def finish_sharing() -> None:
            if share:
                await self.sharing.finish(share)

        return await self.runs.start(caller, store, request.wait, finish_sharing, seen.collection)

    async def _read(self, caller: Principal, review_id: str) -> tuple[ReviewRow, State, Wording]:
        rows = reviews_for(caller).filter_by(id=review_id).options(undefer(ReviewRow.state))
        pairs = rows.add_columns(RunRow).join_from(ReviewRow, RunRow)
        for row, run in await self.database.read(lambda session: session.execute(pairs).all()):
            state = State.model_validate(row.state)
            return row, state, wording_of(run, state)
        raise no_review(review_id)

    async def _edit(
        self, caller: Principal, row: ReviewRow, state: State, request: Decide, pruned: bool
    ) -> Edit | None:
        """Return the decision if it is a written edit, checked against its citations."""
        if request.action != "edit" or request.saved_answer:
            return None
        drafted = _cited_by(state)

        def read(session: Session) -> tuple[Decision, list[Citation]]:
            stale = outdated(session, row.collection, state.scope, drafted)
            return decisions.decision_of(session, caller, request, row), stale

        edit, stale = await self.database.read(read)
        assert isinstance(edit, Edit)
        return await check_edit(self.backing, state.standalone, edit, drafted, stale, pruned)


def _for_another(decision: Decision, row: ReviewRow, other: ReviewRow) -> Decision:
    """Return it without a reason that may be personal, or drawn from another group's documents."""
    if isinstance(decision, Reject) and not (decision.reuse and other.twins == row.twins):
        return decision.model_copy(update={"reason": None})
    return decision


def _cited_by(state: State) -> list[Citation]:
    return state.best.draft.citations if state.best else []


def _erased(session: Session, row: ReviewRow, edit: Edit) -> bool:
    """Whether a cited document was erased during the check. Its quotes would restore its text."""
    cited = {(row.collection, citation.document_id) for citation in edit.citations}
    return any(session.get(DocumentRow, key) is None for key in cited)
