"""Reviews, and what comes of them."""

from datetime import datetime
from typing import Any

from sqlalchemy import Double, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.db.database import Base, now


class ReviewRow(Base):
    """One escalation. A retry makes another, so a late decision cannot land on a new draft."""

    __tablename__ = "reviews"
    __table_args__ = (
        UniqueConstraint("run_id", "escalation"),
        Index("ix_reviews_twins", "status", "twins", "number"),
        Index("ix_reviews_topic", "status", "topic", "number"),
        Index("ix_reviews_queue", "status", "number", "collection", "cause", "created_at"),
    )

    number: Mapped[int] = mapped_column(primary_key=True)  # the queue's order
    id: Mapped[str] = mapped_column(unique=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"))
    escalation: Mapped[int]
    status: Mapped[str] = mapped_column(default="pending")  # or decided
    collection: Mapped[str]
    topic: Mapped[str]  # shared by reviews of one question, in any wording
    twins: Mapped[str]  # and by those among them with the same groups and draft
    cause: Mapped[str]
    confidence: Mapped[float] = mapped_column(Double)
    created_at: Mapped[datetime] = mapped_column(default=now)
    found_overdue: Mapped[bool] = mapped_column(default=False)
    cited: Mapped[list[Any]] = mapped_column(default=list)  # the documents that decide its owner
    owner_until: Mapped[datetime | None]  # when everyone is told, if it went to an owner
    claimed_by: Mapped[str | None]
    claimed_until: Mapped[datetime | None]
    decided_by: Mapped[str | None]
    decided_at: Mapped[datetime | None] = mapped_column(index=True)
    decided_with: Mapped[str | None]  # the review or gap whose decision settled this one too
    withdrawn_at: Mapped[datetime | None]  # when the decision was taken back, to be made again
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


class QuestionRow(Base):
    """A wording that a saved answer, a review or a gap has, so that it can be found by meaning."""

    __tablename__ = "questions"
    __table_args__ = (
        Index("ix_questions_collection", "collection", "number"),
        {"sqlite_autoincrement": True},  # so that a number is never used twice
    )

    number: Mapped[int] = mapped_column(primary_key=True)
    collection: Mapped[str]
    signature: Mapped[str] = mapped_column(unique=True)
    narrowing: Mapped[str]  # a digest of its filter and date, which change what the words ask
    text: Mapped[str]
    vector: Mapped[bytes | None]  # null until it is first searched


class AnswerRow(Base):
    __tablename__ = "answers"
    row_lock = "shared"
    __table_args__ = (Index("ix_answers_question", "signature", "collection"),)

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    collection: Mapped[str]
    signature: Mapped[str]  # of the question, with its filter and date
    question: Mapped[str]
    draft: Mapped[dict[str, Any]]
    sources: Mapped[list[Any]]  # citations: the answer's own, and those of the draft it replaced
    written: Mapped[bool]  # by the reviewer, who may have drawn on anything the asker could read
    # False for an edit that nothing backs. Null for one that has yet to be checked.
    reusable: Mapped[bool | None] = mapped_column(default=True)
    scope: Mapped[dict[str, Any]]
    run_id: Mapped[str | None] = mapped_column(index=True)
    saved_by: Mapped[str]
    saved_at: Mapped[datetime] = mapped_column(default=now)
    copied_from: Mapped[str | None]  # the answer that a reviewer chose for this question too
    retired: Mapped[str | None]  # why


class GapRow(Base):
    """A question that got no answer. Deleted once it has one."""

    __tablename__ = "gaps"
    __table_args__ = (Index("ix_gaps_commonest", "times", "last_asked_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    collection: Mapped[str]
    signature: Mapped[str] = mapped_column(index=True)  # of its first wording
    times: Mapped[int] = mapped_column(default=0)
    last_asked_at: Mapped[datetime] = mapped_column(default=now)
    question: Mapped[str]
    scope: Mapped[dict[str, Any]]
    run_id: Mapped[str] = mapped_column(index=True)  # the latest


class VerdictRow(Base):
    """A person's verdict on a draft. Never shown, so it binds askers who cannot read its run."""

    __tablename__ = "verdicts"
    __table_args__ = (Index("ix_verdicts_kind", "collection", "kind", "signature"),)

    number: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(index=True)  # a restore keeps the verdict, not the run
    collection: Mapped[str]
    kind: Mapped[str]  # right; or what speaks against it: complaint, audit, edit or reject
    signature: Mapped[str]  # of the question, with its filter and date
    given_at: Mapped[datetime] = mapped_column(default=now)
    question: Mapped[str]  # as it stands alone
    draft: Mapped[dict[str, Any]]
    edited_to: Mapped[str | None]
