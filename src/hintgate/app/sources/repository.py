"""Saved sources and their documents, inside the caller's transaction."""

from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.tables import DocumentRow, JournalRow, SourceRow
from hintgate.app.documents import repository as documents
from hintgate.app.documents.provenance import within
from hintgate.app.documents.uploads import given_of, in_effect
from hintgate.app.events.journal import record_entry
from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.sources.stamps import Stamp
from hintgate.errors import Conflict, NotFound
from hintgate.text.digest import digest

ADDED, CHANGED, REMOVED = "add_source", "change_source", "remove_source"


def listed(session: Session, caller: Principal, **equal: str) -> list[tuple[SourceRow, int]]:
    """The caller's sources, each with the number of its documents that have text."""
    count = select(func.count()).where(*_of(SourceRow), DocumentRow.chunks > 0).scalar_subquery()
    rows = select(SourceRow, count).filter_by(**equal).where(within(caller, SourceRow.collection))
    found = session.execute(rows.order_by(SourceRow.created_at, SourceRow.id))
    return [(row, number) for row, number in found]


def require(session: Session, caller: Principal, source_id: str) -> SourceRow:
    query = select(SourceRow).filter_by(id=source_id).where(within(caller, SourceRow.collection))
    if row := session.scalar(query):
        return row
    raise no_such_source()


def no_such_source() -> NotFound:
    return NotFound("There is no such source.", "It may have been removed.")


def refuse_twin(session: Session, collection: str, canonical: str) -> None:
    if session.scalar(select(SourceRow.id).filter_by(collection=collection, canonical=canonical)):
        raise Conflict(
            f"{canonical} is a source of the collection {collection} already.",
            "Change that one instead.",
        )


def record(session: Session, by: str, action: str, row: SourceRow, **detail: Any) -> None:
    detail |= {"collection": row.collection, "source": row.id, "groups": row.groups}
    record_entry(session, by, action, row.address, None, **detail)


def move_documents(session: Session, row: SourceRow, canonical: str) -> None:
    """Give its documents to its new address, whose first sync replaces or removes them."""
    documents.lock(session, row.collection, *_of(row))
    session.execute(update(DocumentRow).where(*_of(row)).values(source=canonical))


def delete_documents(session: Session, row: SourceRow) -> None:
    documents.mark_all_deleted(session, row.collection, DocumentRow.source == row.canonical)


def narrow_documents(session: Session, row: SourceRow, by: str) -> None:
    """Shut out at once whom its groups no longer admit, as the source may be down for long.

    Whoever they newly admit must wait for the sync, which knows what else limits each document.
    """
    allowed = in_effect(Attributes(groups=row.groups))
    for document in documents.take_over(session, row.collection, *_of(row)).values():
        stamp, given = Stamp.parse(document.stamp), given_of(document)
        too_open = access.widens(allowed, Attributes(groups=given.groups))
        is_apart = stamp.limited_by_source and {*given.groups}.isdisjoint(allowed.groups)
        if too_open and not (is_apart and row.keep_page_groups):
            documents.narrow(session, document, allowed, by)
            groups = access.narrowed(in_effect(given), allowed).groups
            document.upload_attributes = given.stated() | {"groups": groups}
            # So that the next sync sends it again.
            document.upload_digest = digest(document.upload_digest, *groups)
            document.stamp = document.stamp and str(replace(stamp, reading="narrowed"))


def carry_over(present: Session, restored: Session) -> None:
    """Keep a restored source from bringing back readers, files or a source that were given up."""
    removed = select(JournalRow.detail["source"].as_string()).filter_by(action=REMOVED)
    restored.execute(delete(SourceRow).where(SourceRow.id.in_(present.scalars(removed).all())))
    for newer in present.scalars(select(SourceRow)):
        if older := restored.get(SourceRow, newer.id):
            if access.widens(Attributes(groups=newer.groups), Attributes(groups=older.groups)):
                older.groups = newer.groups
            older.keep_page_groups &= newer.keep_page_groups
            older.exclude = sorted({*older.exclude, *newer.exclude})
            older.credentials = newer.credentials if newer.address == older.address else None


def _of(source: SourceRow | type[SourceRow]) -> tuple[ColumnElement[bool], ...]:
    return (
        DocumentRow.collection == source.collection,
        DocumentRow.source == source.canonical,
        DocumentRow.status != "deleting",
    )
