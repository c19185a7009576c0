"""Locks a review together with the others that its decision may settle."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased, undefer

from hintgate.app.auth.principal import Principal
from hintgate.app.db import locks
from hintgate.app.db.tables import ReviewRow, RunRow
from hintgate.app.reviews.repository import already_decided, claimant, no_review, reviews_for
from hintgate.errors import InvalidInput


@dataclass(frozen=True)
class Waiting:
    """The pending reviews of a question that the caller may read, locked with their runs."""

    caller: Principal
    review: ReviewRow
    runs: dict[ReviewRow, RunRow]
    signatures: Collection[str]

    @classmethod
    def lock(
        cls,
        session: Session,
        caller: Principal,
        review_id: str,
        also: Sequence[str],
        signatures: Collection[str],
    ) -> Self:
        """Lock them in one order. Raises Conflict if the review has been decided meanwhile."""
        named, asked = aliased(ReviewRow), aliased(RunRow)
        ids = (
            select(named.id)
            .where(named.id.in_([review_id, *also]))
            .union(
                select(asked.review_id).where(
                    asked.signature.in_(signatures), asked.status == "pending_review"
                ),
            )
        )
        rows = reviews_for(caller).filter_by(status="pending").where(ReviewRow.id.in_(ids))
        pairs = rows.add_columns(RunRow).join_from(ReviewRow, RunRow).order_by(ReviewRow.number)
        runs = dict[ReviewRow, RunRow](
            session.execute(pairs.options(undefer(ReviewRow.state))).all()
        )
        if review := next((row for row in runs if row.id == review_id), None):
            return cls(caller, review, runs, signatures)
        decided = session.scalar(locks.unlocked(reviews_for(caller).filter_by(id=review_id)))
        raise already_decided(decided) if decided else no_review(review_id)

    def named(self, session: Session, also: Sequence[str]) -> list[ReviewRow]:
        """Return those that `also` names, less any that somebody else has claimed or decided."""
        ids = set(also) - {self.review.id}
        twins = {row.id: row.twins for row in self.runs if row.id in ids}
        if decided := ids - twins.keys():
            rows = reviews_for(self.caller).with_only_columns(ReviewRow.id, ReviewRow.twins)
            twins.update(session.execute(rows.where(ReviewRow.id.in_(decided))).all())
        if any(twins.get(id_) != self.review.twins for id_ in ids):
            raise InvalidInput('"also" names a review that is no duplicate.', "Leave it out.")
        return [row for row in self._open() if row.id in ids]

    def implied(self, action: str) -> list[ReviewRow]:
        """Return the others that a verdict on the same draft covers."""
        same = [row for row in self._open() if self.runs[row].signature in self.signatures]
        if action == "approve":  # it reaches other groups as a saved answer, with that one's checks
            return [row for row in same if row.twins == self.review.twins]
        return [row for row in same if action == "reject" and _draft(row) == _draft(self.review)]

    def _open(self) -> list[ReviewRow]:
        others = (row for row in self.runs if row is not self.review)
        return [row for row in others if claimant(row) in (None, self.caller.name)]


def _draft(row: ReviewRow) -> object:
    return row.state["best"]["draft"]["answer"]
