"""The journal, the metrics and the outbox."""

from datetime import datetime
from typing import Any

from sqlalchemy import Double
from sqlalchemy.orm import Mapped, mapped_column

from hintgate.app.db.database import Base, now


class JournalRow(Base):
    """A journal entry: ids and no text of an answer or document, so it never needs erasing."""

    __tablename__ = "journal"

    number: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    actor: Mapped[str]
    action: Mapped[str] = mapped_column(index=True)
    subject: Mapped[str]
    run_id: Mapped[str | None] = mapped_column(index=True)
    detail: Mapped[dict[str, Any]]


class TallyRow(Base):
    """A metric's sum over an hour or a day. The dashboard reads these, not the runs."""

    __tablename__ = "tallies"
    __table_args__ = {"sqlite_with_rowid": False}  # stored in the order in which they are summed

    span: Mapped[int] = mapped_column(primary_key=True)  # in hours
    period: Mapped[int] = mapped_column(primary_key=True)  # spans since 1970, in UTC
    metric: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)  # of a histogram
    collection: Mapped[str] = mapped_column(primary_key=True)
    observations: Mapped[int]
    total: Mapped[float] = mapped_column(Double)


class UntalliedRow(Base):
    """An event's metrics, until they are added to the tallies, which every writer would lock."""

    __tablename__ = "untallied"

    number: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    collection: Mapped[str]
    metrics: Mapped[dict[str, Any]]


class DeliveryRow(Base):
    """A queued webhook: written with the change that it reports, and deleted on delivery."""

    __tablename__ = "deliveries"

    id: Mapped[str] = mapped_column(primary_key=True)
    event: Mapped[str]
    subject: Mapped[str]  # an id: the message is made from its row when it is sent
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now, index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
