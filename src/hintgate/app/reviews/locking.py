"""What the writers of the review loop lock.

They keep to one order: the collection, the question's wordings, reviews by number with their runs,
the cited documents, and then saved answers, audits and gaps.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import select, tuple_, union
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
    key, cited = tuple_(DocumentRow.collection, DocumentRow.id), aliased(DocumentRow)
    rows = select(DocumentRow).order_by(DocumentRow.collection, DocumentRow.id)
    if exclusive:
        rows = locks.exclusive(rows.where(key.in_(sorted(keys))), DocumentRow)
    else:  # with the files that they are rows of
        named = tuple_(cited.collection, cited.id).in_(sorted(keys))
        names = (select(cited.collection, name).where(named) for name in (cited.id, cited.part_of))
        rows = rows.where(key.in_(union(*names)))
    loaded = {(row.collection, row.id): row for row in session.scalars(rows)}
    session.info.setdefault("documents", []).extend(loaded.values())  # the session's map is weak
    return loaded
