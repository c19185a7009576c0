"""An event is tallied in the transaction that causes it, and reported once that has committed."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy.orm import Session

from hintgate.app.db.database import after_commit, now
from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import TallyRow
from hintgate.app.events.telemetry.metrics import METRICS

SPANS = (1, 24)


@dataclass(frozen=True)
class Event:
    name: str
    collection: str | None
    metrics: Mapping[str, float | None]
    about: Mapping[str, str | None] = field(default_factory=dict)
    """Ids and labels."""
    text: Mapping[str, str | None] = field(default_factory=dict)
    """Left out of all telemetry unless the operator asks for it."""
    at: datetime = field(default_factory=now)


def period_of(at: datetime, span: int) -> int:
    return int(at.timestamp()) // (3600 * span)


def emit(session: Session, event: Event) -> None:
    rows = [
        {
            "span": span,
            "period": period_of(event.at, span),
            "collection": event.collection,
            "metric": name,
            "bucket": bisect_left(METRICS[name].buckets, value),
            "observations": 1,
            "total": value,
        }
        for name, value in event.metrics.items()
        if value is not None and (value or METRICS[name].buckets)
        for span in SPANS
    ]
    if rows:
        insert, key = upsert(session, TallyRow), list(TallyRow.__table__.primary_key)
        columns = (TallyRow.observations, TallyRow.total)
        sums = {column.key: column + insert.excluded[column.key] for column in columns}
        statement = insert.on_conflict_do_update(index_elements=key, set_=sums)
        session.connection().execute(statement, rows)
    after_commit(session, event)
