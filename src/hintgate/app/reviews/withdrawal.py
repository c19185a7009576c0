"""Takes a decision or an answer back from all who got it, inside the caller's transaction.

The caller holds the collection alone, so that nobody is given it meanwhile.
"""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import now
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import AnswerRow, GapRow, ReviewRow, RunRow, VerdictRow
from hintgate.app.events.journal import record_entry
from hintgate.app.events.telemetry.events import Event, emit
from hintgate.app.events.webhooks import outbox
from hintgate.app.reviews.questions.repository import remember
from hintgate.app.reviews.repository import open_review
from hintgate.app.runs import reasons
from hintgate.app.runs.repository import move
from hintgate.app.runs.schemas import Status
from hintgate.corpus.attributes import Scope
from hintgate.errors import Conflict
from hintgate.graph.state import State

REOPEN, WITHDRAW = "reopen", "withdraw_answer"
"""The journal's actions."""


def is_last_decision(session: Session, row: ReviewRow) -> bool:
    return row.status == "decided" and session.get_one(RunRow, row.run_id).review_id == row.id


@dataclass
class Withdrawal:
    """One mistake spreads: a decision saves an answer, which settles reviews and is copied."""

    session: Session
    by: str
    on_review: Callable[[Session, ReviewRow], None] = lambda session, row: None
    """Called while the review still has its decision."""
    reopened: dict[str, str] = field(default_factory=dict)
    """For each review whose decision was taken back, the new one."""
    runs: list[str] = field(default_factory=list)
    _answers: set[str] = field(default_factory=set)

    def review(self, row: ReviewRow) -> None:
        session = self.session
        if not is_last_decision(session, row):
            return
        run = session.get_one(RunRow, row.run_id)
        if run.status == "running":
            raise Conflict("This decision is still being carried out.", "Try again in a moment.")
        got = run.reused_from if row.decided_with else None  # or else it came from another
        self._reopen(row, run)
        for along in session.scalars(select(ReviewRow).filter_by(decided_with=row.id)).all():
            self.review(along)
        own = (AnswerRow.run_id == run.id) | (AnswerRow.id == got)
        for saved in session.scalars(select(AnswerRow).where(own)).all():
            self.answer(saved)

    def answer(self, saved: AnswerRow) -> None:
        session = self.session
        if saved.id in self._answers:
            return
        self._answers.add(saved.id)
        saved.retired = saved.retired or reasons.ANSWER_TAKEN_BACK
        given = select(RunRow).filter_by(reused_from=saved.id, status="answered")
        askers = session.scalars(given.order_by(RunRow.created_at)).all()
        settled = ReviewRow.id.in_([run.review_id for run in askers])
        repeated = ReviewRow.decision["saved_answer"].as_string() == saved.id
        reviews = (settled & ReviewRow.decided_with.is_not(None)) | repeated
        for row in session.scalars(select(ReviewRow).where(reviews)).all():
            self.review(row)
        for copy in session.scalars(select(AnswerRow).filter_by(copied_from=saved.id)).all():
            self.answer(copy)
        if left := [run for run in askers if run.status == "answered"]:
            for run in left:
                self._empty(run)
            if saved.run_id is None:
                self._reopen_gap(saved, left)

    def _reopen(self, row: ReviewRow, run: RunRow) -> None:
        session = self.session
        self.on_review(session, row)
        row.withdrawn_at, row.judges_draft = now(), False
        given = VerdictRow.kind.in_(("right", "edit", "reject"))
        session.execute(delete(VerdictRow).filter_by(run_id=run.id).where(given))
        if said := (row.decision or {}).get("reason"):  # which later askers may have been told
            told = update(RunRow).filter_by(collection=run.collection, status="abstained")
            told = told.filter_by(reason=f"{reasons.NO_ANSWER} {said}")
            session.execute(told.values(reason=reasons.DECISION_TAKEN_BACK))
        record_entry(session, self.by, REOPEN, row.id, run.id)
        state = State.model_validate(row.state)
        state = state.model_copy(update={"escalation": row.escalation + 1})
        opened = open_review(session, run, state, [run.signature or ""], topic=row.topic).id
        self.reopened[row.id] = opened
        # With no thread, the next decision goes on from the review's copy of the state.
        waiting = {"status": "pending_review", "review_id": opened, "thread": None}
        self._take_back(run, reason=reasons.DECISION_TAKEN_BACK, **waiting)
        emit(session, Event("reopening", run.collection, {"reviews_opened": 1}, {"run_id": run.id}))

    def _empty(self, run: RunRow) -> None:
        """Leave it without an answer, where the next one for its question will reach it."""
        asked = run.resolved_question if run.follow_up else run.question
        if asked and not run.signature:
            wording = Wording.of(run.collection, asked, Scope(**run.scope))
            run.signature = remember(self.session, wording)
        self._take_back(run, status="abstained", reason=reasons.ANSWER_TAKEN_BACK)
        outbox.queue(self.session, "run.finished", run.id)

    def _reopen_gap(self, saved: AnswerRow, askers: list[RunRow]) -> None:
        alike = [run for run in askers if run.scope["groups"] == saved.scope["groups"]]
        if named := [run for run in alike if run.signature]:
            latest = named[-1]
            gap = GapRow(id=uuid.uuid4().hex, collection=saved.collection, times=len(alike))
            gap.question = (latest.follow_up and latest.resolved_question) or latest.question
            gap.signature, gap.scope, gap.run_id = latest.signature or "", latest.scope, latest.id
            self.session.add(gap)
            for run in alike:
                run.gap_id = gap.id

    def _take_back(self, run: RunRow, **values: object) -> None:
        emptied = {"released": None, "reviewed": False, "reused_from": None, "helpful": None}
        move(self.session, run.id, cast(Status, run.status), **emptied, **values)
        self.runs.append(run.id)
