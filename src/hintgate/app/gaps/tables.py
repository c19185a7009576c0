from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.database import Base, now


class GapRow(Base):
    """Deleted once the question has an answer."""

    __tablename__ = "gaps"
    __table_args__ = (Index("ix_gaps_commonest", "times", "last_asked_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    collection: Mapped[str]
    times: Mapped[int] = mapped_column(default=0)
    last_asked_at: Mapped[datetime] = mapped_column(default=now)
    question: Mapped[str]
    scope: Mapped[dict[str, Any]]
    run_id: Mapped[str] = mapped_column(index=True)  # the latest
