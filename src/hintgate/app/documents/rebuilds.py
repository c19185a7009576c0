"""Changes to a whole index, inside a transaction that has the collection alone.

A collection has the index that serves and, during a rebuild, a second. Each goes by the flag that
says whether a document is in it.
"""

import uuid

from sqlalchemy import update
from sqlalchemy.orm import Session

from hintgate.app.db.tables import CollectionRow, DocumentRow, IndexDropRow
from hintgate.app.documents import index_leases, repository

FLAGS = ("rebuilt", "indexed")
"""In the order for removing text, which a promotion in between then cannot bring back."""


def index_name(collection: str, flag: str) -> str:
    return collection if flag == "indexed" else f"{collection} rebuilding"


def embedder_of(collection: CollectionRow, flag: str) -> str | None:
    return collection.embedder if flag == "indexed" else collection.rebuilding_with


def begin(session: Session, collection: CollectionRow, embedder: str) -> None:
    collection.rebuilding_with = embedder
    discard(session, collection.name, "rebuilt")


def cancel(session: Session, collection: CollectionRow) -> None:
    collection.rebuilding_with = None
    discard(session, collection.name, "rebuilt")
    behind = update(DocumentRow).filter_by(collection=collection.name, rebuilt=False)
    session.execute(behind.values(rebuilt=True))


def finish(session: Session, collection: CollectionRow) -> None:
    """Record that the rebuilt index serves. What changed since it was complete is done again."""
    rows = update(DocumentRow).filter_by(collection=collection.name)
    session.execute(rows.filter_by(indexed=False, rebuilt=True).values(indexed=True))
    session.execute(rows.filter_by(rebuilt=False).values(indexed=False, rebuilt=True))
    collection.embedder = collection.rebuilding_with or collection.embedder
    collection.rebuilding_with = None
    index_leases.revoke(session, collection.name)


def discard(session: Session, collection: str, flag: str) -> None:
    """Have the index dropped before anything more is written to it, and then filled again."""
    session.add(IndexDropRow(id=uuid.uuid4().hex, collection=collection, flag=flag))
    refill(session, collection, flag)


def refill(session: Session, collection: str, flag: str) -> None:
    """Have every document written to the index again, even those that are being written now."""
    index_leases.revoke(session, collection)
    if (row := session.get(CollectionRow, collection)) and embedder_of(row, flag):
        repository.mark_unindexed(session, collection, flag)
