"""Queues uploads for the indexer, inside the caller's transaction. Every way in ends here."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import now
from hintgate.app.db.tables import DocumentRow, OrphanFileRow
from hintgate.app.documents import repository
from hintgate.app.documents.schemas import Change
from hintgate.app.documents.uploads import Origin, Upload
from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.parsing import Parsed
from hintgate.corpus.readers.files import READER_VERSION
from hintgate.errors import Conflict, InvalidInput


def store(session: Session, collection: str, upload: Upload, origin: Origin) -> Change:
    """Narrower access holds at once, and wider once the upload has been read.

    If it raises, nothing has changed.
    """
    row = session.get(DocumentRow, (collection, upload.id))
    given, own = _statements(row, upload.given, upload.own)
    coming, digest = access.in_effect(own, given, upload.id), upload.digest_with(given)
    change: Change = "replaced" if row and row.version else "added"
    if row is None:
        session.add(row := DocumentRow(collection=collection, id=upload.id))
    else:
        origin = _origin_after(row, origin, digest)
    row.source, row.stamp, row.part_of = origin.source, origin.stamp, origin.part_of
    # A file of rows is always read again: one of them may have been changed on its own since.
    read_alike = row.reader == READER_VERSION and not repository.has_rows(row)
    if row.status == "ready" and row.upload_digest == digest and read_alike:
        session.execute(update(OrphanFileRow).filter_by(key=upload.key or "").values(due_at=now()))
        return "unchanged"
    if row.upload_key:
        session.add(OrphanFileRow(key=row.upload_key))
    row.status, row.error, row.warnings = "indexing", None, []
    row.upload_kind, row.upload_digest, row.reader = upload.kind, digest, READER_VERSION
    row.upload, row.upload_key = b"" if upload.key else upload.content, upload.key
    row.upload_attributes, row.own_restrictions = given.stated(), access.restrictions(own)
    row.uploaded_by = origin.by
    if upload.key:
        session.execute(delete(OrphanFileRow).filter_by(key=upload.key))
    repository.narrow(session, row, coming, origin.by)
    return change


def prepare_rows(
    session: Session,
    file: DocumentRow,
    origin: Origin,
    said: Attributes,
    stated: Mapping[str, Attributes],
) -> None:
    """What the upload of a JSON Lines file does to its rows at once.

    `said` is what this very upload says of the file, and `stated` what each row says, by id.
    """
    given = access.in_effect(Attributes(), Attributes(**file.upload_attributes), file.id)
    for part in repository.parts_of(session, file.collection, file.id):
        if origin.replaces:
            part.source = file.source
        if part.source == file.source or part.id in stated:
            own = access.in_effect(stated.get(part.id, Attributes()), Attributes(), part.id)
            repository.narrow(session, part, access.narrowed(own, given), origin.by)
        if part.source == file.source:
            uploaders, kept = _statements(part, said, Attributes())
            part.upload_attributes = part.upload_attributes | access.restrictions(uploaders)
            part.own_restrictions = access.restrictions(kept)


def store_rows(session: Session, file: DocumentRow, parsed: Parsed) -> None:
    """Make the rows of a JSON Lines file the collection's, as far as that harms no other."""
    problems, ours = [], Origin(file.uploaded_by, file.source, part_of=file.id)
    given = Attributes(**file.upload_attributes)
    for document in parsed.rows:
        row = session.get(DocumentRow, (file.collection, document.id))
        present = row if row and row.status != "deleting" else None
        skipped = f"The row {document.id!r} of {file.id} was skipped:"
        if present and present.part_of != file.id and file.source in (None, present.source):
            problems.append(f"{skipped} {present.part_of or 'another document'} has that id.")
            continue
        try:
            # A row may have been restricted on its own since the file last said anything.
            kept = present.upload_attributes if present and present.source == file.source else {}
            limits = access.restrictions(Attributes(**kept))
            said = Attributes.parse(given.stated() | limits, document.id)
            store(session, file.collection, Upload.of(document, said), ours)
        except (Conflict, InvalidInput) as error:
            problems.append(f"{skipped} {error}")
    ids = {document.id for document in parsed.rows}
    parts = repository.parts_of(session, file.collection, file.id)
    gone = [part for part in parts if part.id not in ids and part.source == file.source]
    if gone and parsed.skipped:
        problems.append(f"No row was removed, as {file.id} has lines that could not be read.")
    for part in [] if parsed.skipped else gone:
        part.status = "deleting"
    if file.upload_key:
        session.add(OrphanFileRow(key=file.upload_key))
    file.upload, file.upload_key = b"", None  # each row has its own, and can be erased by itself
    if problems or parsed.skipped:  # so that a sync reports it, and tries again
        file.warnings, file.stamp = [*file.warnings, *problems[:100]], None


def _statements(
    row: DocumentRow | None, given: Attributes, own: Attributes
) -> tuple[Attributes, Attributes]:
    """The uploader's and the document's own, each with what it said before where it is silent.

    A restriction that the document no longer states also ends when the uploader says something new.
    """
    if row is None or row.status == "deleting":
        return given, own
    stated = access.restrictions(given)
    news = {name for name, value in stated.items() if row.upload_attributes.get(name) != value}
    kept = {name: value for name, value in row.own_restrictions.items() if name not in news}
    return (
        access.keeping(Attributes(**row.upload_attributes), given, row.id),
        access.keeping(Attributes(**kept), own, row.id),
    )


def _origin_after(row: DocumentRow, origin: Origin, digest: str) -> Origin:
    """A caller who names no source has named the very document that they mean to replace."""
    if row.status == "deleting" or origin.replaces:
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
