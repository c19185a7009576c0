"""Gives a reviewer's answer to everyone who waits for it, or was told that there was none."""

import logging
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, undefer

from hintgate.app.db.database import Database, now
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import AnswerRow, GapRow, ReviewRow, RunRow
from hintgate.app.documents.provenance import readable
from hintgate.app.events.notifier import Notifier
from hintgate.app.events.webhooks import outbox
from hintgate.app.reviews.answers.contradiction import Contradictions
from hintgate.app.reviews.answers.new_text import newer_documents
from hintgate.app.reviews.locking import hold_wordings
from hintgate.app.reviews.questions.matching import Questions
from hintgate.app.reviews.questions.repository import asked_by_a_run
from hintgate.app.reviews.repository import claimant, mark_decided
from hintgate.app.runs.finish import finish_with_saved
from hintgate.app.runs.release import Candidate, NotReleasable, refusal
from hintgate.app.runs.verdicts.repository import newest_against, questions_refused
from hintgate.corpus.attributes import Scope
from hintgate.errors import Unavailable
from hintgate.graph.state import Approve, Decision, Edit

log = logging.getLogger(__name__)

_WITHOUT_ANSWER = ("pending_review", "abstained", "rejected")
_MAX_WORDINGS = 48  # a model compares each, while the reviewer waits


@dataclass(frozen=True)
class Audience:
    """Those who have asked one question."""

    signatures: Sequence[str] = ()
    same_day_only: bool = True


@dataclass(frozen=True)
class Share:
    """An answer on its way to an audience."""

    saved: AnswerRow
    audience: Audience
    along: str
    """The review or gap that it was given on."""
    reached: list[str] = field(default_factory=list)
    unchecked: dict[str, Scope] = field(default_factory=dict)
    """The askers' scopes that have newer text than its draft, which a model must read first."""
    cleared: Set[str] = frozenset()


@dataclass(frozen=True)
class Sharing:
    database: Database
    questions: Questions
    contradictions: Contradictions
    notifier: Notifier
    max_age: timedelta

    async def audience(self, wording: Wording) -> Audience:
        same = await self.questions.same(wording, asked_by_a_run(*_WITHOUT_ANSWER), _MAX_WORDINGS)
        return Audience(same, await self.questions.depend_on_the_day(wording.text))

    def give(self, session: Session, share: Share) -> Share:
        """Answer the runs whose askers may have it, and close their gaps.

        Return the share with those whom it has reached, which is then passed to `finish`.
        """
        saved, same = share.saved, share.audience.signatures
        asked = RunRow.signature.in_(same) | (RunRow.gap_id == share.along)
        recent = (RunRow.status == "pending_review") | (RunRow.created_at > now() - self.max_age)
        runs = select(RunRow).where(asked, RunRow.status.in_(_WITHOUT_ANSWER), recent)
        gaps = select(GapRow).where(GapRow.signature.in_(same))
        hold_wordings(session, same)
        if not (self.max_age and session.scalar(select(exists(runs) | exists(gaps)))):
            return share
        share = replace(share, reached=[*share.reached], unchecked={})
        refused = questions_refused(session, saved).keys()
        candidates: dict[str, Candidate | None] = {}

        def candidate_for(stored: dict[str, object]) -> Candidate | None:
            scope = Scope.model_validate(stored)
            if share.audience.same_day_only and scope.as_of != Scope(**saved.scope).as_of:
                return None
            if (key := scope.now().model_dump_json()) not in candidates:
                candidates[key] = _candidate(session, share, scope.now())
            return candidates[key]

        waiting = session.scalars(runs.order_by(RunRow.id)).all()
        reviewed = ReviewRow.id.in_(runs.with_only_columns(RunRow.review_id))
        held = select(ReviewRow).where(reviewed).options(undefer(ReviewRow.state))
        reviews = {row.id: row for row in session.scalars(held.order_by(ReviewRow.number))}
        for run in waiting:
            candidate = None if run.signature in refused else candidate_for(run.scope)
            review = reviews[run.review_id] if run.review_id else None
            if candidate and (not review or _settle(session, review, run, candidate, share.along)):
                _answer(session, run, candidate)
                share.reached.append(run.id)
        for gap in session.scalars(gaps.order_by(GapRow.id)).all():
            if gap.signature not in refused and candidate_for(gap.scope):
                session.delete(gap)
        return share

    async def finish(self, share: Share) -> None:
        """Reach those too whom no new text concerns. If that cannot be told, they wait on."""
        try:
            cleared = {
                key
                for key, scope in share.unchecked.items()
                if await self.contradictions.hold(share.saved, scope) is None
            }
            if cleared:
                again = partial(self.give, share=replace(share, cleared=cleared))
                share = await self.database.write(again, share.saved.collection)
        except Unavailable as error:
            log.warning("An answer has not reached all who wait for it: %s", error.cause)
        self.notifier.announce(*(f"step {run_id}" for run_id in share.reached))
        self.notifier.wake(outbox.TOPIC)


def _candidate(session: Session, share: Share, scope: Scope) -> Candidate | None:
    saved, key = share.saved, scope.model_dump_json()
    candidate = Candidate.of_saved(saved, scope)
    if not session.scalar(select(readable(scope.groups, saved.id))) or refusal(session, candidate):
        return None
    if key not in share.cleared and newer_documents(session, saved, scope):
        share.unchecked[key] = scope
        return None
    return candidate


def _answer(session: Session, run: RunRow, candidate: Candidate) -> None:
    """Release it. A verdict that comes meanwhile is on other sources, since its own are locked."""
    while True:
        mark = newest_against(session, candidate.collection)
        try:
            return finish_with_saved(session, run, replace(candidate, newest_verdict=mark))
        except NotReleasable as refused:
            if refused.why != "new_verdict":
                raise


def _settle(
    session: Session, review: ReviewRow, run: RunRow, answer: Candidate, along: str
) -> bool:
    """Close the run's review if that is pending. Return False if its own case must stand."""
    saved, draft = answer.saved, answer.draft
    assert saved is not None
    same_text = review.state["best"]["draft"]["answer"] == draft.answer
    if run.status != "pending_review":
        given = review.decision or {}
        personal = given.get("reuse") is False or (given.get("reason") and not given.get("reuse"))
        return not (run.status == "rejected" and personal and same_text)
    doubted = (review.state.get("hold") or {}).get("answer_id")
    unseen = doubted and run.scope["groups"] != saved.scope["groups"]  # the text that held it
    if unseen or claimant(review) not in (None, saved.saved_by):
        return False
    decision: Decision = Approve(action="approve")
    if not same_text:
        decision = Edit(
            action="edit", answer=draft.answer, citations=draft.citations, saved_answer=saved.id
        )
    mark_decided(session, review, decision, saved.saved_by, along)
    return True
