"""Adds the events that have been stored to the sums of their hours and days."""

from bisect import bisect_left
from collections import defaultdict
from datetime import datetime
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import as_utc
from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import TallyRow, UntalliedRow
from hintgate.app.events.telemetry.metrics import METRICS

SPANS = (1, 24)

_BATCH = 2000
_KEY = tuple(TallyRow.__table__.primary_key)


def period_of(at: datetime, span: int) -> int:
    return int(as_utc(at).timestamp()) // (3600 * span)


def bucket_of(metric: str, value: float) -> int:
    return bisect_left(METRICS[metric].buckets, value)


def tally_batch(session: Session) -> bool:
    """Return whether there may be more."""
    oldest = select(UntalliedRow.number).order_by(UntalliedRow.number).limit(_BATCH)
    numbers = session.scalars(locks.skip_locked(oldest, UntalliedRow)).all()
    done = delete(UntalliedRow).where(UntalliedRow.number.in_(numbers))
    taken = done.returning(UntalliedRow.at, UntalliedRow.collection, UntalliedRow.metrics)
    observed = defaultdict[tuple[Any, ...], list[float]](list)
    for at, collection, metrics in session.connection().execute(taken).all() if numbers else ():
        for span in SPANS:
            period = period_of(at, span)
            for name, value in metrics.items():
                observed[span, period, name, bucket_of(name, value), collection].append(value)
    names = [column.name for column in _KEY]
    rows = [
        dict(zip(names, key, strict=True), observations=len(values), total=sum(values))
        for key, values in sorted(observed.items())  # in one order, so that none deadlock
    ]
    if rows:
        insert, columns = upsert(session, TallyRow), (TallyRow.observations, TallyRow.total)
        sums = {column.key: column + insert.excluded[column.key] for column in columns}
        statement = insert.on_conflict_do_update(index_elements=_KEY, set_=sums)
        session.connection().execute(statement, rows)
    return len(numbers) == _BATCH
