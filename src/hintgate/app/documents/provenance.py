"""Records which documents a run or saved answer used, and filters by who may read them."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    Update,
    and_,
    bindparam,
    exists,
    func,
    literal,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db import locks
from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import DocumentRow, ProvenanceRow
from hintgate.corpus.attributes import Scope
from hintgate.corpus.readers.files import format_of, is_readable

_NOBODY = "\n"
_UNKNOWN_FILE = ""  # of a document that was deleted between being read and being recorded
_SOURCES = locks.shared(
    select(DocumentRow.id, DocumentRow.version, DocumentRow.part_of, DocumentRow.attributes)
    .filter_by(collection=bindparam("collection"))
    .where(DocumentRow.id.in_(bindparam("ids")))
    .order_by(DocumentRow.id),
    DocumentRow,
)


def record(
    session: Session, subject: str, collection: str, read: Iterable[tuple[str, str]], scope: Scope
) -> None:
    """Record the ids and versions in `read`, which were found in `scope`, as its sources.

    The documents stay locked, so whoever changes one next finds these rows.
    """
    session.flush()
    if not (versions := sorted(set(read))):
        return
    ids = [document_id for document_id, _ in versions]
    found = session.connection().execute(_SOURCES, {"collection": collection, "ids": ids})
    documents, rows, changed = {row.id: row for row in found}, [], set()
    for document_id, version in versions:
        row = documents.get(document_id)
        now = _readers(row.attributes.get("groups", [])) if row else ""
        part_of = row.part_of if row else _UNKNOWN_FILE
        rows.append(_row(subject, collection, document_id, version, part_of, now, now, not row))
        if row is None or row.version != version:  # so its groups at the time are unknown
            changed.add((document_id, version))
    new = upsert(session, ProvenanceRow).on_conflict_do_nothing()
    new = new.returning(ProvenanceRow.document_id, ProvenanceRow.version)
    if changed.intersection(map(tuple, session.connection().execute(new, rows).all())):
        restrict(session, subject, collection, scope.groups)


def restrict(
    session: Session, subject: str, collection: str, groups: Collection[str] | None
) -> None:
    """Require all these groups of a reader, for text that may come from any of their documents."""
    for readers in [_NOBODY] if groups is None else [_readers([group]) for group in groups]:
        row = _row(subject, collection, "", readers, None, readers, "", False)
        session.execute(upsert(session, ProvenanceRow).values(row).on_conflict_do_nothing())


def inherit(session: Session, subject: str, earlier: Collection[str]) -> None:
    if earlier:
        key, *others = ProvenanceRow.__table__.columns
        rows = locks.shared(
            select(literal(subject), *others).where(key.in_(earlier)), ProvenanceRow
        )
        copied = upsert(session, ProvenanceRow).from_select([key, *others], rows)
        session.execute(copied.on_conflict_do_nothing())


def update_groups(
    session: Session, collection: str, document_id: str, version: str, groups: Collection[str]
) -> None:
    """Record the version and groups that a document has from now on."""
    rows = update(ProvenanceRow).filter_by(collection=collection, document_id=document_id)
    readers = _readers(groups)
    _restrict_all(
        session, rows.where(ProvenanceRow.readers_now != readers).values(readers_now=readers)
    )
    session.execute(rows.filter_by(version=version, deleted=True).values(deleted=False))


def add_version(session: Session, collection: str, document_id: str, old: str, new: str) -> None:
    """Count whatever used the old version as having used the new, which is the same file."""
    columns = list(ProvenanceRow.__table__.columns)
    values = (literal(new) if column.key == "version" else column for column in columns)
    rows = select(*values).filter_by(collection=collection, document_id=document_id, version=old)
    session.execute(
        upsert(session, ProvenanceRow).from_select(columns, rows).on_conflict_do_nothing()
    )


def mark_deleted(session: Session, *documents: ColumnElement[bool]) -> None:
    deleted = select(DocumentRow.collection, DocumentRow.id).where(*documents)
    named = tuple_(ProvenanceRow.collection, ProvenanceRow.document_id).in_(deleted)
    _restrict_all(
        session, update(ProvenanceRow).where(named, ~ProvenanceRow.deleted).values(deleted=True)
    )


def has_deleted_source(subject: Any) -> ColumnElement[bool]:
    return exists().where(ProvenanceRow.subject == subject, ProvenanceRow.deleted)


def deleted_since(session: Session, subject: str) -> set[str]:
    """Return the ids of the subject's sources that have been deleted."""
    rows = select(ProvenanceRow.document_id).filter_by(subject=subject, deleted=True)
    return set(session.scalars(rows))


def readable(groups: Collection[str] | None, subject: Any) -> ColumnElement[bool]:
    """Whether a member of these groups may read all that the subject drew on."""
    if groups is None:
        return true()

    def bars(readers: Any) -> ColumnElement[bool]:
        # Not LIKE, which ignores case in SQLite.
        absent = (func.replace(readers, _readers([group]), "") == readers for group in groups)
        return and_(readers != "", *absent)

    barred = bars(ProvenanceRow.readers_then) | bars(ProvenanceRow.readers_now)
    return ~exists().where(ProvenanceRow.subject == subject, barred)


def accessible_to(caller: Principal, subject: Any, collection: Any) -> ColumnElement[bool]:
    allowed = and_(readable(caller.read_groups, subject), within(caller, collection))
    if caller.collections is None:
        return allowed
    # A chat front end may carry an answer over from another collection.
    elsewhere = exists().where(
        ProvenanceRow.subject == subject, ~within(caller, ProvenanceRow.collection)
    )
    return allowed & ~elsewhere


def within(caller: Principal, collection: Any) -> ColumnElement[bool]:
    allowed = caller.collections
    return true() if allowed is None else collection.in_(sorted(allowed))


def subjects_using(collection: str, document_id: str) -> Select[str]:
    """Select the subjects that used the document, or what is or may have been a row of it."""
    has_rows = is_readable(document_id) and format_of(document_id) == "jsonl"
    files = [document_id, _UNKNOWN_FILE] if has_rows else [document_id]
    named = (ProvenanceRow.document_id == document_id) | ProvenanceRow.part_of.in_(files)
    return select(ProvenanceRow.subject).where(ProvenanceRow.collection == collection, named)


def _restrict_all(session: Session, change: Update) -> None:
    """Repeat it until no row is left: it may have waited for `inherit` to copy some of them."""
    session.flush()
    while session.connection().execute(change).rowcount:
        pass


def _readers(groups: Collection[str]) -> str:
    return "\n".join(["", *sorted(groups), ""]) if groups else ""


def _row(*values: object) -> dict[str, object]:
    return dict(zip(ProvenanceRow.__table__.columns.keys(), values, strict=True))
