"""Finds and creates collections, inside the caller's transaction."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.collections.tables import CollectionRow
from hintgate.corpus.documents import check_name
from hintgate.errors import NotFound


def require_collection(session: Session, collection: str) -> CollectionRow:
    check_name(collection)
    if row := session.get(CollectionRow, collection):
        return row
    names = session.scalars(select(CollectionRow.name).order_by("name").limit(10)).all()
    others = f"Choose one that exists ({', '.join(names)}), or add" if names else "Add"
    raise NotFound(
        f"There is no collection called {collection!r}.",
        f"{others} documents with `hintgate ingest PATH --collection {collection}`.",
    )


def ensure_collection(session: Session, collection: str, embedder: str) -> CollectionRow:
    check_name(collection)
    if (row := session.get(CollectionRow, collection)) is None:
        session.add(row := CollectionRow(name=collection, embedder=embedder))
        session.flush()
    return row
