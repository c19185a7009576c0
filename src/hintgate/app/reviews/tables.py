from datetime import datetime
from typing import Any

from sqlalchemy import Double, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.database import Base, now


class ReviewRow(Base):
    """One escalation. A retry makes another, so a late decision cannot land on a new draft."""

    __tablename__ = "reviews"
    __table_args__ = (
        UniqueConstraint("run_id", "escalation"),
        Index("ix_reviews_twins", "status", "twins", "number"),
        Index("ix_reviews_queue", "status", "number", "collection", "cause", "created_at"),
    )

    number: Mapped[int] = mapped_column(primary_key=True)  # the queue's order
    id: Mapped[str] = mapped_column(unique=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"))
    escalation: Mapped[int]
    status: Mapped[str] = mapped_column(default="pending")  # or decided
    collection: Mapped[str]
    twins: Mapped[str]  # shared by reviews of the same question, groups and draft
    cause: Mapped[str]
    confidence: Mapped[float] = mapped_column(Double)
    created_at: Mapped[datetime] = mapped_column(default=now)
    found_overdue: Mapped[bool] = mapped_column(default=False)
    claimed_by: Mapped[str | None]
    claimed_until: Mapped[datetime | None]
    decided_by: Mapped[str | None]
    decided_at: Mapped[datetime | None]
    judges_draft: Mapped[bool] = mapped_column(default=False)
    question: Mapped[str]
    reason: Mapped[str]
    decision: Mapped[dict[str, Any] | None]
    # The graph's, so that the run can go on even without it. Last, as it is large.
    state: Mapped[dict[str, Any]] = mapped_column(deferred=True)


class MarkRow(Base):
    __tablename__ = "marks"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    step: Mapped[int] = mapped_column(primary_key=True)
    good: Mapped[bool]
    kind: Mapped[str | None]
    marked_by: Mapped[str]
