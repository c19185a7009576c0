"""Switches a collection whose embedder nobody chose to the one that its documents need."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database, as_utc, now
from hintgate.app.db.tables import CollectionRow, DocumentRow, TextChangeRow
from hintgate.app.documents import rebuilds
from hintgate.app.documents.schemas import EmbedderStatus
from hintgate.app.events.failures import log_failure
from hintgate.corpus.search import Corpus

# A switch is permanent. It waits for uploads to pause, or an ingestion's first file would decide.
QUIET = timedelta(seconds=3)

SIZES = tuple(
    func.coalesce(func.sum(column), 0).label(column.key)
    for column in (DocumentRow.latin_bytes, DocumentRow.other_bytes)
)
HAS_CHANGED = exists().where(TextChangeRow.collection == CollectionRow.name)

_RETRY_SECONDS = 3600  # a download that fails can hold up indexing for as long as its timeouts

Change = Callable[[Callable[[Session], None], str, bool], None]


@dataclass(frozen=True)
class Due:
    """A collection whose text has changed, and is not changing now."""

    collection: CollectionRow
    last_change: int
    embedder: str | None
    """The one to switch to, if any."""
    seconds: float
    """Until the switch may begin."""


class EmbedderSwitch:
    """Blocking. It only ever leads away from the default embedder, so it cannot flap."""

    def __init__(self, database: Database, corpus: Corpus, enabled: bool) -> None:
        """It is not `enabled` where the settings choose the embedder."""
        self._database = database
        self._corpus = corpus
        self.enabled = enabled
        self._retry_at = 0.0

    def status(self, row: CollectionRow, latin: int, other: int, changed: bool) -> EmbedderStatus:
        """Return its status, given its `SIZES` and whether it `HAS_CHANGED`."""
        default = self._corpus.embedder.name
        if row.embedder_chosen or not self.enabled:
            return "chosen"
        if row.embedder != default:
            return "switched"
        if row.rebuilding_with not in (None, default):
            return "switching"
        if self._corpus.embedder_for(int(latin), int(other)) == default:
            return "default"
        return "unavailable" if row.switch_failed and not changed else "switching"

    def next_due(self) -> Due | None:
        """Return the switch to begin next. Changes that call for none are forgotten."""
        waiting = self._database.transaction(self._waiting, "read") if self.enabled else []
        for settled in (due for due in waiting if not due.embedder):
            self._database.transaction(partial(_forget, due=settled), "update")
        return next((due for due in waiting if due.embedder), None)

    def begin(self, seen: Due, change: Change) -> None:
        """Start its rebuild through `change`, or record that the model is unavailable."""
        name, loads = seen.collection.name, self._loads(str(seen.embedder), seen.collection)

        def begin(session: Session) -> None:
            """Skips a collection changed, deleted or given a model during the download."""
            for due in self._waiting(session, CollectionRow.name == name):
                if due.embedder and not loads:
                    due.collection.switch_failed = True
                    _forget(session, due)
                elif due.embedder and not due.seconds:
                    rebuilds.begin(session, due.collection, due.embedder)

        change(begin, name, True)

    def _waiting(self, session: Session, *where: ColumnElement[bool]) -> list[Due]:
        changing = DocumentRow.status.in_(("indexing", "deleting")) | DocumentRow.reread.is_(True)
        quiet = ~exists().where(DocumentRow.collection == CollectionRow.name, changing)
        last = func.max(TextChangeRow.at)
        rows = select(CollectionRow, func.max(TextChangeRow.number), last)
        rows = rows.join(TextChangeRow, TextChangeRow.collection == CollectionRow.name)
        rows = rows.where(CollectionRow.rebuilding_with.is_(None), quiet, *where)
        found = session.execute(rows.group_by(CollectionRow.name).order_by(last)).all()
        return [
            Due(row, number, self._needed(session, row), _seconds_until(as_utc(at) + QUIET))
            for row, number, at in found
        ]

    def _needed(self, session: Session, row: CollectionRow) -> str | None:
        if row.embedder_chosen or row.embedder != self._corpus.embedder.name:
            return None
        sizes = session.execute(select(*SIZES).where(DocumentRow.collection == row.name)).one()
        needed = self._corpus.embedder_for(*map(int, sizes))
        return None if needed == row.embedder else needed

    def _loads(self, embedder: str, collection: CollectionRow) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            self._corpus.model(embedder).embed(["Ready?"])
        except Exception as error:  # whatever it is, the present index still serves
            log_failure(f"The collection {collection.name!r} keeps {collection.embedder}", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            return False
        return True


def _seconds_until(at: datetime) -> float:
    return max((at - now()).total_seconds(), 0)


def _forget(session: Session, due: Due) -> None:
    changes = delete(TextChangeRow).filter_by(collection=due.collection.name)
    session.execute(changes.where(TextChangeRow.number <= due.last_change))
