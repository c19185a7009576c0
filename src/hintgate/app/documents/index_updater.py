"""Keeps the index in sync with the stored documents, beside any other processes. It blocks.

The rows say what is still to do until the index has caught up, so a crash only repeats work. The
index is never called inside a transaction, where a slow one would hold up other writers.
"""

import threading
from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from functools import partial
from typing import TypeVar

from sqlalchemy import bindparam, exists, select
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import (
    CollectionRow,
    DocumentRow,
    IndexDropRow,
    IndexLeaseRow,
    TextChangeRow,
)
from hintgate.app.documents import index_leases
from hintgate.app.documents.batches import QUEUES, Batches
from hintgate.app.documents.index_leases import Lease
from hintgate.app.documents.index_repairs import IndexRepairs
from hintgate.app.documents.index_writer import IndexWriter
from hintgate.app.documents.originals import Originals
from hintgate.app.documents.rebuilds import FLAGS, index_name
from hintgate.app.documents.revocations import Revocations
from hintgate.app.documents.whole_indexes import WholeIndexes
from hintgate.corpus.parsing import Parser
from hintgate.corpus.search import Corpus

T = TypeVar("T")

_WORK = {
    "drops": IndexDropRow.id.is_not(None),
    "lapsed": IndexLeaseRow.until <= bindparam("now"),
    "deleted": DocumentRow.status == "deleting",
    "narrowed": DocumentRow.narrowed.is_(True),
    "rebuilds": CollectionRow.rebuilding_with.is_not(None),
    "switch": TextChangeRow.number.is_not(None),
    **QUEUES,
}
_POLL = select(*(exists().where(condition) for condition in _WORK.values()))


class IndexUpdater:
    def __init__(
        self,
        database: Database,
        corpus: Corpus,
        parser: Parser,
        originals: Originals,
        lease_period: timedelta,
        alone: bool,
    ) -> None:
        self._alone = alone
        self._writer = writer = IndexWriter(database, corpus.index, lease_period)
        self._indexes = indexes = WholeIndexes(writer)
        self._revocations = revocations = Revocations(writer, indexes)
        self._repairs = IndexRepairs(writer, indexes, revocations)
        self._batches = Batches(writer, indexes, revocations, corpus, parser, originals)
        self._parser_in_use = threading.Lock()
        # A shared index is purged while others write, so this process's writers need not wait.
        self._purging = writer.turn if alone else threading.Lock()

    def change(self, work: Callable[[Session], T], collection: str, alone: bool = False) -> T:
        """Commit `work`, and apply its deletions and narrowings to the index."""

        def commit(session: Session) -> tuple[T, tuple[list[str], Lease | None]]:
            return work(session), self._revocations.claim_new(session, collection)

        result, (ids, lease) = self._writer.write(commit, collection, alone)
        if left := set(ids) - self._revocations.write(lease):
            self._revocations.insist(collection, sorted(left))
            self._repairs.repair_next()  # in case one of its own writes came late
        if alone:
            self._indexes.drop_discarded(IndexDropRow.collection == collection)
        return result

    def waiting(self) -> set[str]:
        """Return the kinds of work that there are, in one statement."""
        found = self._writer.peek(lambda session: session.execute(_POLL, {"now": now()}).one())
        return {kind for kind, there in zip(_WORK, found, strict=True) if there}

    def step(self, waiting: Collection[str]) -> str | None:
        """Do the most urgent batch and return its collection. None if there is none to take."""
        return next(filter(None, (step() for step in self._steps(waiting))), None)

    def attach(self) -> None:
        """Attach the index that the rows' flags describe. Any other starts empty and is rebuilt."""
        if self._alone:  # so the holders of all leases are dead
            self._writer.database.transaction(index_leases.expire_all)
        self._indexes.attach()
        self.reconcile()

    def reconcile(self) -> None:
        """Find lost indexes, and apply the revocations that others have left undone."""
        while self.step(self.waiting() & {"drops", "lapsed", "deleted", "narrowed"}):
            pass
        for row in self._writer.peek(lambda db: db.scalars(select(CollectionRow)).all()):
            self._indexes.recover(row)

    def purge_deleted(self, collection: str) -> None:
        with self._purging:
            for flag in FLAGS:
                self._writer.index.purge_deleted(index_name(collection, flag))

    def _steps(self, waiting: Collection[str]) -> Iterator[Callable[[], str | None]]:
        urgent = {
            "drops": self._indexes.drop_discarded,
            "lapsed": self._repairs.repair_next,
            "deleted": self._revocations.apply_next,
            "narrowed": self._revocations.apply_next,
            "rebuilds": self._indexes.promote_next,
        }
        yield from (step for kind, step in urgent.items() if kind in waiting)
        for suspect in (False, True):
            for queue in (queue for queue in QUEUES if queue in waiting):
                yield partial(self._index_next, queue, suspect)

    def _index_next(self, queue: str, suspect: bool) -> str | None:
        with self._parser_in_use:
            return self._batches.index_next(queue, suspect)
