"""The sources that are synced on a schedule."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.db.database import Base, now


class SourceRow(Base):
    __tablename__ = "sources"
    __table_args__ = (Index("ix_sources_address", "collection", "canonical", unique=True),)

    id: Mapped[str] = mapped_column(primary_key=True)
    collection: Mapped[str] = mapped_column(ForeignKey("collections.name", ondelete="CASCADE"))
    kind: Mapped[str]
    address: Mapped[str]  # as it was typed, less any credentials
    canonical: Mapped[str]  # the `source` of its documents
    every: Mapped[str]
    groups: Mapped[list[Any]]
    keep_page_groups: Mapped[bool] = mapped_column(default=False)
    owner: Mapped[str | None]
    exclude: Mapped[list[Any]]
    max_pages: Mapped[int]
    credentials: Mapped[str | None]  # encrypted
    from_command_line: Mapped[bool]  # its address is the operator's, and so may be anywhere
    created_by: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)

    # During a sync, it is set only if another has been asked for.
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    remove_up_to: Mapped[int] = mapped_column(default=0)  # confirmed, for the next sync
    lease: Mapped[int] = mapped_column(default=0)  # only the holder of the newest may write
    leased_until: Mapped[datetime | None] = mapped_column(index=True)
    attempts: Mapped[int] = mapped_column(default=0)  # syncs begun since one last ended
    progress: Mapped[dict[str, Any] | None]
    last_sync: Mapped[dict[str, Any] | None]
    succeeded_at: Mapped[datetime | None]
