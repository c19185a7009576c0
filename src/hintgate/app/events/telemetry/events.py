"""An event is stored in the transaction that causes it, and reported once that has committed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import insert
from sqlalchemy.orm import Session

from hintgate.app.db.database import after_commit, now
from hintgate.app.db.tables import UntalliedRow
from hintgate.app.events.telemetry.metrics import METRICS

_STORE = insert(UntalliedRow).inline()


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


def emit(session: Session, event: Event) -> None:
    counted = {
        name: value
        for name, value in event.metrics.items()
        if value is not None and (value or METRICS[name].buckets)
    }
    if counted:
        row = {"at": event.at, "collection": event.collection, "metrics": counted}
        session.connection().execute(_STORE, row)
    after_commit(session, event)
