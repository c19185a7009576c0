from datetime import datetime
from typing import Any

from sqlalchemy import Double, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.database import Base, now


class AuditRow(Base):
    __tablename__ = "audits"
    __table_args__ = (
        UniqueConstraint("run_id", "origin"),
        Index("ix_audits_setup", "setup", "spent"),
    )

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"))
    origin: Mapped[str]  # sample, list or complaint
    status: Mapped[str] = mapped_column(index=True, default="pending")  # or judged
    collection: Mapped[str]
    setup: Mapped[str]
    confidence: Mapped[float | None] = mapped_column(Double)
    releasable: Mapped[bool] = mapped_column(default=False)  # but for the threshold
    released: Mapped[bool] = mapped_column(default=False)  # by the gate
    right: Mapped[bool | None]
    judged_by: Mapped[str | None]
    judged_at: Mapped[datetime | None]
    spent: Mapped[bool] = mapped_column(default=False)  # on a certificate
    created_at: Mapped[datetime] = mapped_column(default=now)
    question: Mapped[str]
    scope: Mapped[dict[str, Any]]
    comment: Mapped[str | None]
    draft: Mapped[dict[str, Any] | None]
