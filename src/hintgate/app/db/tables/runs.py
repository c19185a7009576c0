"""Runs, and what they spend."""

from datetime import datetime
from typing import Any

from sqlalchemy import Double, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.db.database import Base, now


class RunRow(Base):
    """The source of truth for a run. A draft is written here only when it is released."""

    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("asker", "idempotency_key"),
        Index("ix_runs_asker", "asker", "created_at"),
        Index(
            "ix_runs_outcomes",
            "created_at",
            "collection",
            "audit",
            "status",
            "review_id",
            "reused_from",
        ),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    collection: Mapped[str]
    question: Mapped[str]
    strategy: Mapped[str]
    budget: Mapped[dict[str, Any]]
    asker: Mapped[str]
    scope: Mapped[dict[str, Any]]
    conversation_id: Mapped[str | None] = mapped_column(index=True)
    history: Mapped[list[Any]] = mapped_column(default=list)
    follow_up: Mapped[bool] = mapped_column(default=False)  # an erasure empties the history
    follows: Mapped[str | None]  # the run of its conversation that it was asked under
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    audit: Mapped[str | None]  # "sample" if it was sampled; "list" if asked only for that

    status: Mapped[str] = mapped_column(index=True, default="running")
    lane: Mapped[str] = mapped_column(default="asked")
    lease: Mapped[int] = mapped_column(default=0)  # only the latest one's holder may write
    leased_until: Mapped[datetime | None]
    thread: Mapped[int | None] = mapped_column(index=True)  # the lease that has its graph state
    starts: Mapped[int] = mapped_column(default=0)  # since it last stopped
    resolved_question: Mapped[str | None]
    released: Mapped[dict[str, Any] | None]
    confidence: Mapped[float | None] = mapped_column(Double)
    checkpoint: Mapped[str | None]
    calibrated: Mapped[bool] = mapped_column(default=False)
    calibrated_on_generated: Mapped[bool] = mapped_column(default=False)
    reason: Mapped[str | None]
    review_id: Mapped[str | None]
    reviewed: Mapped[bool] = mapped_column(default=False)
    reused_from: Mapped[str | None] = mapped_column(index=True)
    # Its question's, if it was reviewed or has no answer. By that a later answer finds it.
    signature: Mapped[str | None] = mapped_column(index=True)
    gap_id: Mapped[str | None] = mapped_column(index=True)  # the gap that it was counted in
    helpful: Mapped[bool | None]
    trace: Mapped[str | None]
    closest: Mapped[list[Any]] = mapped_column(default=list)
    steps: Mapped[list[Any]] = mapped_column(default=list)
    usage: Mapped[dict[str, Any]] = mapped_column(default=dict)
    observed: Mapped[list[Any]] = mapped_column(default=list, deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)


class GraphCheckpointRow(Base):
    """A thread's latest checkpoint, on PostgreSQL. With SQLite they have a file of their own."""

    __tablename__ = "graph_checkpoints"

    thread: Mapped[str] = mapped_column(primary_key=True)
    encoding: Mapped[str]
    content: Mapped[bytes]


class HintBatchRow(Base):
    __tablename__ = "hint_batches"

    id: Mapped[str] = mapped_column(primary_key=True)
    job: Mapped[str]
    model: Mapped[str]
    keys: Mapped[list[Any]]  # in the hint cache, in the order of the job's records
    day: Mapped[str]
    reserved_usd: Mapped[float] = mapped_column(Double)
    outcome: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class SpendingRow(Base):
    __tablename__ = "spending"

    day: Mapped[str] = mapped_column(primary_key=True)  # in UTC
    usd: Mapped[float] = mapped_column(Double)
