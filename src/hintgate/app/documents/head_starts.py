"""Ends the time for which only an owner is told, inside the caller's transaction."""

from collections.abc import Iterable
from typing import cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import now
from hintgate.app.db.tables import AuditRow, DocumentRow, FlagRow, ReviewRow
from hintgate.app.documents.ownership import owners_of
from hintgate.app.events.webhooks import outbox


def end(session: Session, document: DocumentRow) -> None:
    """Tell everyone of what waits with the document's owner. Call it before that one changes."""
    at, collection = now(), document.collection
    citing: list[ReviewRow | AuditRow] = []
    for table in (ReviewRow, AuditRow):
        held = select(table).where(table.collection == collection, table.owner_until > at)
        # Most are of other documents, and whoever decides one may be waiting for this document.
        tasks = cast(Iterable[ReviewRow | AuditRow], session.scalars(locks.unlocked(held)))
        citing += [task for task in tasks if document.id in task.cited]
    owners = owners_of(session, [(collection, task.cited) for task in citing]) if citing else []
    for task, owner in zip(citing, owners, strict=True):
        if owner is None or task.cited.index(document.id) <= task.cited.index(owner.document_id):
            task.owner_until = at
            if isinstance(task, ReviewRow):
                outbox.reschedule(session, "review.opened", [task.id], at)
            else:
                outbox.reschedule(session, "complaint.opened", [task.id], at)
    flags = select(FlagRow).filter_by(collection=collection, document_id=document.id)
    if flag := session.scalar(flags.where(FlagRow.owner_until > at)):
        flag.owner_until = at
        outbox.reschedule(session, "flag.opened", [f"{collection}/{document.id}"], at)
