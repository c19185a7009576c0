"""Finds the documents that a reviewer has flagged as outdated. A flag ends when they change."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.tables import DocumentRow, FlagRow

IN_FORCE = (
    (DocumentRow.collection == FlagRow.collection)
    & (DocumentRow.id == FlagRow.document_id)
    & (DocumentRow.version == FlagRow.version)
)
"""Joins a flag to its document, unless that has changed since."""

_CURRENT = locks.unlocked(
    select(FlagRow)
    .filter_by(collection=bindparam("collection"))
    .join(DocumentRow, IN_FORCE)
    .order_by(FlagRow.document_id)
)


def current_flags(session: Session, collection: str) -> Sequence[FlagRow]:
    return session.scalars(_CURRENT, {"collection": collection}).all()


def current_flag(session: Session, collection: str, document_id: str) -> FlagRow | None:
    flags = select(FlagRow).filter_by(collection=collection, document_id=document_id)
    return session.scalar(flags.join(DocumentRow, IN_FORCE))
