import re

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hintgate.app.database import Database, now
from hintgate.app.documents.records import outdated
from hintgate.app.principal import Principal, Role
from hintgate.app.reviews.schemas import Decide, Review, ReviewPage
from hintgate.app.reviews.tables import ReviewRow
from hintgate.app.runs.records import move
from hintgate.app.runs.schemas import Run
from hintgate.app.runs.service import Runs
from hintgate.corpus.questions import MAX_ANSWER_CHARS, check_text
from hintgate.errors import Conflict, InvalidInput, NotFound
from hintgate.graph.state import Approve, Decision, Edit, Reject, Retry, State


class Reviews:
    def __init__(self, database: Database, runs: Runs) -> None:
        self._database = database
        self._runs = runs

    async def pending(self, caller: Principal, cursor: str | None, limit: int) -> ReviewPage:
        caller.require(Role.REVIEWER)
        if cursor and not re.fullmatch(r"[0-9]{1,18}", cursor):
            raise InvalidInput("The cursor is not valid.", "Pass the last page's next_cursor.")
        queue = select(ReviewRow).filter_by(status="pending").order_by("number").limit(limit + 1)

        def read(session: Session) -> ReviewPage:
            rows = session.scalars(queue.where(ReviewRow.number > int(cursor or 0))).all()
            return ReviewPage(
                items=[_review(session, row) for row in rows[:limit]],
                next_cursor=str(rows[limit - 1].number) if len(rows) > limit else None,
            )

        return await self._database.read(read)

    async def get(self, caller: Principal, review_id: str) -> Review:
        caller.require(Role.REVIEWER)
        return await self._database.read(lambda x: _review(x, _row(x, review_id)))

    async def decide(self, caller: Principal, review_id: str, request: Decide) -> Run:
        """The decision is stored before the graph resumes, so a crash only delays its effect."""
        caller.require(Role.REVIEWER)
        decision = _decision(request)
        undecided = update(ReviewRow).filter_by(id=review_id, status="pending")
        claim = undecided.values(
            status="decided",
            decision=decision.model_dump(),
            decided_by=caller.name,
            decided_at=now(),
        )

        def store(session: Session) -> str:
            review = _review(session, _row(session, review_id))
            won = session.scalar(claim.returning(ReviewRow.id)) is not None
            if not won or not move(
                session, review.run_id, "pending_review", status="running", reason=None
            ):
                raise Conflict(
                    "This review has been decided already.",
                    f"See the outcome at /ask/{review.run_id}.",
                )
            if isinstance(decision, Approve) and review.source_changed:
                raise Conflict(
                    "A document that this draft cites has changed, or is no longer in force.",
                    "Retry, edit or reject it.",
                )
            return review.run_id

        return await self._runs.set_going(caller, store, request.wait)


def _decision(request: Decide) -> Decision:
    for field, action in (("answer", "edit"), ("hint", "retry")):
        given = getattr(request, field)
        if request.action == action and given is None:
            raise InvalidInput(f'The action {action} needs "{field}".', "Add it.")
        if request.action != action and given:
            raise InvalidInput(
                f'"{field}" would be ignored by the action {request.action}.',
                f"Leave it out, or use the action {action}.",
            )
    match request.action:
        case "approve":
            return Approve(action="approve")
        case "reject":
            return Reject(action="reject")
        case "edit":
            answer = check_text(request.answer or "", "answer", MAX_ANSWER_CHARS)
            return Edit(action="edit", answer=answer, keep_citations=request.keep_citations)
        case "retry":
            return Retry(action="retry", hint=check_text(request.hint or "", "hint"))


def _row(session: Session, review_id: str) -> ReviewRow:
    row = session.scalar(select(ReviewRow).filter_by(id=review_id))
    if row is None:
        raise NotFound(f"There is no review {review_id[:80]!r}.", "GET /reviews lists them.")
    return row


def _review(session: Session, row: ReviewRow) -> Review:
    state = State.model_validate(row.state)
    assert state.best is not None
    return Review.model_validate(
        {
            **{name: getattr(row, name, None) for name in Review.model_fields},
            "question": state.question,
            "collection": state.collection,
            "confidence": state.best.verdict.answer,
            "draft": state.best.draft,
            "sentences": state.best.verdict.sentences,
            "source_changed": bool(outdated(session, state, state.best.draft.citations)),
            "steps": state.steps,
        }
    )
