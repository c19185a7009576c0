"""Who may write which documents to the index, inside the caller's transaction.

A lease covers a batch. Whoever changes a document takes it out of its lease, without waiting, and
the holder can then store nothing for it. Clocks decide only when work is reassigned.
"""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, SQLColumnExpression, delete, exists, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import now
from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import DocumentRow, IndexLeaseRow, LeasedDocumentRow

BATCH_DOCUMENTS = 128
PROMOTION = ""
"""The id under which the promotion of a collection's rebuilt index is leased."""

_CHECKS = 1000  # about a week of them
_LONGEST_PAUSE = timedelta(minutes=10)


class LeaseLost(Exception):
    pass


@dataclass
class Lease:
    id: str
    collection: str
    ids: list[str]
    """The documents that it held when it last looked."""
    written: set[str] = field(default_factory=set)
    """Those for which its fence has let a write through."""
    ended: bool = False

    def keep(self, ids: Collection[str]) -> None:
        self.ids = [id_ for id_ in self.ids if id_ in ids]


def is_leased(
    collection: SQLColumnExpression[str],
    document_id: SQLColumnExpression[str] | str,
    lapses: int = 0,
) -> ColumnElement[bool]:
    """Whether it is held or, given a number of `lapses`, has lost that many holders."""
    taken: ColumnElement[bool] = LeasedDocumentRow.lease.is_not(None)
    if lapses:
        taken |= LeasedDocumentRow.lapses >= lapses
    named = (
        LeasedDocumentRow.collection == collection,
        LeasedDocumentRow.document_id == document_id,
    )
    return exists().where(*named, taken)


def take(
    session: Session,
    collection: str,
    ids: Sequence[str],
    period: timedelta,
    over: bool = False,
    writing: bool = False,
) -> Lease | None:
    """Lease those that are free, or with `over` all. The caller has locked their rows.

    If it is `writing` at once, it need not call `note_writing`.
    """
    if not ids:
        return None
    id_, rows = uuid.uuid4().hex, upsert(session, LeasedDocumentRow)
    rows = rows.on_conflict_do_update(
        index_elements=["collection", "document_id"],
        set_={"lease": rows.excluded.lease},
        where=None if over else LeasedDocumentRow.lease.is_(None),
    )
    values = [{"collection": collection, "document_id": one, "lease": id_} for one in sorted(ids)]
    taken = set(session.connection().scalars(rows.returning(LeasedDocumentRow.document_id), values))
    if not taken:
        return None
    state = {"until": now() + period, "writing": sorted(taken) if writing else []}
    session.add(IndexLeaseRow(id=id_, collection=collection, checks_left=_CHECKS, **state))
    return Lease(id_, collection, [one for one in ids if one in taken])


def held(session: Session, lease: Lease) -> set[str]:
    return set(session.scalars(select(LeasedDocumentRow.document_id).filter_by(lease=lease.id)))


def renew(session: Session, lease: Lease, period: timedelta) -> None:
    session.execute(update(IndexLeaseRow).filter_by(id=lease.id).values(until=now() + period))


def note_writing(session: Session, lease: Lease, ids: Collection[str]) -> None:
    """Record, before they are written, which documents to check should the holder fall silent."""
    session.execute(update(IndexLeaseRow).filter_by(id=lease.id).values(writing=sorted(ids)))


def release(session: Session, lease: Lease, *where: ColumnElement[bool]) -> set[str]:
    """Free its documents, and return those that it still held."""
    rows = delete(LeasedDocumentRow).filter_by(lease=lease.id).where(*where)
    return set(session.scalars(rows.returning(LeasedDocumentRow.document_id)))


def end(
    session: Session, lease: Lease, doubtful: Collection[str] = (), wait: timedelta = timedelta()
) -> None:
    """Forget the lease, but for one check of the documents that it may have written too late."""
    session.execute(delete(IndexLeaseRow).filter_by(id=lease.id))
    if doubtful:  # under a new id, which no check that is under way can strike off
        check = {"until": now() + wait, "writing": sorted(doubtful), "checks_left": 1}
        session.add(IndexLeaseRow(id=uuid.uuid4().hex, collection=lease.collection, **check))


def revoke(session: Session, collection: str, *where: ColumnElement[bool]) -> None:
    """Take documents from their holders. The caller has locked them, or the collection."""
    session.execute(delete(LeasedDocumentRow).filter_by(collection=collection).where(*where))


def lapse_next(session: Session, period: timedelta) -> IndexLeaseRow | None:
    """Free the documents of a lease that has run out, and return it.

    If it was writing it stays, to run out again, since a frozen holder may write at any time.
    """
    due = select(IndexLeaseRow).where(IndexLeaseRow.until <= now()).limit(1)
    if (row := session.scalar(locks.skip_locked(due, IndexLeaseRow))) is None:
        return None
    stored = exists().where(
        DocumentRow.collection == row.collection, DocumentRow.id == LeasedDocumentRow.document_id
    )
    revoke(session, row.collection, LeasedDocumentRow.lease == row.id, ~stored)
    documents = update(LeasedDocumentRow).filter_by(lease=row.id)
    session.execute(documents.values(lease=None, lapses=LeasedDocumentRow.lapses + 1))
    if row.writing:
        row.until = now() + min(period * (_CHECKS + 1 - row.checks_left), _LONGEST_PAUSE)
    else:
        session.delete(row)
    return row


def count_check(session: Session, row: IndexLeaseRow) -> None:
    if row.checks_left > 1:
        rows = update(IndexLeaseRow).filter_by(id=row.id)
        session.execute(rows.values(checks_left=row.checks_left - 1))
    else:
        session.execute(delete(IndexLeaseRow).filter_by(id=row.id))


def check_again(session: Session, row: IndexLeaseRow, at: datetime) -> None:
    session.execute(update(IndexLeaseRow).filter_by(id=row.id).values(until=at))


def being_written(session: Session, collection: str) -> set[str]:
    """Return the documents whose present holders may be writing them."""
    leases = select(IndexLeaseRow.id, IndexLeaseRow.writing).filter_by(collection=collection)
    holders = [id_ for id_, writing in session.execute(leases) if writing]
    documents = select(LeasedDocumentRow.document_id).where(LeasedDocumentRow.lease.in_(holders))
    return set(session.scalars(documents))


def expire_all(session: Session) -> None:
    """For a process that works alone. Its predecessor is dead, and wrote nothing out of turn."""
    session.execute(update(IndexLeaseRow).values(until=now() - timedelta(seconds=1), writing=[]))
