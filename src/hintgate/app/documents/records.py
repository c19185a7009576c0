"""Reads and writes of the document tables, inside the caller's transaction."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import TypeAdapter
from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from hintgate.app.documents.schemas import Change
from hintgate.app.documents.tables import CollectionRow, DocumentRow
from hintgate.corpus.documents import Document, digest
from hintgate.corpus.readers import Reading, format_of, read
from hintgate.errors import InvalidInput, NotFound
from hintgate.graph.policy import Citation

_DOCUMENT = TypeAdapter(Document)


@dataclass(frozen=True)
class Upload:
    id: str
    kind: Literal["file", "document"]
    content: bytes

    @classmethod
    def of(cls, document: Document) -> Self:
        return cls(document.id, "document", _DOCUMENT.dump_json(document))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def has_rows(self) -> bool:
        return self.kind == "file" and format_of(self.id) == "jsonl"

    def read(self) -> Reading:
        if self.kind == "file":
            return read(self.id, self.content)
        return Reading([_DOCUMENT.validate_json(self.content)])


def check_name(collection: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", collection):
        raise InvalidInput(
            f"{collection[:80]!r} cannot be a collection's name.",
            "Use up to 64 letters, digits, dots, hyphens and underscores.",
        )


def require_collection(session: Session, collection: str) -> None:
    check_name(collection)
    if session.get(CollectionRow, collection) is None:
        names = session.scalars(select(CollectionRow.name).order_by("name").limit(10)).all()
        others = f"Choose one that exists ({', '.join(names)}), or add" if names else "Add"
        raise NotFound(
            f"There is no collection called {collection!r}.",
            f"{others} documents with `hintgate ingest PATH --collection {collection}`.",
        )


def store(session: Session, collection: str, upload: Upload, part_of: str | None = None) -> Change:
    """Queue an upload for the indexer, unless it is what is indexed already."""
    row = session.get(DocumentRow, (collection, upload.id))
    change: Change = "replaced" if row and row.version else "added"
    if row is None:
        session.add(row := DocumentRow(collection=collection, id=upload.id))
    row.part_of = part_of
    # A file of rows is always read again: one of them may have been changed on its own since.
    if row.status == "ready" and row.upload_digest == upload.digest and not upload.has_rows:
        return "unchanged"
    row.status, row.error, row.warnings = "indexing", None, []
    row.upload_kind, row.upload, row.upload_digest = upload.kind, upload.content, upload.digest
    return change


def queue_again(session: Session, collection: str) -> bool:
    """Whether the collection had any indexed text to queue."""
    indexed = select(DocumentRow).filter_by(collection=collection).where(DocumentRow.version != "")
    rows = session.scalars(indexed.where(DocumentRow.status != "deleting")).all()
    for row in rows:
        if row.status == "failed":  # its newest upload is no use, but its last good text is
            fields = {name: getattr(row, name) for name in ("id", "title", "text", "markup")}
            store(session, collection, Upload.of(_DOCUMENT.validate_python(fields)), row.part_of)
        row.status = "indexing"
    return bool(rows)


def mark_deleted(session: Session, collection: str, document_id: str) -> None:
    named = or_(DocumentRow.id == document_id, DocumentRow.part_of == document_id)
    rows = update(DocumentRow).where(DocumentRow.collection == collection, named)
    session.execute(rows.values(status="deleting"))


def parts_of(session: Session, collection: str, document_id: str) -> Sequence[DocumentRow]:
    rows = select(DocumentRow).filter_by(collection=collection, part_of=document_id)
    return session.scalars(rows).all()


def outdated(session: Session, collection: str, citations: Sequence[Citation]) -> list[Citation]:
    """The citations whose documents were replaced or deleted, or are about to be."""

    def stands(citation: Citation) -> bool:
        row = session.get(DocumentRow, (collection, citation.document_id))
        if row is None or row.version != citation.version:
            return False
        whole = session.get(DocumentRow, (collection, row.part_of)) if row.part_of else None
        return all(x.status in ("ready", "failed") for x in (row, whole) if x)

    return [citation for citation in citations if not stands(citation)]


def fingerprint(session: Session, collection: str) -> str:
    require_collection(session, collection)
    rows = select(DocumentRow.id, DocumentRow.version).filter_by(collection=collection)
    return digest(*(f"{id_} {version}" for id_, version in session.execute(rows.order_by("id"))))
