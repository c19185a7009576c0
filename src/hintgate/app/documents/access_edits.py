"""Changes the groups and dates of a stored document, inside the caller's transaction.

An edit takes the place of what its uploader said, so the file's own narrower limits still hold.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from hintgate.app.db.tables import DocumentRow
from hintgate.app.documents import repository
from hintgate.app.documents.uploads import (
    DOCUMENT,
    Upload,
    edit_of,
    given_of,
    in_effect,
    store_given,
)
from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.readers.files import stated_attributes


def with_own_statement(upload: Upload, encodings: Sequence[str]) -> Upload:
    """Return the upload with only what its content states now, and nothing kept from before."""
    if upload.kind == "file":
        return replace(upload, own=stated_attributes(upload.id, upload.content, encodings))
    return replace(upload, own=DOCUMENT.validate_json(upload.content).attributes)


def would_widen(row: DocumentRow, edit: Attributes) -> bool:
    present = Attributes(**row.attributes) if row.version else in_effect(given_of(row))
    return access.widens(present, in_effect(access.inherit_restrictions(present, edit, row.id)))


def apply(session: Session, row: DocumentRow, upload: Upload, edit: Attributes, by: str) -> None:
    """Apply the edit at once. While the newest upload has not been read, it only narrows.

    `upload` is the row's own, from `with_own_statement`.
    """
    limits = access.restrictions(edit)
    given = Attributes.parse(given_of(row).stated() | limits, row.id)
    kept = {name: value for name, value in row.own_restrictions.items() if name not in limits}
    own = access.inherit_restrictions(Attributes(**kept), upload.own, row.id)
    wanted = access.effective_attributes(own, given, row.id)
    store_given(row, given, edit_of(row) | limits)
    row.own_restrictions, row.uploaded_by = access.restrictions(own), by
    digest = upload.digest_with(given)
    if row.read_from == row.upload_digest:
        row.read_from = digest
    row.upload_digest = digest
    if row.status != "ready":
        repository.narrow(session, row, wanted, by)
        return
    present = Attributes(**row.attributes)
    attributes = present.model_copy(update={name: getattr(wanted, name) for name in limits})
    if attributes != present:
        document = replace(repository.text_of(row), attributes=attributes)
        repository.write_text(session, row, document, row.chunks, by, reread=True)
        row.narrowed = True  # so that the index is relabelled before the edit returns


def explained(row: DocumentRow) -> dict[str, Any]:
    """Return where its limits come from, and which of those edited are not in effect."""
    own, edit = Attributes(**row.own_restrictions), edit_of(row)
    wanted, present = in_effect(Attributes(**edit)), Attributes(**row.attributes)
    return {
        "stated_by_file": access.restrictions(in_effect(own)),
        "edited": sorted([*edit, "owner"] if row.edited_owner else edit),
        "overruled": sorted(
            name for name in edit if getattr(wanted, name) != getattr(present, name)
        ),
    }
