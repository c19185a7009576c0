"""Finds and creates collections, inside the caller's transaction."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.tables import CollectionRow
from hintgate.app.documents.provenance import within
from hintgate.corpus.documents import check_name
from hintgate.errors import NotFound


def require_collection(
    session: Session, collection: str, caller: Principal | None = None
) -> CollectionRow:
    """Return the collection. Given a caller, the error names those that they could use."""
    check_name(collection)
    if row := session.get(CollectionRow, collection):
        return row
    names = names_for(session, caller)[:10] if caller else []
    others = f"Choose one that exists ({', '.join(names)}), or add" if names else "Add"
    raise NotFound(
        f"There is no collection called {collection!r}.",
        f"{others} documents with `hintgate ingest PATH --collection {collection}`.",
    )


def names_for(session: Session, caller: Principal) -> list[str]:
    names = select(CollectionRow.name).where(within(caller, CollectionRow.name))
    return list(session.scalars(names.order_by("name")))


def ensure_collection(
    session: Session, collection: str, embedder: str, chosen: bool
) -> CollectionRow:
    """Return the collection, creating it with this embedder if it does not exist."""
    check_name(collection)
    if (row := session.get(CollectionRow, collection)) is None:
        row = CollectionRow(name=collection, embedder=embedder, embedder_chosen=chosen)
        session.add(row)
        session.flush()
    return row
