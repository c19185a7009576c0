"""Words the notices of an owner's reviews, complaints and flags, at the time of sending.

Nobody knows the groups of whoever gets one. So it has the question and the document's title only
if everyone may read them, and never a draft, a reason or a comment.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import as_utc
from hintgate.app.db.tables import AuditRow, DeliveryRow, DocumentRow, FlagRow, ReviewRow, RunRow
from hintgate.app.documents.ownership import Owner
from hintgate.app.documents.provenance import readable
from hintgate.app.events.webhooks.direct_messages import recipient
from hintgate.app.events.webhooks.targets import envelope
from hintgate.app.reviews.owners import tasks
from hintgate.app.reviews.owners.tasks import Task

_HEADLINES: dict[type[Task], str] = {
    ReviewRow: "A draft needs review",
    AuditRow: "Someone has complained about an answer",
    FlagRow: "A document has been flagged as outdated",
}
_TITLE_CHARS = 200
_QUESTION_CHARS = 2000  # a section of a message may have 3,000


@dataclass(frozen=True)
class _Notice:
    task: Task
    owner: Owner | None
    title: str | None
    question: str | None


@dataclass(frozen=True)
class Notices:
    public_url: str | None
    review_timeout: timedelta
    slack_collection: str

    def as_json(self, session: Session, delivery: DeliveryRow) -> dict[str, Any] | None:
        if (notice := _notice(session, delivery)) is None:
            return None
        task, owner = notice.task, notice.owner
        data: dict[str, Any] = {
            "collection": task.collection,
            "owner": owner.name if owner else None,
            "owner_until": _iso(tasks.still_until(task)),
            "document_id": owner.document_id if owner else None,
            "url": self._link(task),
        }
        if isinstance(task, FlagRow):
            data |= {"document_id": task.document_id, "flagged_by": task.flagged_by}
        else:
            data |= {"id": task.id, "run_id": task.run_id, "question": notice.question}
        if isinstance(task, ReviewRow):
            data["deadline"] = _iso(as_utc(task.created_at) + self.review_timeout)
        return envelope(delivery, data)

    def for_channel(self, session: Session, delivery: DeliveryRow) -> dict[str, Any] | None:
        if (notice := _notice(session, delivery)) is None:
            return None
        whose = f"Owner: {notice.owner.name}" if notice.owner else None
        return self._for_slack(notice, whose, "It is with its owner first, until {}.")

    def for_owner(self, session: Session, delivery: DeliveryRow) -> dict[str, Any] | None:
        notice = _notice(session, delivery)
        if notice is None or notice.owner is None:
            return None
        to = recipient(notice.owner.name)
        if not isinstance(task := notice.task, FlagRow) and self._is_private(session, task):
            notice = replace(notice, question=None)
        whose = "You are named as the document's owner."
        message = self._for_slack(notice, whose, "It is with you first, until {}.")
        return message | {"to": to}

    def _is_private(self, session: Session, task: ReviewRow | AuditRow) -> bool:
        """Whether its question is not for any member of Slack, who need not be a reviewer."""
        run = session.scalar(locks.unlocked(select(RunRow).filter_by(id=task.run_id)))
        if run is None or task.collection != self.slack_collection:
            return True
        direct = (run.conversation_id or "").startswith("slack:D")
        return direct or run.asker.startswith("widget/")

    def _for_slack(self, notice: _Notice, whose: str | None, first: str) -> dict[str, Any]:
        """Return a message in which all that people wrote is plain text, and can ping nobody."""
        task, until = notice.task, tasks.still_until(notice.task)
        headline = f"{_HEADLINES[type(task)]} in {task.collection}"
        withheld = not (notice.title if isinstance(task, FlagRow) else notice.question)
        lines = (
            f"{headline}.",
            notice.question and f"Question: {notice.question[:_QUESTION_CHARS]}",
            notice.title and f"Document: {notice.title[:_TITLE_CHARS]}",
            "The details are only in Hintgate." * withheld,
            whose,
            first.format(f"{until:%Y-%m-%d %H:%M} UTC") if until else None,
        )
        text = {"type": "plain_text", "text": "\n".join(filter(None, lines)), "emoji": False}
        blocks: list[dict[str, Any]] = [{"type": "section", "text": text}]
        if link := self._link(task):
            label = {"type": "mrkdwn", "text": f"<{link}|Open it in Hintgate>", "verbatim": True}
            blocks.append({"type": "section", "text": label})
        return {"text": headline, "blocks": blocks}

    def _link(self, task: Task) -> str | None:
        page = "reviews" if isinstance(task, ReviewRow) else "audits"
        path = "flags" if isinstance(task, FlagRow) else f"{page}/{task.id}"
        return f"{self.public_url.rstrip('/')}/console/{path}" if self.public_url else None


def _notice(session: Session, delivery: DeliveryRow) -> _Notice | None:
    """Return it for the task, or if that is done for another of its question that still waits."""
    task = tasks.task_of(session, delivery)
    if task and not tasks.is_waiting(task):
        task = tasks.held_with(session, task)
    if task is None:
        return None
    (owner,) = tasks.owners_of(session, [task])
    pages = locks.unlocked(select(DocumentRow).filter_by(collection=task.collection))
    page = session.scalar(pages.filter_by(id=owner.document_id)) if owner else None
    title = (page.title or page.id) if page and not page.attributes.get("groups") else None
    if isinstance(task, FlagRow) or not session.scalar(select(readable((), task.run_id))):
        return _Notice(task, owner, title, None)
    return _Notice(task, owner, title, task.question)


def _iso(at: datetime | None) -> str | None:
    return at.isoformat() if at else None
