"""Queues uploads for the indexer, inside the caller's transaction. Every way in ends here."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import now
from hintgate.app.db.tables import DocumentRow, OrphanFileRow
from hintgate.app.documents import owner_edits, repository
from hintgate.app.documents.schemas import Change
from hintgate.app.documents.uploads import Origin, Upload, edit_of, given_of, in_effect, store_given
from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.parsing import Parsed
from hintgate.corpus.readers.files import READER_VERSION
from hintgate.errors import Conflict, InvalidInput

_IDS_IN_A_STATEMENT = 1000


def store(
    session: Session,
    collection: str,
    upload: Upload,
    origin: Origin,
    stored: dict[str, DocumentRow],
) -> Change:
    """Queue an upload. Narrower access applies at once, and wider once it has been parsed.

    `stored` is what `repository.take_over` found, and gains its row. If it raises, nothing has
    changed.
    """
    earlier = stored.get(upload.id)
    row = earlier if earlier and earlier.status != "deleting" else None
    given, edit = _under_edit(row, upload.given, origin)
    given, own = _with_earlier(row, owner_edits.with_earlier_owner(row, given, origin), upload.own)
    incoming, digest = access.effective_attributes(own, given, upload.id), upload.digest_with(given)
    change: Change = "replaced" if row and row.version else "added"
    if row is None:
        if earlier:  # so that its text cannot come back
            repository.remove(
                session, DocumentRow.collection == collection, DocumentRow.id == upload.id
            )
        row = DocumentRow(collection=collection, id=upload.id, attributes={})
        row.narrowed, stored[row.id] = bool(earlier), row  # the index may still have that text
        session.add(row)
        after = origin
    else:
        after = _origin_after(row, origin, digest)
    owner_edits.note_upload(session, row, upload, origin)
    row.source, row.stamp, row.part_of = after.source, after.stamp, after.part_of
    # A file of rows is always read again: one of them may have been changed on its own since.
    same_reader = row.reader == READER_VERSION and not repository.has_rows(row)
    if row.status == "ready" and row.upload_digest == digest and same_reader:
        if upload.key:
            session.execute(update(OrphanFileRow).filter_by(key=upload.key).values(due_at=now()))
        return "unchanged"
    if row.upload_key:
        session.add(OrphanFileRow(key=row.upload_key))
    row.reread = False
    row.status, row.error, row.warnings = "indexing", None, []
    row.upload_kind, row.upload_digest, row.reader = upload.kind, digest, READER_VERSION
    row.upload, row.upload_key = b"" if upload.key else upload.content, upload.key
    store_given(row, given, edit)
    row.own_restrictions, row.uploaded_by = access.restrictions(own), origin.by
    if upload.key:
        session.execute(delete(OrphanFileRow).filter_by(key=upload.key))
    repository.narrow(session, row, incoming, origin.by)
    return change


def prepare_rows(
    session: Session,
    file: DocumentRow,
    parts: Iterable[DocumentRow],
    origin: Origin,
    of_file: Attributes,
    of_rows: Mapping[str, Attributes],
) -> None:
    """Apply a JSON Lines upload's source and restrictions to its stored rows at once.

    `of_file` is this upload's attributes for the file, and `of_rows` each row's own, by id.
    """
    given = in_effect(given_of(file))
    for part in parts:
        if origin.replaces:
            part.source = file.source
        if part.source == file.source or part.id in of_rows:
            own = access.effective_attributes(
                of_rows.get(part.id, Attributes()), Attributes(), part.id
            )
            repository.narrow(session, part, access.narrowed(own, given), origin.by)
        if part.source == file.source:
            stated, edit = _under_edit(part, of_file, origin)
            uploaders, kept = _with_earlier(part, stated, Attributes())
            said = given_of(part).stated() | access.restrictions(uploaders)
            store_given(part, Attributes(**said), edit)
            part.own_restrictions = access.restrictions(kept)


def store_rows(session: Session, file: DocumentRow, parsed: Parsed) -> None:
    """Queue each row of a JSON Lines file as a document, skipping those that conflict."""
    problems, origin = [], Origin(file.uploaded_by, file.source, part_of=file.id)
    given, ids = given_of(file), sorted({document.id for document in parsed.rows})
    stored = repository.take_over(session, file.collection, DocumentRow.part_of == file.id)
    others = [id_ for id_ in ids if id_ not in stored]
    for start in range(0, len(others), _IDS_IN_A_STATEMENT):
        some = DocumentRow.id.in_(others[start : start + _IDS_IN_A_STATEMENT])
        stored |= repository.take_over(session, file.collection, some)
    for document in parsed.rows:
        row = stored.get(document.id)
        present = row if row and row.status != "deleting" else None
        skipped = f"The row {document.id!r} of {file.id} was skipped:"
        if present and present.part_of != file.id and file.source in (None, present.source):
            problems.append(f"{skipped} {present.part_of or 'another document'} has that id.")
            continue
        try:
            # A row may have been restricted on its own since the file last said anything.
            kept = given_of(present) if present and present.source == file.source else Attributes()
            limits = access.restrictions(kept)
            owner = (
                given.owner if present and present.edited_owner else file.attributes.get("owner")
            )
            attributes = Attributes.parse(given.stated() | limits | {"owner": owner}, document.id)
            store(session, file.collection, Upload.of(document, attributes), origin, stored)
        except (Conflict, InvalidInput) as error:
            problems.append(f"{skipped} {error}")
    gone = (stored[id_] for id_ in stored.keys() - ids)
    removed = [part for part in gone if part.source == file.source]
    if removed and parsed.skipped:
        problems.append(f"No row was removed, as {file.id} has lines that could not be read.")
    for part in [] if parsed.skipped else removed:
        part.status = "deleting"
    if file.upload_key:
        session.add(OrphanFileRow(key=file.upload_key))
    file.upload, file.upload_key = b"", None  # each row has its own, and can be erased by itself
    if problems or parsed.skipped:  # so that a sync reports it, and tries again
        file.warnings, file.stamp = [*file.warnings, *problems[:100]], None


def _under_edit(
    row: DocumentRow | None, given: Attributes, origin: Origin
) -> tuple[Attributes, dict[str, Any]]:
    """Return what the upload may say of an edited document, and what is left of the edit.

    A folder repeats its manifest, which knows nothing of the edit, so there the narrower holds.
    Any other upload that states something new replaces that part of the edit.
    """
    if row is None or not (edit := edit_of(row)):
        return given, {}
    stated = access.restrictions(given)
    both = stated.keys() & edit.keys()
    if not origin.source:
        ended = {name for name in both if stated[name] != row.upload_attributes.get(name)}
        return given, {name: value for name, value in edit.items() if name not in ended}
    sides = (
        in_effect(Attributes(**{name: side[name] for name in both})) for side in (edit, stated)
    )
    narrower = access.restrictions(access.narrowed(*sides))
    return Attributes.parse(given.stated() | narrower, row.id), edit


def _with_earlier(
    row: DocumentRow | None, given: Attributes, own: Attributes
) -> tuple[Attributes, Attributes]:
    """Return the uploader's and the document's own attributes, with omitted restrictions kept.

    A restriction that the document no longer states also ends when the uploader says something new.
    """
    if row is None:
        return given, own
    limits = access.restrictions(given)
    changed = {name for name, value in limits.items() if row.upload_attributes.get(name) != value}
    kept = {name: value for name, value in row.own_restrictions.items() if name not in changed}
    return (
        access.inherit_restrictions(given_of(row), given, row.id),
        access.inherit_restrictions(Attributes(**kept), own, row.id),
    )


def _origin_after(row: DocumentRow, origin: Origin, digest: str) -> Origin:
    """Return the origin to store, or raise a conflict. Without a source, it always replaces."""
    if origin.replaces:
        return origin
    if row.upload_digest == digest and row.source and row.source != origin.source:
        return Origin(origin.by, row.source, row.stamp, row.part_of)  # a copy takes nothing over
    if not origin.source:
        return replace(origin, part_of=origin.part_of or row.part_of)
    if origin.source != row.source and row.upload_digest != digest:
        raise Conflict(
            f"Another document has the id {row.id!r}: the one from {row.source or 'an upload'}.",
            "To keep both, ingest a folder above them, rename one or use another collection. "
            "To replace it, add --replace, or delete it first.",
        )
    return origin
