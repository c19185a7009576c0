"""Frees the leases that have run out, and undoes what their holders wrote too late. It blocks."""

from collections import defaultdict
from datetime import timedelta
from functools import partial

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from hintgate.app.db.database import now
from hintgate.app.db.tables import CollectionRow, DocumentRow, IndexLeaseRow
from hintgate.app.documents import index_leases
from hintgate.app.documents.index_writer import IndexWriter
from hintgate.app.documents.rebuilds import FLAGS, embedder_of, index_name
from hintgate.app.documents.revocations import Revocations
from hintgate.app.documents.whole_indexes import WholeIndexes

_SOON = timedelta(seconds=0.5)


class IndexRepairs:
    def __init__(
        self, writer: IndexWriter, indexes: WholeIndexes, revocations: Revocations
    ) -> None:
        self._writer = writer
        self._indexes = indexes
        self._revocations = revocations

    def repair_next(self) -> str | None:
        """Deal with one lease that has run out, and return its collection."""
        writer, due = self._writer, select(exists().where(IndexLeaseRow.until <= now()))
        if not writer.peek(lambda session: session.scalar(due)):
            return None
        lapsed = writer.database.transaction(partial(index_leases.lapse_next, period=writer.period))
        if lapsed and lapsed.writing:
            if self._repair(lapsed.collection, lapsed.writing):
                outcome = partial(index_leases.count_check, row=lapsed)
            else:
                outcome = partial(index_leases.check_again, row=lapsed, at=now() + _SOON)
            writer.database.transaction(outcome, "update")
        return lapsed.collection if lapsed else None

    def _repair(self, collection: str, ids: list[str]) -> bool:
        """Rewrite those that differ from their rows. Return False if some must be checked again.

        One that is being written must wait, or two writers could repair each other for ever.
        """
        self._indexes.make_writable(collection)
        versions = defaultdict[tuple[str, str], list[str]](list)
        for flag in FLAGS:
            for piece, _ in self._writer.index.vectors(index_name(collection, flag), ids):
                versions[flag, piece.document_id].append(piece.version)

        def compare(session: Session) -> tuple[set[str], set[str]]:
            owner = session.get(CollectionRow, collection)
            query = select(DocumentRow).filter_by(collection=collection)
            rows = {row.id: row for row in session.scalars(query.where(DocumentRow.id.in_(ids)))}
            wrong = set()
            for id_ in ids:
                for flag in FLAGS:
                    found, row = versions[flag, id_], rows.get(id_)
                    if not (row and owner and embedder_of(owner, flag)):
                        is_right = not found
                    elif getattr(row, flag):
                        is_right = found == [row.version] * row.chunks
                    else:
                        is_right = set(found) <= {row.version}
                    wrong |= set() if is_right else {id_}
            return wrong, index_leases.being_written(session, collection).intersection(ids)

        wrong, busy = self._writer.read(compare)
        repaired = wrong <= busy or self._revocations.force(collection, sorted(wrong - busy))
        return repaired and not busy
