"""Writes to the index under a lease. All of it blocks, and none of it is for a transaction.

An index with locks refuses a writer that has lost its lease. One without may let its write land
late, so whatever was written and then lost is left for `index_repairs` to check.
"""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import Database
from hintgate.app.db.tables import DocumentRow, LeasedDocumentRow
from hintgate.app.documents import index_leases
from hintgate.app.documents.index_leases import Lease, LeaseLost
from hintgate.corpus.index import Entry, Index
from hintgate.errors import Conflict, StorageFailure, Unavailable

T = TypeVar("T")


class IndexWriter:
    def __init__(self, database: Database, index: Index, period: timedelta) -> None:
        self.database = database
        self.index = index
        self.period = period
        self.turn = threading.Lock()
        """Held while this process changes the index, so that none of its own writes is late."""

    def read(self, work: Callable[[Session], T]) -> T:
        return self.database.transaction(work, "read")

    def peek(self, statement: Callable[[Session], T]) -> T:
        """Read with one statement, in one round trip."""
        return self.database.transaction(statement, "peek")

    def write(self, work: Callable[[Session], T], collection: str, alone: bool = False) -> T:
        """Run a transaction that changes the collection's documents."""

        def changing(session: Session) -> T:
            locks.will_change(session, DocumentRow)
            return work(session)

        return self.database.transaction(changing, "write", collection, alone)

    @contextmanager
    def holding(self, lease: Lease) -> Iterator[None]:
        """Renew the lease during the block, and hand it back unless the block has finished it."""
        done = threading.Event()

        def keep() -> None:
            renew = partial(index_leases.renew, lease=lease, period=self.period)
            while not done.wait(self.period.total_seconds() / 3):
                with suppress(StorageFailure):
                    self.database.transaction(renew, "update")

        def hand_back(session: Session) -> None:
            index_leases.release(session, lease)
            # A write that failed may yet land.
            index_leases.end(session, lease, lease.written, self.period)

        threading.Thread(target=keep, name="index-lease", daemon=True).start()
        try:
            with suppress(LeaseLost):
                yield
        except Unavailable:
            # Whoever took over may have moved the index from under this write.
            if self.peek(partial(index_leases.held, lease=lease)):
                raise
        finally:
            done.set()
            if not lease.ended:
                with suppress(StorageFailure):  # then it runs out
                    self.write(hand_back, lease.collection)

    def keep_only(self, lease: Lease, ids: Collection[str]) -> None:
        """Leave its other documents to other workers."""
        if others := [id_ for id_ in lease.ids if id_ not in ids]:
            named = LeasedDocumentRow.document_id.in_(others)
            self.write(lambda db: index_leases.release(db, lease, named), lease.collection)
            lease.keep(ids)

    def begin(
        self, lease: Lease, store: Callable[[Session, list[DocumentRow]], None] | None = None
    ) -> None:
        """Announce a write, and `store` what it needs in the rows that the lease still holds."""

        def begin(session: Session) -> set[str]:
            rows = _locked(session, lease) if store else []
            held = index_leases.held(session, lease)
            if store:
                store(session, [row for row in rows if row.id in held])
            index_leases.note_writing(session, lease, held)
            return held

        lease.keep(self.write(begin, lease.collection))

    def replace(
        self, lease: Lease, target: str, ids: Collection[str], entries: Sequence[Entry]
    ) -> None:
        """Swap the chunks of those documents that the lease still holds."""
        while kept := {id_ for id_ in lease.ids if id_ in ids}:
            some = [entry for entry in entries if entry.chunk.document_id in kept]
            try:
                with self.turn, suppress(LeaseLost):
                    self.index.replace(target, kept, some, partial(self._fence, lease, kept))
                    return
            except Conflict as error:
                if some and self.index.embedder(target) != some[0].embedder:
                    raise LeaseLost from error  # a rebuilt index has just taken its place
                raise

    def finish(self, lease: Lease, store: Callable[[Session, list[DocumentRow]], None]) -> set[str]:
        """End the lease, `store` the outcome in the rows that it still held, and return those."""

        def finish(session: Session) -> set[str]:
            rows = _locked(session, lease)
            held = index_leases.release(session, lease)
            index_leases.end(session, lease, lease.written - held)
            store(session, [row for row in rows if row.id in held])
            return held

        held = self.write(finish, lease.collection)
        lease.ended = True
        return held

    def _fence(self, lease: Lease, ids: set[str]) -> None:
        held = self.peek(partial(index_leases.held, lease=lease))
        lease.keep(held)
        if not ids <= held:
            raise LeaseLost
        lease.written |= ids


def _locked(session: Session, lease: Lease) -> list[DocumentRow]:
    """Lock its rows, after which nobody can take them over, and return them in its order."""
    query = select(DocumentRow).filter_by(collection=lease.collection).order_by("id")
    rows = {row.id: row for row in session.scalars(query.where(DocumentRow.id.in_(lease.ids)))}
    return [rows[id_] for id_ in lease.ids if id_ in rows]
