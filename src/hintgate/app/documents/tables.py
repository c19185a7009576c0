from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.database import Base, now


class CollectionRow(Base):
    __tablename__ = "collections"

    name: Mapped[str] = mapped_column(primary_key=True)
    embedder: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class DocumentRow(Base):
    """The newest upload, and the text that is in the index. A failed upload leaves that text."""

    __tablename__ = "documents"
    __table_args__ = (Index("ix_documents_parts", "collection", "part_of"),)

    collection: Mapped[str] = mapped_column(ForeignKey("collections.name"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(index=True)  # indexing, ready, failed or deleting
    error: Mapped[str | None]
    warnings: Mapped[list[Any]] = mapped_column(default=list)
    part_of: Mapped[str | None]  # the uploaded JSON Lines file that it is a row of
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)

    upload_kind: Mapped[str]  # "file": the bytes as sent; "document": a Document as JSON
    upload_digest: Mapped[str]

    version: Mapped[str | None]
    title: Mapped[str | None]
    markup: Mapped[str | None]
    # Last, since SQLite reads past every column before the one it wants.
    text: Mapped[str | None] = mapped_column(deferred=True)
    upload: Mapped[bytes] = mapped_column(deferred=True)
