"""What a review, a complaint and a flag have in common: each waits for someone to look at it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db import locks
from hintgate.app.db.database import UtcDatetime, as_utc, now
from hintgate.app.db.tables import AuditRow, DeliveryRow, FlagRow, ReviewRow
from hintgate.app.documents import ownership
from hintgate.app.documents.flags import current_flag
from hintgate.app.events.webhooks.outbox import Event
from hintgate.text.wording import as_typed

Task = ReviewRow | AuditRow | FlagRow


class Owned(BaseModel):
    owner: str | None = Field(None, description="Of the first cited document that has one")
    owner_until: UtcDatetime | None = Field(
        None, description="While only the owner has been told: when everyone will be"
    )
    owned: bool = Field(False, description="The owner is you, or one of your groups")


@dataclass(frozen=True)
class Events:
    assigned: Event
    """To the webhook, for the owner."""
    direct_message: Event
    opened: Event
    """To the webhook, for everyone."""


EVENTS: dict[type[Task], Events] = {
    ReviewRow: Events("review.assigned", "review.direct_message", "review.opened"),
    AuditRow: Events("complaint.assigned", "complaint.direct_message", "complaint.opened"),
    FlagRow: Events("flag.assigned", "flag.direct_message", "flag.opened"),
}


def subject_of(task: Task) -> str:
    return f"{task.collection}/{task.document_id}" if isinstance(task, FlagRow) else task.id


def task_of(session: Session, delivery: DeliveryRow, lock: bool = False) -> Task | None:
    kind = delivery.event.partition(".")[0]
    if kind == "flag":
        collection, _, document_id = delivery.subject.partition("/")
        return current_flag(session, collection, document_id)
    rows = select(AuditRow if kind == "complaint" else ReviewRow).filter_by(id=delivery.subject)
    return cast(Task | None, session.scalar(rows if lock else locks.unlocked(rows)))


def is_waiting(task: Task) -> bool:
    return isinstance(task, FlagRow) or task.status == "pending"


def alike(session: Session, task: Task) -> Sequence[Task]:
    """Return those of its question that still wait, oldest first. One notice stands for all."""
    if isinstance(task, FlagRow):
        return [task]
    if isinstance(task, ReviewRow):
        reviews = select(ReviewRow).filter_by(status="pending", topic=task.topic)
        return session.scalars(locks.unlocked(reviews.order_by("number"))).all()
    complaints = select(AuditRow).filter_by(status="pending", collection=task.collection)
    complaints = complaints.where(AuditRow.owner_until.is_not(None)).order_by("number")
    typed, rows = as_typed(task.question), session.scalars(locks.unlocked(complaints))
    return [row for row in rows if as_typed(row.question) == typed]


def held_with(session: Session, done: Task) -> Task | None:
    """Return one that still waits, and was counting on the notices of this one."""
    if done.owner_until is None:
        return None
    until = as_utc(done.owner_until)
    held = (task for task in alike(session, done) if task.owner_until)
    return next((task for task in held if as_utc(task.owner_until or until) <= until), None)


def owners_of(session: Session, tasks: Sequence[Task]) -> list[ownership.Owner | None]:
    cited = [
        (task.collection, [task.document_id] if isinstance(task, FlagRow) else task.cited)
        for task in tasks
    ]
    return ownership.owners_of(session, cited)


def still_until(task: Task) -> datetime | None:
    """Return when everyone will be told, if that is yet to come."""
    until = as_utc(task.owner_until) if task.owner_until and is_waiting(task) else None
    return until if until and until > now() else None


def owned_fields(
    session: Session, caller: Principal, tasks: Sequence[Task]
) -> list[dict[str, Any]]:
    """Return the fields of `Owned` for each, in one statement."""
    keys = ownership.keys_of(caller)
    return [
        {
            "owner": owner.name if owner else None,
            "owner_until": still_until(task) if owner else None,
            "owned": owner is not None and owner.key in keys,
        }
        for task, owner in zip(tasks, owners_of(session, tasks), strict=True)
    ]
