"""Sets a stored document's owner, inside the caller's transaction.

An owner set by hand holds until the file or its source names one that it did not name before.
"""

from dataclasses import replace

from sqlalchemy.orm import Session

from hintgate.app.db.tables import DocumentRow
from hintgate.app.documents import head_starts
from hintgate.app.documents.uploads import Origin, Upload, given_of
from hintgate.corpus.attributes import NO_OWNER, Attributes
from hintgate.corpus.documents import Document
from hintgate.corpus.owners import owner_key


def store_attributes(session: Session, row: DocumentRow, attributes: Attributes) -> None:
    key = owner_key(attributes.owner) if attributes.owner else None
    if row.version and key != row.owner_key:
        head_starts.end(session, row)
    row.attributes, row.owner_key = attributes.stated(), key


def set_by_hand(session: Session, row: DocumentRow, owner: str, upload: Upload) -> None:
    """Change the owner and nothing else. `upload` is its newest, with what that states itself."""
    chosen = None if owner == NO_OWNER else owner
    row.edited_owner = {"owner": chosen, "stated": upload.own.owner or upload.given.owner}
    store_attributes(session, row, Attributes(**row.attributes | {"owner": chosen}))


def with_earlier_owner(row: DocumentRow | None, given: Attributes, origin: Origin) -> Attributes:
    """Return what an upload says, with the earlier owner if it is by hand and names none."""
    if row is None or given.owner or not _is_by_hand(origin):
        return given
    return given.model_copy(update={"owner": given_of(row).owner})


def note_upload(session: Session, row: DocumentRow, upload: Upload, origin: Origin) -> None:
    """Count an owner in the request itself as set by hand."""
    in_body = upload.own.owner if upload.kind == "document" else None
    if _is_by_hand(origin) and (owner := in_body or upload.given.owner):
        set_by_hand(session, row, owner, upload)


def under_edit(row: DocumentRow, document: Document) -> Document:
    """Return a newly read document with the owner that holds, and end an edit that does not."""
    edit, stated = row.edited_owner, document.attributes.owner
    if edit and stated:
        is_new = stated not in (edit["owner"], edit["stated"])
        row.edited_owner = edit = None if is_new else edit | {"stated": stated}
    if not edit:
        return document
    attributes = document.attributes.model_copy(update={"owner": edit["owner"]})
    return replace(document, attributes=attributes)


def _is_by_hand(origin: Origin) -> bool:
    return not (origin.source or origin.part_of)
