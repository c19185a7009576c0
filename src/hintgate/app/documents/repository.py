"""Reads and writes of the document tables, inside the caller's transaction."""

import re
from collections.abc import Collection, Sequence
from dataclasses import astuple, replace

from sqlalchemy import ColumnElement, delete, exists, literal, select, union, update
from sqlalchemy.orm import Session, aliased

from hintgate.app.auth.principal import LOCAL
from hintgate.app.db import locks
from hintgate.app.db.tables import (
    CollectionRow,
    DocumentRow,
    FlagRow,
    LeasedDocumentRow,
    OrphanFileRow,
    TextChangeRow,
)
from hintgate.app.documents import changes, index_leases, owner_edits, provenance
from hintgate.app.documents.collection_repository import require_collection
from hintgate.app.documents.uploads import DOCUMENT
from hintgate.app.events.journal import record_entry
from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes, Scope
from hintgate.corpus.documents import Document, Region
from hintgate.corpus.owners import without_owner
from hintgate.corpus.readers.files import READER_VERSION, format_of
from hintgate.corpus.readers.front_matter import only_owner_differs
from hintgate.graph.policy import Citation
from hintgate.text.digest import digest

LEFT_OUT = "It was left out when the index was rebuilt."

_PART = aliased(DocumentRow)
_ID_AND_FILE = (DocumentRow.id, DocumentRow.part_of)


def lock(session: Session, collection: str, *where: ColumnElement[bool]) -> list[str]:
    """Lock these documents in order to change them, and return their ids.

    Only a later statement sees what the transactions that it waited for have added: a file's rows,
    say, or a run's provenance.
    """
    ids = select(DocumentRow.id).filter_by(collection=collection).where(*where).order_by("id")
    return [*session.scalars(locks.exclusive(ids, DocumentRow))]


def take_over(
    session: Session, collection: str, *where: ColumnElement[bool]
) -> dict[str, DocumentRow]:
    """Lock documents in order to change them, take them from any worker, and return them by id."""
    if not lock(session, collection, *where):
        return {}
    query = select(DocumentRow).filter_by(collection=collection).where(*where).order_by("id")
    rows = {row.id: row for row in session.scalars(locks.exclusive(query, DocumentRow))}
    _revoke_leases(session, collection, *where)
    return rows


def with_parts(collection: str, document_id: str) -> ColumnElement[bool]:
    """Not an OR, for which SQLite would go through the collection."""
    parts = select(_PART.id).filter_by(collection=collection, part_of=document_id)
    return DocumentRow.id.in_(union(parts, select(literal(document_id))))


def _revoke_leases(session: Session, collection: str, *where: ColumnElement[bool]) -> None:
    ids = select(DocumentRow.id).filter_by(collection=collection).where(*where)
    index_leases.revoke(session, collection, LeasedDocumentRow.document_id.in_(ids))


def has_rows(row: DocumentRow) -> bool:
    return row.upload_kind == "file" and format_of(row.id) == "jsonl"


def write_text(
    session: Session,
    row: DocumentRow,
    document: Document,
    chunks: int,
    by: str,
    reread: bool = False,
) -> None:
    """Store the parsed text, and mark it as waiting to be indexed.

    If it was only `reread`, or only its owner differs, its flag stays, and so do the quotes that
    it still holds.
    """
    before, after = Attributes(**row.attributes), document.attributes
    if row.version not in (None, document.version) and (before.owner or after.owner):
        reread = reread or only_owner_differs(text_of(row), document)
    if reread:
        flag = update(FlagRow).filter_by(collection=row.collection, document_id=row.id)
        session.execute(flag.filter_by(version=row.version).values(version=document.version))
    if row.version != document.version:
        row.changes = (
            changes.extended(row.changes, row.version, text_of(row), document, reread)
            if row.version
            else changes.begun(document.version)
        )
        same = reread and without_owner(before) == without_owner(after)
        row.earlier_versions = [*row.earlier_versions, row.version] if same else []
        if same and row.version:
            provenance.add_version(session, row.collection, row.id, row.version, document.version)
    change = {"before": access.restrictions(before), "after": access.restrictions(after)}
    if row.version and change["before"] != change["after"]:
        action = "widen" if access.widens(before, after) else "narrow"
        record_entry(session, by, action, row.id, None, collection=row.collection, **change)
    row.title, row.text, row.markup = document.title, document.text, document.markup
    row.layout = [astuple(region) for region in document.layout]
    owner_edits.store_attributes(session, row, after)
    row.version, row.chunks, row.indexed = document.version, chunks, False
    row.rebuilt = not require_collection(session, row.collection).rebuilding_with
    provenance.update_groups(session, row.collection, row.id, row.version, after.groups)


def note_text_change(session: Session, collection: str) -> None:
    """Have the collection's scripts measured again, if they may call for another embedder."""
    mixed = exists().where(DocumentRow.collection == collection, DocumentRow.other_bytes > 0)
    undecided = select(CollectionRow.name).filter_by(name=collection, embedder_chosen=False)
    if session.scalar(undecided.where(mixed)):
        session.add(TextChangeRow(collection=collection))


def text_of(row: DocumentRow) -> Document:
    """Return the document from the last upload that could be parsed."""
    fields = {name: getattr(row, name) for name in ("id", "title", "text", "markup", "attributes")}
    return DOCUMENT.validate_python(fields | {"layout": [Region(*region) for region in row.layout]})


def narrow(session: Session, row: DocumentRow, incoming: Attributes, by: str) -> None:
    """Remove from the searchable text any access that the `incoming` attributes do not grant."""
    present = Attributes(**row.attributes) if row.version else None
    if present and (attributes := access.narrowed(present, incoming)) != present:
        write_text(session, row, replace(text_of(row), attributes=attributes), row.chunks, by)
        row.narrowed = True


def mark_deleted(session: Session, collection: str, document_id: str) -> bool:
    """Mark it and its rows. Return whether there was any."""
    return mark_all_deleted(session, collection, with_parts(collection, document_id))


def mark_all_deleted(session: Session, collection: str, *where: ColumnElement[bool]) -> bool:
    found = lock(session, collection, *where)
    rows = update(DocumentRow).filter_by(collection=collection).where(*where)
    session.execute(rows.values(status="deleting"))
    _revoke_leases(session, collection, *where)
    return bool(found)


def remove(session: Session, *where: ColumnElement[bool]) -> None:
    """Delete documents that the caller has locked."""
    provenance.mark_deleted(session, *where)
    rows = delete(DocumentRow).where(*where)
    deleted = session.execute(rows.returning(DocumentRow.collection, DocumentRow.upload_key)).all()
    for collection in {row.collection for row in deleted}:
        note_text_change(session, collection)
    session.add_all([OrphanFileRow(key=row.upload_key) for row in deleted if row.upload_key])


def mark_unindexed(
    session: Session, collection: str, flag: str, *where: ColumnElement[bool]
) -> None:
    """Clear `flag`, which is "indexed" or "rebuilt", so that the documents are indexed again."""
    rows = update(DocumentRow).filter_by(collection=collection, **{flag: True})
    session.execute(rows.where(DocumentRow.chunks > 0, *where).values({flag: False}))


def queue_rereading(session: Session, collection: str) -> None:
    """Queue what an earlier reader has read or refused. Its text serves in the meantime."""
    rows = update(DocumentRow).filter_by(collection=collection)
    failed = DocumentRow.status == "failed"
    older = (DocumentRow.status == "ready") & (DocumentRow.reader < READER_VERSION)
    # A file of rows has no chunks and is not kept, but each of its rows is.
    has_text = (DocumentRow.read_from == DocumentRow.upload_digest) & (DocumentRow.chunks > 0)
    session.execute(rows.where(has_text, older | failed).values(reread=True))
    session.execute(rows.where(failed, ~DocumentRow.reread).values(status="indexing", error=None))


def still_holds(row: DocumentRow | None, citation: Citation) -> bool:
    """Whether the document is as it was quoted, or was only read again and still has the quote."""
    if row is None or row.version == citation.version:
        return row is not None
    if citation.version not in row.earlier_versions:
        return False
    words = r"\s+".join(map(re.escape, citation.quote.split()))
    return bool(re.search(rf"(?<!\d){words}(?![.,]?\d)", row.text or ""))  # "$50" is not "$500"


def load(session: Session, collection: str, ids: Collection[str]) -> dict[str, DocumentRow]:
    """Return the documents and the files that they are rows of, and keep them in the session.

    That takes one statement, or none if the session has looked for them before.
    """
    # The session itself keeps only the rows that something else refers to.
    looked_for: dict[tuple[str, str], DocumentRow | None] = session.info.setdefault("documents", {})
    found, wanted = dict[str, DocumentRow](), set(ids)
    while wanted:
        keys = {id_: Session.identity_key(DocumentRow, (collection, id_)) for id_ in wanted}
        new = [id_ for id_, key in keys.items() if key not in session.identity_map]
        if new := [id_ for id_ in new if (collection, id_) not in looked_for]:
            named = (DocumentRow.collection == collection, DocumentRow.id.in_(new))
            both = union(*(select(column).where(*named) for column in _ID_AND_FILE))
            rows = select(DocumentRow).filter_by(collection=collection).order_by("id")
            for row in session.scalars(rows.where(DocumentRow.id.in_(both))):
                looked_for[collection, row.id] = row
                looked_for.setdefault((collection, row.part_of or row.id), None)
        for id_, key in keys.items():
            looked_for[collection, id_] = present = session.identity_map.get(key)
            if present:
                found[id_] = present
        files = {found[id_].part_of for id_ in wanted if id_ in found}
        wanted = {id_ for id_ in files if id_ and id_ not in found}
    return found


def outdated(
    session: Session, collection: str, scope: Scope, citations: Sequence[Citation]
) -> list[Citation]:
    """Return the citations whose documents have changed, are about to, or are not in force."""

    rows = load(session, collection, {citation.document_id for citation in citations})

    def is_current(citation: Citation) -> bool:
        row = rows.get(citation.document_id)
        if row is None or not still_holds(row, citation):
            return False
        if scope.now().exclusion_reason(Attributes(**row.attributes)):
            return False
        file = rows.get(row.part_of) if row.part_of else None
        return all(document.status in ("ready", "failed") for document in (row, file) if document)

    return [citation for citation in citations if not is_current(citation)]


def fingerprint(session: Session, collection: str) -> str:
    embedder = require_collection(session, collection, LOCAL).embedder
    rows = select(DocumentRow.id, DocumentRow.version).filter_by(collection=collection)
    versions = session.execute(rows.order_by("id"))
    return digest(embedder, *(f"{id_} {version}" for id_, version in versions))
