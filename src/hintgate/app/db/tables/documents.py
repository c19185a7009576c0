"""Collections, their documents, and what drew on them."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.db.database import Base, now


class CollectionRow(Base):
    __tablename__ = "collections"
    row_lock = None  # the collection has a lock of its own

    name: Mapped[str] = mapped_column(primary_key=True)
    embedder: Mapped[str]
    rebuilding_with: Mapped[str | None]  # the embedder of the index that is being built beside it
    embedder_chosen: Mapped[bool] = mapped_column(default=True)  # or else its documents decide
    switch_failed: Mapped[bool] = mapped_column(default=False)  # when it was last tried
    created_at: Mapped[datetime] = mapped_column(default=now)


class DocumentRow(Base):
    """The newest upload, and the text that searches see. A failed upload leaves that text."""

    __tablename__ = "documents"
    row_lock = "shared"
    __table_args__ = (
        Index("ix_documents_parts", "collection", "part_of"),
        Index("ix_documents_owner", "owner_key", "collection", "id"),
        Index("ix_documents_sizes", "collection", "other_bytes", "latin_bytes"),
        *(
            Index(f"ix_documents_{queue}", queue, "collection")
            for queue in ("status", "indexed", "rebuilt", "narrowed", "reread")
        ),
    )

    collection: Mapped[str] = mapped_column(ForeignKey("collections.name"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str]  # indexing, ready, failed or deleting
    error: Mapped[str | None]
    warnings: Mapped[list[Any]] = mapped_column(default=list)
    part_of: Mapped[str | None]  # the uploaded JSON Lines file that it is a row of
    source: Mapped[str | None]
    stamp: Mapped[str | None]
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)

    upload_kind: Mapped[str]
    upload_digest: Mapped[str]
    upload_attributes: Mapped[dict[str, Any]]  # what its uploaders have said of it
    edited_restrictions: Mapped[dict[str, Any]] = mapped_column(
        default=dict
    )  # no sync widens these
    own_restrictions: Mapped[dict[str, Any]]  # the groups and dates that it has stated itself
    # The `owner` that was set by hand, and the one that the file or its source last `stated`.
    edited_owner: Mapped[dict[str, Any] | None]
    uploaded_by: Mapped[str]
    reader: Mapped[int]  # the version of the code that read it
    upload_key: Mapped[str | None]  # in S3, if it is not in `upload`

    version: Mapped[str | None]
    title: Mapped[str | None]
    markup: Mapped[str | None]
    attributes: Mapped[dict[str, Any]] = mapped_column(default=dict)
    owner_key: Mapped[str | None]  # the owner in its attributes, as it is compared
    chunks: Mapped[int] = mapped_column(default=0)
    # Of its chunks in Latin script, and of the others.
    latin_bytes: Mapped[int] = mapped_column(default=0)
    other_bytes: Mapped[int] = mapped_column(default=0)
    # False while the collection's index, or the one being rebuilt beside it, may lack this text.
    indexed: Mapped[bool] = mapped_column(default=True)
    rebuilt: Mapped[bool] = mapped_column(default=True)
    narrowed: Mapped[bool] = mapped_column(default=False)  # and the index may not know
    reread: Mapped[bool] = mapped_column(default=False)  # its text is to be read again
    read_from: Mapped[str | None]  # the digest of the upload that its text was read from
    # The versions that earlier readers made of that very upload. Their quotes may still hold.
    earlier_versions: Mapped[list[Any]] = mapped_column(default=list)
    # Last, since SQLite reads past every column before the one it wants.
    changes: Mapped[list[Any]] = mapped_column(default=list, deferred=True)  # which text came when
    layout: Mapped[list[Any]] = mapped_column(default=list, deferred=True)
    text: Mapped[str | None] = mapped_column(deferred=True)
    upload: Mapped[bytes] = mapped_column(deferred=True)


class TextChangeRow(Base):
    """A change that may call for another embedder. Writers only add these, so none waits."""

    __tablename__ = "text_changes"

    number: Mapped[int] = mapped_column(primary_key=True)
    collection: Mapped[str] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(default=now)


class IndexLeaseRow(Base):
    """A batch on its way into the index. It outlasts its documents, and their collection."""

    __tablename__ = "index_leases"

    id: Mapped[str] = mapped_column(primary_key=True)  # never used twice, so it can fence
    collection: Mapped[str]
    until: Mapped[datetime] = mapped_column(index=True)
    # The ids that its holder may be writing, which are checked each time that it runs out.
    writing: Mapped[list[Any]] = mapped_column(default=list)
    checks_left: Mapped[int]


class LeasedDocumentRow(Base):
    """Apart from the document's own row, which SQLite would rewrite with its file."""

    __tablename__ = "leased_documents"

    collection: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    lease: Mapped[str | None] = mapped_column(index=True)
    lapses: Mapped[int] = mapped_column(default=0)  # of its leases, since it last changed


class IndexDropRow(Base):
    """An index that must be dropped before its collection is written to again."""

    __tablename__ = "index_drops"

    id: Mapped[str] = mapped_column(primary_key=True)
    collection: Mapped[str]
    flag: Mapped[str]  # "indexed" for the index that serves, or "rebuilt"


class OrphanFileRow(Base):
    """A file in S3 that no document needs, or that none has claimed yet."""

    __tablename__ = "litter"

    key: Mapped[str] = mapped_column(primary_key=True)
    due_at: Mapped[datetime] = mapped_column(default=now)


class FactRow(Base):
    __tablename__ = "facts"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class ProvenanceRow(Base):
    """A document that the subject drew on. A reader needs a group of then, and one of now."""

    __tablename__ = "readings"

    subject: Mapped[str] = mapped_column(primary_key=True)  # a run's or a saved answer's id
    collection: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True, index=True)  # empty if unknown
    version: Mapped[str] = mapped_column(primary_key=True)  # with no document, the group
    part_of: Mapped[str | None] = mapped_column(index=True)
    readers_then: Mapped[str]  # each group between line breaks; empty for everyone
    readers_now: Mapped[str]
    deleted: Mapped[bool]  # the document was deleted, and this version is not back


class FlagRow(Base):
    __tablename__ = "flags"
    row_lock = None  # whoever changes one locks its document

    collection: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str]
    flagged_by: Mapped[str]
    flagged_at: Mapped[datetime] = mapped_column(default=now)
    owner_until: Mapped[datetime | None]  # when everyone is told, if it went to an owner
