"""Finds the documents that a reviewer has flagged as outdated. A flag ends when they change."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db.tables import DocumentRow, FlagRow


def current_flags(session: Session, collection: str) -> Sequence[FlagRow]:
    same = (
        (DocumentRow.collection == FlagRow.collection)
        & (DocumentRow.id == FlagRow.document_id)
        & (DocumentRow.version == FlagRow.version)
    )
    flags = select(FlagRow).filter_by(collection=collection).join(DocumentRow, same)
    return session.scalars(flags.order_by(FlagRow.document_id)).all()
