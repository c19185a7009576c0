"""Claims a batch of documents, embeds it and writes it to the index. All of it blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, undefer

from hintgate.app.db import locks
from hintgate.app.db.tables import CollectionRow, DocumentRow, LeasedDocumentRow
from hintgate.app.documents import index_leases, repository
from hintgate.app.documents.index_leases import BATCH_DOCUMENTS, PROMOTION, Lease
from hintgate.app.documents.index_writer import IndexWriter
from hintgate.app.documents.originals import Originals
from hintgate.app.documents.parsed_batch import ParsedBatch
from hintgate.app.documents.rebuilds import embedder_of, index_name
from hintgate.app.documents.repository import LEFT_OUT
from hintgate.app.documents.revocations import PENDING, Revocations
from hintgate.app.documents.uploads import Upload
from hintgate.app.documents.whole_indexes import WholeIndexes
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Chunk, Document
from hintgate.corpus.index import Entry
from hintgate.corpus.parsing import Parsed, Parser
from hintgate.corpus.search import Corpus
from hintgate.errors import TextRefused

T = TypeVar("T")

QUEUES: dict[str, ColumnElement[bool]] = {
    "indexed": ~DocumentRow.indexed,
    "uploads": DocumentRow.status == "indexing",
    "reread": DocumentRow.reread.is_(True),
    "rebuilt": ~DocumentRow.rebuilt,
}
"""What waits to be indexed, the most urgent first."""

_BATCH_CHUNKS = 400
_LAPSES_UNTIL_SUSPECT = 2
_LAPSES_UNTIL_FAILED = 5
_DEADLY = (
    "The server stopped several times while it indexed this document. "
    "Split it up, or give the server more memory."
)


@dataclass(frozen=True)
class _Claim:
    lease: Lease
    collection: CollectionRow
    """As it is for as long as the lease holds."""
    hopeless: bool


@dataclass(frozen=True)
class Batches:
    writer: IndexWriter
    indexes: WholeIndexes
    revocations: Revocations
    corpus: Corpus
    parser: Parser
    originals: Originals

    def index_next(self, queue: str, suspect: bool) -> str | None:
        """Index a batch of the queue, and return its collection.

        A document under which workers have died is left out, until it is taken as a `suspect`.
        """
        lapses = 0 if suspect else _LAPSES_UNTIL_SUSPECT
        free = [~PENDING, ~index_leases.is_leased(DocumentRow.collection, DocumentRow.id, lapses)]
        if queue == "rebuilt":
            free.append(~index_leases.is_leased(DocumentRow.collection, PROMOTION))
        waiting = (QUEUES[queue], *free)
        first = select(DocumentRow.collection).where(*waiting).limit(1)
        if (name := self.writer.peek(lambda session: session.scalar(first))) is None:
            return None
        if claim := self.writer.write(partial(self._claim, name, waiting, suspect), name):
            with self.writer.holding(claim.lease):
                self.indexes.make_writable(name)
                if queue in ("uploads", "reread"):
                    self._index_uploads(claim)
                else:
                    self._reindex(claim, queue)
        return name

    def _claim(
        self, name: str, waiting: Sequence[ColumnElement[bool]], suspect: bool, session: Session
    ) -> _Claim | None:
        rows = select(DocumentRow.id).filter_by(collection=name).where(*waiting)
        batch = locks.skip_locked(rows.limit(1 if suspect else BATCH_DOCUMENTS), DocumentRow)
        # If all are locked, it is for a moment, and perhaps by a reader that will not index them.
        first = locks.exclusive(rows.limit(1), DocumentRow)
        ids = session.scalars(batch).all() or session.scalars(first).all()
        if (lease := index_leases.take(session, name, ids, self.writer.period)) is None:
            return None
        lapses = select(LeasedDocumentRow.lapses).filter_by(lease=lease.id)
        hopeless = suspect and session.scalars(lapses).one() >= _LAPSES_UNTIL_FAILED
        return _Claim(lease, session.get_one(CollectionRow, name), hopeless)

    def _index_uploads(self, claim: _Claim) -> None:
        lease, name, batch = claim.lease, claim.collection.name, ParsedBatch()
        for id_ in lease.ids:
            if claim.hopeless:
                batch.add(id_, Parsed(error=_DEADLY))
            elif batch.size < _BATCH_CHUNKS and (parsed := self._parse(name, id_)):
                batch.add(id_, parsed)
        self.writer.keep_only(lease, batch.parsed)
        entries, refused = self._prepare(name, batch.chunked, claim.collection.embedder)
        for id_, error in refused.items():
            batch.add(id_, Parsed(error=error))
        self.indexes.recover(claim.collection)
        self.writer.begin(lease, batch.write_texts)
        self.writer.replace(lease, name, {document.id for document, _ in batch.chunked}, entries)
        self.writer.finish(lease, batch.finish)
        if any(parsed.rows for parsed in batch.parsed.values()):
            while self.revocations.apply_next():
                pass

    def _parse(self, collection: str, id_: str) -> Parsed | None:
        if (stored := self._load(collection, id_, Upload.stored, DocumentRow.upload)) is None:
            return None
        if upload := self.originals.with_content(stored):
            return self.parser.parse(upload.to_parse())
        return Parsed(error=f"The stored file of {id_} is no longer in S3. Upload it again.")

    def _reindex(self, claim: _Claim, flag: str) -> None:
        """Index stored texts again, in the collection's own index or in the one being rebuilt."""
        lease, name, chunked, size = claim.lease, claim.collection.name, [], 0
        target, embedder = index_name(name, flag), embedder_of(claim.collection, flag)
        entries, refused = list[Entry](), dict.fromkeys(lease.ids, _DEADLY)
        if not claim.hopeless:
            columns = (DocumentRow.text, DocumentRow.layout)
            for id_ in lease.ids:
                if size < _BATCH_CHUNKS and (text := self._load(name, id_, _text, *columns)):
                    chunked.append((text, chunks := chunk(text)))
                    size += len(chunks)
            self.writer.keep_only(lease, {document.id for document, _ in chunked})
            entries, refused = self._prepare(target, chunked, embedder or claim.collection.embedder)

        def mark(session: Session, rows: list[DocumentRow]) -> None:
            for row in rows:
                setattr(row, flag, True)
                if row.status == "failed" and (row.error or "").startswith(LEFT_OUT):
                    row.status, row.error = "ready", None
                if claim.hopeless:  # or its upload would be tried again, with a clean record
                    row.reread = False
                if row.id in refused and (row.status == "ready" or claim.hopeless):
                    row.status, row.error = "failed", f"{LEFT_OUT} {refused[row.id]}"

        self.indexes.recover(claim.collection)
        self.writer.begin(lease)
        self.writer.replace(lease, target, set(lease.ids), entries)
        self.writer.finish(lease, mark)

    def _prepare(
        self, target: str, chunked: Sequence[tuple[Document, Sequence[Chunk]]], embedder: str
    ) -> tuple[list[Entry], dict[str, str]]:
        """Return the entries, and by id the errors of the documents that the embedder refuses."""
        try:
            return self.corpus.prepare(target, chunked, embedder) if chunked else [], {}
        except TextRefused as error:
            if len(chunked) == 1:
                return [], {chunked[0][0].id: str(error)}
        entries, refused = list[Entry](), dict[str, str]()
        for document in chunked:
            prepared, errors = self._prepare(target, [document], embedder)
            entries += prepared
            refused |= errors
        return entries, refused

    def _load(
        self, collection: str, id_: str, convert: Callable[[DocumentRow], T], *columns: Any
    ) -> T | None:
        options = [*map(undefer, columns)]
        row = self.writer.read(lambda db: db.get(DocumentRow, (collection, id_), options=options))
        return convert(row) if row else None


def _text(row: DocumentRow) -> Document:
    """Its id may have been deleted and uploaded anew since it was claimed."""
    return repository.text_of(row) if row.version else Document(row.id, "", "")
