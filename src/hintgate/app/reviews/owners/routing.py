"""Decides who is told of a task and when, inside the transaction that opens it.

The notice to everyone is queued at once and only falls due later, so nothing can lose it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import as_utc, now
from hintgate.app.db.tables import AuditRow, DeliveryRow, FlagRow, RunRow
from hintgate.app.documents.ownership import Owner, owners_of
from hintgate.app.events.webhooks import outbox
from hintgate.app.events.webhooks.direct_messages import recipient
from hintgate.app.reviews import repository
from hintgate.app.reviews.owners import tasks
from hintgate.app.reviews.owners.tasks import EVENTS, Task, subject_of
from hintgate.graph.state import State
from hintgate.text.wording import as_typed

_TO_OWNERS = {name for kind in EVENTS.values() for name in (kind.assigned, kind.direct_message)}
_MESSAGES_AN_HOUR = 10  # of each kind, since a widget's visitors can open any number


@dataclass(frozen=True)
class OwnersFirst:
    head_start: timedelta
    review_timeout: timedelta
    has_webhook: bool
    has_slack: bool

    def open_review(self, session: Session, run: RunRow, state: State, same: Sequence[str]) -> str:
        row = repository.open_review(session, run, state, same)
        if owner := self._reachable_owner(session, row):
            until = as_utc(row.created_at) + min(self.head_start, self.review_timeout / 2)
            if earlier := _told_already(session, row, owner):
                row.owner_until = earlier
                outbox.reschedule(session, "review.opened", [row.id], earlier)
            else:  # if it has joined a review with no notice of its own, everyone knows of that
                held = outbox.reschedule(session, "review.opened", [row.id], until)
                self._tell(session, row, owner, until if held else now())
        return row.id

    def on_complaint(self, session: Session, row: AuditRow) -> None:
        if owner := self._reachable_owner(session, row):
            locks.hold(session, f"complaints {row.collection} {as_typed(row.question)}")
            if earlier := _told_already(session, row, owner):
                row.owner_until = earlier
            else:
                outbox.cancel(session, row.id)  # those of a complaint about its earlier answer
                self._tell_then_everyone(session, row, owner)

    def on_flag(self, session: Session, row: FlagRow) -> None:
        outbox.cancel(session, subject_of(row))  # those of an earlier flag on the document
        if owner := self._reachable_owner(session, row):
            self._tell_then_everyone(session, row, owner)

    def _reachable_owner(self, session: Session, task: Task) -> Owner | None:
        if not (self.has_webhook or self.has_slack):
            return None
        (owner,) = tasks.owners_of(session, [task])
        return owner if owner and (self.has_webhook or recipient(owner.name)) else None

    def _tell_then_everyone(self, session: Session, task: Task, owner: Owner) -> None:
        until, opened = now() + self.head_start, EVENTS[type(task)].opened
        self._tell(session, task, owner, until)
        outbox.queue(session, opened, subject_of(task))
        outbox.reschedule(session, opened, [subject_of(task)], until)

    def _tell(self, session: Session, task: Task, owner: Owner, until: datetime) -> None:
        task.owner_until, events = until, EVENTS[type(task)]
        if self.has_webhook:
            outbox.queue(session, events.assigned, subject_of(task))
        if self.has_slack and recipient(owner.name) and not _is_flooded(session, task, owner):
            outbox.queue(session, events.direct_message, subject_of(task))


def tell_everyone_now(session: Session, undelivered: DeliveryRow) -> None:
    """End the head start of an owner whom this notice has not reached."""
    if undelivered.event in _TO_OWNERS and (task := tasks.task_of(session, undelivered, lock=True)):
        waiting = [task, *tasks.alike(session, task)]
        at = now()
        outbox.reschedule(session, EVENTS[type(task)].opened, [*map(subject_of, waiting)], at)
        for one in filter(tasks.still_until, waiting):
            one.owner_until = at


def _is_flooded(session: Session, task: Task, owner: Owner) -> bool:
    """Whether this is one too many for the owner. Those that share a notice count as one."""
    if isinstance(task, FlagRow):
        return False
    locks.hold(session, f"messages to {owner.key}")
    table = type(task)
    recent = (table.created_at > now() - timedelta(hours=1), table.owner_until.is_not(None))
    told = session.execute(select(table.collection, table.cited, table.owner_until).where(*recent))
    rows = told.all()
    owners = zip(rows, owners_of(session, [(row[0], row[1]) for row in rows]), strict=True)
    notices = {row[2] for row, theirs in owners if theirs and theirs.key == owner.key}
    return len(notices) > _MESSAGES_AN_HOUR


def _told_already(session: Session, task: Task, owner: Owner) -> datetime | None:
    """Return when the head start ends, if this owner has been told of the same question."""
    told = [other for other in tasks.alike(session, task) if other.owner_until]
    for other, theirs in zip(told, tasks.owners_of(session, told), strict=True):
        if other.owner_until and theirs and theirs.key == owner.key:
            return as_utc(other.owner_until)
    return None
