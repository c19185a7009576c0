"""Lets a reviewer take back a mistake, so that the question can be decided again."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db import locks
from hintgate.app.db.database import Database
from hintgate.app.db.tables import AnswerRow, ReviewRow
from hintgate.app.events.journal import record_entry
from hintgate.app.events.notifier import Notifier
from hintgate.app.events.webhooks import outbox
from hintgate.app.reviews.answers.service import answer_row
from hintgate.app.reviews.repository import review_row, reviews_for
from hintgate.app.reviews.withdrawal import WITHDRAW, Withdrawal, is_last_decision
from hintgate.errors import Conflict


@dataclass(frozen=True)
class Corrections:
    database: Database
    notifier: Notifier
    on_withdrawal: Callable[[Session, ReviewRow], None]
    """Called in the transaction, while the review still has its decision."""

    async def reopen(self, caller: Principal, review_id: str) -> str:
        """Withdraw the decision from all who got it, and return the id of a new review.

        The next decision reaches them in turn.
        """

        def withdraw(session: Session, withdrawal: Withdrawal) -> None:
            if not is_last_decision(session, row := review_row(session, caller, review_id)):
                raise Conflict(
                    "Only the last decision on a question can be taken back.",
                    "Reload it, to see what has become of it.",
                )
            first = session.scalar(reviews_for(caller).filter_by(id=row.decided_with))
            if not first and session.scalar(select(ReviewRow.id).filter_by(id=row.decided_with)):
                raise Conflict(
                    "This was decided on a question that you may not read.",
                    "Ask whoever decided it, or an administrator.",
                )
            for review in filter(None, (first, row)):
                withdrawal.review(review)

        done = await self._carry_out(caller, partial(review_row, review_id=review_id), withdraw)
        return done.reopened[review_id]

    async def withdraw_answer(self, caller: Principal, answer_id: str) -> None:
        """Take a saved answer back. Its question returns to the queue or to the gaps."""

        def withdraw(session: Session, withdrawal: Withdrawal) -> None:
            saved = answer_row(session, caller, answer_id)
            record_entry(session, caller.name, WITHDRAW, saved.id, saved.run_id)
            decided = select(ReviewRow).filter_by(run_id=saved.run_id)
            for review in session.scalars(decided.where(ReviewRow.created_at <= saved.saved_at)):
                withdrawal.review(review)
            withdrawal.answer(saved)

        await self._carry_out(caller, partial(answer_row, answer_id=answer_id), withdraw)

    async def _carry_out(
        self,
        caller: Principal,
        find: Callable[[Session, Principal], ReviewRow | AnswerRow],
        withdraw: Callable[[Session, Withdrawal], None],
    ) -> Withdrawal:
        caller.require(Role.REVIEWER)
        collection = await self.database.read(lambda session: find(session, caller).collection)

        def store(session: Session) -> Withdrawal:
            locks.will_change(session, AnswerRow)
            withdraw(session, withdrawal := Withdrawal(session, caller.name, self.on_withdrawal))
            return withdrawal

        done = await self.database.write(store, collection, alone=True)
        self.notifier.announce(*(f"step {run_id}" for run_id in done.runs))
        self.notifier.wake(outbox.TOPIC)
        return done
