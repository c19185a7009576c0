"""Switches a collection whose embedder nobody chose to the one that its documents need."""

import time
from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database, as_utc, now
from hintgate.app.db.tables import CollectionRow, DocumentRow
from hintgate.app.documents import repository
from hintgate.app.documents.index_updater import rebuild_index_name
from hintgate.app.documents.schemas import EmbedderStatus
from hintgate.app.events.failures import log_failure
from hintgate.corpus.search import Corpus

# A switch is permanent. It waits for uploads to pause, or an ingestion's first file would decide.
QUIET = timedelta(seconds=3)

_RETRY_SECONDS = 3600  # a download that fails can hold up indexing for as long as its timeouts

Change = Callable[[Callable[[Session], None], Callable[[], None]], None]


class EmbedderSwitch:
    """Blocking. It only ever leads away from the default embedder, so it cannot flap."""

    def __init__(self, database: Database, corpus: Corpus, enabled: bool) -> None:
        """It is not `enabled` where the settings choose the embedder."""
        self._database = database
        self._corpus = corpus
        self.enabled = enabled
        self._retry_at = 0.0

    def status(self, row: CollectionRow) -> EmbedderStatus:
        default = self._corpus.embedder.name
        if row.embedder_chosen or not self.enabled:
            return "chosen"
        if row.embedder != default:
            return "switched"
        if row.rebuilding_with not in (None, default):
            return "switching"
        if self._needed(row) == default:
            return "default"
        return "unavailable" if row.switch_failed else "switching"

    def next_due(self) -> tuple[CollectionRow, float] | None:
        """Return the collection to rebuild next, and the seconds until it may begin."""
        return next(iter(self._database.transaction(self._waiting, "read")), None)

    def begin(self, collection: CollectionRow, change: Change) -> None:
        """Start its rebuild through `change`, or record that the model is unavailable."""
        name, embedder = collection.name, self._needed(collection)
        loads = self._loads(embedder, collection)

        def clear() -> None:
            row = self._database.transaction(lambda db: db.get(CollectionRow, name), "read")
            if row and not row.rebuilding_with:
                self._corpus.index.drop(rebuild_index_name(name))

        def begin(session: Session) -> None:
            """Skips a collection changed, deleted or given a model during the download."""
            for row, seconds in self._waiting(session):
                if row.name == name and not loads:
                    row.switch_failed = True
                elif row.name == name and not seconds:
                    repository.begin_rebuild(session, row, embedder)

        change(begin, clear)

    def _waiting(self, session: Session) -> list[tuple[CollectionRow, float]]:
        uploads = exists().where(
            DocumentRow.collection == CollectionRow.name, DocumentRow.status == "indexing"
        )
        rows = select(CollectionRow).filter_by(
            embedder_chosen=False, embedder=self._corpus.embedder.name, rebuilding_with=None
        )
        rows = rows.where(CollectionRow.other_bytes > 0, ~uploads).order_by("text_changed_at")
        return [
            (row, max((as_utc(row.text_changed_at) + QUIET - now()).total_seconds(), 0))
            for row in session.scalars(rows).all()
            if row.text_changed_at and self.status(row) == "switching"
        ]

    def _needed(self, row: CollectionRow) -> str:
        return self._corpus.embedder_for(row.latin_bytes, row.other_bytes)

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
