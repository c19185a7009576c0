"""Attaches, drops and promotes indexes, and recovers those that are lost. All of it blocks."""

import logging
from contextlib import suppress
from functools import partial
from operator import attrgetter

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import (
    CollectionRow,
    DocumentRow,
    FactRow,
    IndexDropRow,
    LeasedDocumentRow,
)
from hintgate.app.documents import index_leases, rebuilds
from hintgate.app.documents.index_leases import PROMOTION, Lease, LeaseLost
from hintgate.app.documents.index_use import INDEX_FACT
from hintgate.app.documents.index_writer import IndexWriter
from hintgate.app.documents.rebuilds import FLAGS, embedder_of, index_name
from hintgate.app.documents.repository import LEFT_OUT
from hintgate.errors import DamagedIndex

log = logging.getLogger(__name__)

_EMBEDDERS = attrgetter("embedder", "rebuilding_with")
_HAS_TEXT = select(exists().where(DocumentRow.chunks > 0))
_IS_REBUILT = CollectionRow.rebuilding_with.is_not(None) & ~exists().where(
    DocumentRow.collection == CollectionRow.name, ~DocumentRow.rebuilt
)


class WholeIndexes:
    def __init__(self, writer: IndexWriter) -> None:
        self._writer = writer
        self._index = writer.index

    def attach(self) -> None:
        """Attach the index that the rows describe. Of replicas that each offer one, one wins."""
        named = select(FactRow.value).filter_by(name=INDEX_FACT)
        known = self._writer.peek(lambda session: session.scalar(named))
        while (identity := self._index.attach(known)) != known:
            if known and self._writer.peek(lambda session: session.scalar(_HAS_TEXT)):
                log.warning("This is not the index that was in use. All is being embedded again.")
            self._writer.database.transaction(partial(_name_index, old=known, new=identity))
            known = self._writer.peek(lambda session: session.scalar(named))

    def drop_discarded(self, *where: ColumnElement[bool]) -> str | None:
        """Drop the indexes that wait for it, and return a collection that had one.

        Nobody waits for another to do it: the drop's row is the fence for all of them.
        """
        waiting = select(IndexDropRow).where(*where)
        drops = self._writer.peek(lambda session: session.scalars(waiting).all())
        for drop in drops:
            with suppress(LeaseLost):
                self._drop(drop)
        return drops[0].collection if drops else None

    def make_writable(self, collection: str) -> None:
        """Drop what is discarded, or cannot be opened and would block every other collection."""
        self.drop_discarded(IndexDropRow.collection == collection)
        for flag in FLAGS:
            try:
                self._index.fetch(index_name(collection, flag), [])
            except DamagedIndex as error:
                log.warning("%s It is being rebuilt.", error.cause)
                discard = partial(rebuilds.discard, collection=collection, flag=flag)
                self._writer.write(discard, collection, alone=True)
                self.drop_discarded(IndexDropRow.collection == collection)

    def recover(self, collection: CollectionRow, promoting: Lease | None = None) -> None:
        """Recover from a lost index or an interrupted swap, which ends the leases that it upsets.

        It comes before every batch, which would make a lost index look whole.
        """
        for flag in FLAGS:
            wanted = embedder_of(collection, flag)
            if wanted and self._index.embedder(index_name(collection.name, flag)) != wanted:
                self._recover(collection.name, flag, promoting)

    def promote_next(self) -> str | None:
        """Put a finished rebuild in the place of the index that serves. Return its collection."""
        free = ~index_leases.is_leased(CollectionRow.name, PROMOTION)
        finished = select(CollectionRow).where(_IS_REBUILT, free).limit(1)
        if (seen := self._writer.peek(lambda session: session.scalar(finished))) is None:
            return None

        def claim(session: Session) -> tuple[CollectionRow, Lease] | None:
            row = session.scalar(finished.filter_by(name=seen.name))
            lease = row and index_leases.take(session, row.name, [PROMOTION], self._writer.period)
            return (row, lease) if row and lease else None

        if claimed := self._writer.write(claim, seen.name, alone=True):
            with self._writer.holding(claimed[1]):
                self._promote(*claimed)
        return seen.name

    def _promote(self, collection: CollectionRow, lease: Lease) -> None:
        """Uploads go on meanwhile, so that a worker that freezes here holds none of them up."""
        name = collection.name
        held = exists().where(LeasedDocumentRow.lease == lease.id)
        ready = select(CollectionRow.name).filter_by(name=name).where(_IS_REBUILT, held)

        def fence() -> None:
            if not self._writer.peek(lambda session: session.scalar(ready)):
                raise LeaseLost

        def finish(session: Session) -> None:
            if index_leases.release(session, lease):
                rebuilds.finish(session, session.get_one(CollectionRow, name))
            else:  # so the swap may have come late
                for flag in FLAGS:
                    rebuilds.refill(session, name, flag)
            index_leases.end(session, lease)

        self.make_writable(name)
        self.recover(collection, promoting=lease)
        self._index.optimize(index_name(name, "rebuilt"))  # so that it is quick from the start
        with self._writer.turn:
            self._index.promote(index_name(name, "rebuilt"), name, fence)
            self._writer.write(finish, name, alone=True)
        lease.ended = True

    def _drop(self, drop: IndexDropRow) -> None:
        this = IndexDropRow.id == drop.id

        def fence() -> None:
            if not self._writer.peek(lambda session: session.scalar(select(exists().where(this)))):
                raise LeaseLost

        with self._writer.turn:
            self._index.drop(index_name(drop.collection, drop.flag), fence)
            done = delete(IndexDropRow).where(this).returning(IndexDropRow.id)
            first = self._writer.database.transaction(lambda db: db.scalar(done), "update")
        if not first:  # so this one may have come late
            refill = partial(rebuilds.refill, collection=drop.collection, flag=drop.flag)
            self._writer.write(refill, drop.collection, alone=True)

    def _recover(self, name: str, flag: str, promoting: Lease | None) -> None:
        """The rows are read before the index, which therefore should have all that they say."""
        stored = select(DocumentRow.id).filter_by(collection=name, **{flag: True})
        refused = func.coalesce(DocumentRow.error, "").startswith(LEFT_OUT)
        stored = stored.where(DocumentRow.chunks > 0, ~refused).limit(1)
        seen, filled = self._writer.read(
            lambda session: (session.get(CollectionRow, name), session.scalar(stored))
        )
        if seen is None or (wanted := embedder_of(seen, flag)) is None:
            return
        found = self._index.embedder(index_name(name, flag))
        if found == wanted or not (found or filled):
            return

        def mend(session: Session) -> None:
            row = session.get(CollectionRow, name)
            if row is None or _EMBEDDERS(row) != _EMBEDDERS(seen):
                return
            promoter = select(LeasedDocumentRow.lease).filter_by(
                collection=name, document_id=PROMOTION
            )
            own = promoting and promoting.id
            if flag == "rebuilt" and session.scalar(promoter) not in (None, own):
                return  # it is being moved
            if found is None:
                rebuilds.refill(session, name, flag)
            elif flag == "indexed" and found == row.rebuilding_with:  # it has just been swapped
                row.embedder = found
                index_leases.revoke(session, name, LeasedDocumentRow.document_id != PROMOTION)
            elif flag == "indexed" and filled:
                row.embedder = found
                rebuilds.refill(session, name, flag)
            else:
                rebuilds.discard(session, name, flag)

        self._writer.write(mend, name, alone=True)


def _name_index(session: Session, old: str | None, new: str) -> None:
    fact = upsert(session, FactRow).values(name=INDEX_FACT, value=new)
    session.execute(
        fact.on_conflict_do_update(
            index_elements=["name"], set_={"value": new}, where=FactRow.value == old
        )
    )
