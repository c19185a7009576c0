"""What the writers of the review loop lock.

They keep to one order: the collection, the question's wordings, reviews by number with their runs,
the cited documents, and then saved answers, audits and gaps.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from hintgate.app.db import locks
from hintgate.app.db.tables import DocumentRow

DocumentKey = tuple[str, str]
"""A collection, and an id in it."""


def hold_wordings(session: Session, signatures: Iterable[str]) -> None:
    """Have whoever else opens, counts or answers a question in one of these wordings wait."""
    held: set[str] = session.info.setdefault("wordings", set())
    wanted = set(signatures) - held
    locks.hold(session, *(f"wording {signature}" for signature in wanted))
    held |= wanted


def load_documents(
    session: Session, keys: Collection[DocumentKey], exclusive: bool = False
) -> dict[DocumentKey, DocumentRow]:
    """Load them in one statement, and keep them in the session, where `outdated` looks first.

    A writer keeps them from changing. One that will record a verdict against them locks them
    `exclusive` at once, since two who share a lock can never both raise it.
    """
    if not keys:
        return {}
    collections, ids = map(set, zip(*keys, strict=True))
    rows = select(DocumentRow).where(DocumentRow.collection.in_(collections))
    rows = rows.order_by(DocumentRow.collection, DocumentRow.id)
    if exclusive:
        rows = locks.exclusive(rows.where(DocumentRow.id.in_(ids)), DocumentRow)
    else:  # with the files that they are rows of
        cited = aliased(DocumentRow)
        named = (cited.collection.in_(collections), cited.id.in_(ids))
        own, files = select(cited.id).where(*named), select(cited.part_of).where(*named)
        rows = rows.where(DocumentRow.id.in_(own.union(files)))
    loaded = {(row.collection, row.id): row for row in session.scalars(rows)}
    session.info.setdefault("cited", []).extend(loaded.values())  # the session's map is weak
    return loaded
