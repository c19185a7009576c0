"""Applies deletions and narrowed access to the index. It blocks, but never waits for a model."""

import time
from collections.abc import Sequence
from functools import partial

from sqlalchemy import ColumnElement, CompoundSelect, select, union_all, update
from sqlalchemy.orm import Session, undefer

from hintgate.app.db.tables import CollectionRow, DocumentRow
from hintgate.app.documents import index_leases, repository
from hintgate.app.documents.index_leases import BATCH_DOCUMENTS, Lease
from hintgate.app.documents.index_writer import IndexWriter
from hintgate.app.documents.rebuilds import index_name
from hintgate.app.documents.whole_indexes import WholeIndexes
from hintgate.corpus.chunking import chunk
from hintgate.corpus.index import Entry
from hintgate.corpus.search import chunk_keywords

_DELETED, _NARROWED = DocumentRow.status == "deleting", DocumentRow.narrowed.is_(True)
PENDING = _DELETED | _NARROWED

_PATIENCE_SECONDS = 1  # without any, two requests could take a document from each other for ever
_PAUSE_SECONDS = 0.02


def _unclaimed(*where: ColumnElement[bool]) -> CompoundSelect[str, str]:
    """Select the collection and the id of each revocation that nobody is applying."""
    leased = index_leases.is_leased(DocumentRow.collection, DocumentRow.id)
    rows = select(DocumentRow.collection, DocumentRow.id).where(~leased, *where)
    return union_all(rows.where(_DELETED), rows.where(_NARROWED, ~_DELETED))  # each has an index


class Revocations:
    def __init__(self, writer: IndexWriter, indexes: WholeIndexes) -> None:
        self._writer = writer
        self._indexes = indexes

    def claim_new(self, session: Session, collection: str) -> tuple[list[str], Lease | None]:
        """Return what the caller's transaction has revoked, and a lease on the first batch."""
        ids = [row.id for row in session.execute(_unclaimed(DocumentRow.collection == collection))]
        return ids, self._claim(session, collection, ids[:BATCH_DOCUMENTS])[1] if ids else None

    def write(self, lease: Lease | None) -> set[str]:
        """Apply the leased revocations, and return the ids that have been done."""
        if lease:
            with self._writer.holding(lease):
                name, ids = lease.collection, lease.ids
                self._indexes.make_writable(name)
                self._writer.replace(lease, index_name(name, "rebuilt"), ids, [])
                self._writer.replace(lease, name, ids, self._entries(name, ids))
                return self._writer.finish(lease, partial(_finish, collection=name))
        return set()

    def insist(self, collection: str, ids: Sequence[str]) -> None:
        """Return once the index has these revocations, whoever else has begun on them."""
        for start in range(0, len(ids), BATCH_DOCUMENTS):
            left, since = set(ids[start : start + BATCH_DOCUMENTS]), time.monotonic()
            while left:
                over = time.monotonic() - since > _PATIENCE_SECONDS
                if left := self._attempt(collection, sorted(left), over):
                    since = time.monotonic() if over else since
                    time.sleep(_PAUSE_SECONDS)

    def apply_next(self) -> str | None:
        """Apply a batch that was left undone, and return its collection."""
        batch = _unclaimed().limit(BATCH_DOCUMENTS)
        if not (rows := self._writer.peek(lambda session: session.execute(batch).all())):
            return None
        collection: str = rows[0].collection
        self._attempt(collection, [id_ for name, id_ in rows if name == collection], over=False)
        return collection

    def force(self, collection: str, ids: Sequence[str]) -> bool:
        """Treat these documents as revoked, stored or not. Return whether all have been done."""

        def claim(session: Session) -> Lease | None:
            stored = repository.lock(session, collection, DocumentRow.id.in_(ids))
            _mark_behind(session, collection, stored)
            period = self._writer.period
            return index_leases.take(session, collection, ids, period, over=True, writing=True)

        return self.write(self._writer.write(claim, collection)) == set(ids)

    def _attempt(self, collection: str, ids: Sequence[str], over: bool) -> set[str]:
        """Return the ids whose revocations may still be pending."""
        claim = partial(self._claim, collection=collection, ids=ids, over=over)
        pending, lease = self._writer.write(claim, collection)
        return set(pending) - self.write(lease)

    def _claim(
        self, session: Session, collection: str, ids: Sequence[str], over: bool = False
    ) -> tuple[list[str], Lease | None]:
        """Return those that are pending, and a lease on any of them that could be had."""
        pending = repository.lock(session, collection, DocumentRow.id.in_(ids), PENDING)
        period = self._writer.period
        return pending, index_leases.take(session, collection, pending, period, over, writing=True)

    def _entries(self, collection: str, ids: Sequence[str]) -> list[Entry]:
        """Return the present text with its present access, as far as the index has its vectors.

        The index's own chunks may be of an earlier text, which was for other readers.
        """
        rows = select(DocumentRow).filter_by(collection=collection).where(DocumentRow.id.in_(ids))
        rows = rows.where(DocumentRow.status != "deleting", DocumentRow.chunks > 0)
        rows = rows.options(undefer(DocumentRow.text), undefer(DocumentRow.layout))
        kept = self._writer.peek(lambda session: session.scalars(rows).all())
        index = self._writer.index
        if not (embedder := kept and index.embedder(collection)):
            return []
        vectors = {piece.searchable: vector for piece, vector in index.vectors(collection, ids)}
        return [
            Entry(piece, vectors[text], chunk_keywords(piece), document.attributes, embedder)
            for document in map(repository.text_of, kept)
            for piece in chunk(document)
            if (text := piece.searchable) in vectors
        ]


def _mark_behind(
    session: Session, collection: str, ids: Sequence[str], narrowed: bool = True
) -> None:
    """Have them indexed again, since a revocation may leave either index without their text."""
    rebuilding = select(CollectionRow.rebuilding_with).filter_by(name=collection).scalar_subquery()
    no_text = DocumentRow.version.is_(None)
    rows = update(DocumentRow).filter_by(collection=collection).where(DocumentRow.id.in_(ids))
    rows = rows.values(indexed=no_text, rebuilt=no_text | rebuilding.is_(None), narrowed=narrowed)
    session.execute(
        rows.values(updated_at=DocumentRow.updated_at).execution_options(synchronize_session=False)
    )


def _finish(session: Session, rows: list[DocumentRow], collection: str) -> None:
    if kept := [row.id for row in rows if row.status != "deleting"]:
        _mark_behind(session, collection, kept, narrowed=False)
    if deleted := [row.id for row in rows if row.status == "deleting"]:
        named = (DocumentRow.collection == collection, DocumentRow.id.in_(deleted))
        repository.remove(session, *named)
