from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.database import Base, now


class ReviewRow(Base):
    """One escalation. A retry makes another, so a late decision cannot land on a new draft."""

    __tablename__ = "reviews"
    __table_args__ = (UniqueConstraint("run_id", "escalation"),)

    number: Mapped[int] = mapped_column(primary_key=True)  # the queue's order
    id: Mapped[str] = mapped_column(unique=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"))
    escalation: Mapped[int]
    status: Mapped[str] = mapped_column(index=True, default="pending")  # or decided
    reason: Mapped[str]
    state: Mapped[dict[str, Any]]  # the graph's, so that the run can go on even without it
    decision: Mapped[dict[str, Any] | None]
    decided_by: Mapped[str | None]
    decided_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
