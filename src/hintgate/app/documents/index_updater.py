"""The steps that keep the index in sync with the stored documents. All of them block.

The rows say what is still to do until the index has caught up, so a crash only repeats work. The
index is never called inside a transaction, where a slow one would hold up every other writer.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Executable, exists, or_, select, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, DocumentRow, FactRow
from hintgate.app.documents import repository
from hintgate.app.documents.originals import Originals
from hintgate.app.documents.parsed_batch import ParsedBatch
from hintgate.app.documents.uploads import Upload
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Chunk, Document
from hintgate.corpus.index import Entry
from hintgate.corpus.parsing import Parsed, Parser
from hintgate.corpus.search import Corpus
from hintgate.errors import DamagedIndex, TextRefused

T = TypeVar("T")

log = logging.getLogger(__name__)

_BATCH_DOCUMENTS = 128
_BATCH_CHUNKS = 400
_LEFT_OUT = "It was left out when the index was rebuilt."
_EMBEDDERS = attrgetter("embedder", "rebuilding_with")


def rebuild_index_name(collection: str) -> str:
    """Return the name of the index that is rebuilt while the old one keeps serving."""
    return f"{collection} rebuilding"


class IndexUpdater:
    def __init__(
        self, database: Database, corpus: Corpus, parser: Parser, originals: Originals
    ) -> None:
        self._database = database
        self._corpus = corpus
        self._index = corpus.index
        self._parser = parser
        self._originals = originals
        self._thread_lock = threading.Lock()

    def change(self, work: Callable[[Session], T], first: Callable[[], None] | None = None) -> T:
        """Run `first`, commit `work`, and apply every deletion and narrowing to the index."""
        with self._changing():
            if first:
                first()
            result = self._database.transaction(work)
            self._revoke()
        return result

    def step(self) -> str | None:
        """Index the most urgent batch and return its collection. None if there is none to take."""
        if not self._read(_has_work):
            return None
        with self._database.lock("indexing", wait=False) as locked:
            if not locked:  # another replica is indexing
                return None
            with self._changing():
                self._revoke()
            return (
                self._promote()
                or self._reindex("indexed")
                or self._index_uploads(status="indexing")
                or self._index_uploads(reread=True)
                or self._reindex("rebuilt")
            )

    def attach(self) -> None:
        """Attach the index that the rows' flags describe. Any other starts empty and is rebuilt."""
        with self._changing():
            known = self._read(lambda session: session.get(FactRow, "index"))
            fact = FactRow(name="index", value=self._index.attach(known.value if known else None))
            self._database.transaction(lambda session: session.merge(fact))
        self.reconcile()

    def reconcile(self) -> None:
        with self._changing():
            collections = self._read(lambda session: session.scalars(select(CollectionRow)).all())
            for collection in collections:
                self._recover(collection)
            self._revoke()

    def _recover(self, collection: CollectionRow) -> bool:
        """Recover from a lost index or an interrupted swap. Return whether the embedder changed."""
        name, embedder = collection.name, self._index.embedder(collection.name)
        lost = [] if embedder else ["indexed"]
        if collection.rebuilding_with and not self._index.embedder(rebuild_index_name(name)):
            present = self._read(lambda session: session.get(CollectionRow, name))
            if present and present.rebuilding_with:  # or else it was cancelled in the meantime
                lost.append("rebuilt")

        def store(session: Session) -> None:
            if embedder:
                row = update(CollectionRow).filter_by(name=name)
                session.execute(row.values(embedder=embedder))
            for flag in lost:
                repository.mark_unindexed(session, name, flag)

        if lost or embedder != collection.embedder:
            self._database.transaction(store)
        return embedder not in (None, collection.embedder)

    def purge_deleted(self, collection: str) -> None:
        with self._changing():
            for name in (collection, rebuild_index_name(collection)):
                self._index.purge_deleted(name)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Held while rows and index change together; never while parsing or embedding."""
        with self._thread_lock, self._database.lock("index"):
            yield

    def _discard_if_damaged(self, collection: str) -> None:
        """Drop and rebuild an index that cannot be opened, or it would block every other."""
        for shard, flag in ((collection, "indexed"), (rebuild_index_name(collection), "rebuilt")):
            try:
                self._index.fetch(shard, [])
            except DamagedIndex as error:
                log.warning("%s It is being rebuilt.", error.cause)
                self._index.drop(shard)
                mark = partial(repository.mark_unindexed, collection=collection, flag=flag)
                self._database.transaction(mark)

    def _read(self, work: Callable[[Session], T]) -> T:
        return self._database.transaction(work, "read")

    def _execute(self, statement: Executable) -> None:
        self._database.transaction(lambda session: session.execute(statement))

    def _next_batch(self, **state: Any) -> tuple[CollectionRow | None, list[str]]:
        def read(session: Session) -> tuple[CollectionRow | None, list[str]]:
            pending = select(DocumentRow.collection, DocumentRow.id).filter_by(**state)
            rows = session.execute(pending.limit(_BATCH_DOCUMENTS)).all()
            collection = session.get(CollectionRow, rows[0].collection) if rows else None
            return collection, [id_ for name, id_ in rows if name == rows[0].collection]

        collection, ids = self._read(read)
        if collection:
            self._discard_if_damaged(collection.name)
        return collection, ids

    def _revoke(self) -> None:
        """Apply deletions and narrowed access to the index. That never waits behind uploads."""
        self._in_batches(self._purge, status="deleting")
        self._in_batches(self._relabel, narrowed=True)

    def _in_batches(self, work: Callable[[str, list[str]], None], **state: Any) -> None:
        collection, ids = self._next_batch(**state)
        while collection:
            work(collection.name, ids)
            collection, ids = self._next_batch(**state)

    def _relabel(self, collection: str, ids: Sequence[str]) -> None:
        named = (DocumentRow.collection == collection, DocumentRow.id.in_(ids))
        stored = select(DocumentRow.id, DocumentRow.attributes).where(*named)
        rows = self._read(lambda session: session.execute(stored).all())
        self._corpus.relabel(collection, {id_: Attributes(**fields) for id_, fields in rows})
        self._execute(update(DocumentRow).where(*named).values(narrowed=False))

    def _purge(self, collection: str, ids: Sequence[str]) -> None:
        for name in (collection, rebuild_index_name(collection)):
            self._index.replace(name, ids, [])
        named = (DocumentRow.collection == collection, DocumentRow.id.in_(ids))
        self._database.transaction(lambda session: repository.remove(session, *named))

    def _index_uploads(self, **state: Any) -> str | None:
        collection, ids = self._next_batch(**state)
        if collection is None:
            return None
        name, batch = collection.name, ParsedBatch(collection)
        digests: dict[str, str] = {}
        for id_ in ids:
            if batch.size < _BATCH_CHUNKS and (stored := self._load(name, id_, _upload)):
                upload, digests[id_] = self._originals.with_content(stored[0]), stored[1]
                parsed = self._parser.parse(upload.to_parse()) if upload else _file_missing(id_)
                batch.add(id_, digests[id_], parsed)
        entries, refused = self._prepare(name, batch.chunked, collection.embedder)
        for id_, error in refused.items():
            batch.add(id_, digests[id_], Parsed(error=error))
        with self._changing():
            # First, or this batch would make a lost index look whole.
            if self._recover(collection):
                return name
            written = self._database.transaction(batch.write_texts)
            entries = [entry for entry in entries if entry.chunk.document_id in written]
            self._index.replace(name, written, entries)
            # Only if the lock was lost with its connection, and another replica deleted them.
            if orphans := written - self._database.transaction(batch.finish):
                self._index.replace(name, orphans, [])
                named = DocumentRow.id.in_(orphans)
                self._database.transaction(
                    lambda session: repository.mark_unindexed(session, name, "indexed", named)
                )
            self._revoke()
        return name

    def _reindex(self, flag: str) -> str | None:
        """Index stored texts again, in the collection's own index or in its rebuild index."""
        collection, ids = self._next_batch(**{flag: False})
        if collection is None:
            return None
        name, chunked, size = collection.name, [], 0
        target, embedder = name, collection.embedder
        if flag == "rebuilt":
            target, embedder = rebuild_index_name(name), collection.rebuilding_with or embedder
        for id_ in ids:
            if size < _BATCH_CHUNKS and (document := self._load(name, id_, repository.text_of)):
                chunked.append((document, chunks := chunk(document)))
                size += len(chunks)
        entries, refused = self._prepare(target, chunked, embedder)

        def unchanged(session: Session) -> list[str]:
            """Return the ids of the documents that have not changed in the meantime."""
            latest = session.get(CollectionRow, name)
            if latest is None or _EMBEDDERS(latest) != _EMBEDDERS(collection):
                return []
            rows = ((session.get(DocumentRow, (name, loaded.id)), loaded) for loaded, _ in chunked)
            return [row.id for row, loaded in rows if row and repository.text_of(row) == loaded]

        with self._changing():
            self._recover(collection)
            kept = self._read(unchanged)
            entries = [entry for entry in entries if entry.chunk.document_id in kept]
            self._index.replace(target, kept, entries)
            self._database.transaction(lambda session: _mark_refused(session, name, kept, refused))
            self._mark(name, flag, DocumentRow.id.in_(kept))
        return name

    def _prepare(
        self, collection: str, chunked: Sequence[tuple[Document, Sequence[Chunk]]], embedder: str
    ) -> tuple[list[Entry], dict[str, str]]:
        """Return the entries, and by id the errors of the documents that the embedder refuses."""
        try:
            return self._corpus.prepare(collection, chunked, embedder), {}
        except TextRefused as error:
            if len(chunked) == 1:
                return [], {chunked[0][0].id: str(error)}
        entries, refused = list[Entry](), dict[str, str]()
        for document in chunked:
            prepared, errors = self._prepare(collection, [document], embedder)
            entries += prepared
            refused |= errors
        return entries, refused

    def _promote(self) -> str | None:
        if self._read(_finished_rebuild) is None:  # checked first without the lock
            return None
        with self._changing():
            if (collection := self._read(_finished_rebuild)) is None:
                return None
            name, embedder = collection.name, collection.rebuilding_with
            self._recover(collection)
            if self._read(lambda session: _finished_rebuild(session, CollectionRow.name == name)):
                self._index.promote(rebuild_index_name(name), name)
                self._mark(name, "indexed")
                row = update(CollectionRow).filter_by(name=name)
                self._execute(row.values(embedder=embedder, rebuilding_with=None))
        return name

    def _mark(self, collection: str, flag: str, *where: ColumnElement[bool]) -> None:
        rows = update(DocumentRow).filter_by(collection=collection, **{flag: False}).where(*where)
        self._execute(rows.values({flag: True}))

    def _load(self, collection: str, id_: str, convert: Callable[[DocumentRow], T]) -> T | None:
        def read(session: Session) -> T | None:
            row = session.get(DocumentRow, (collection, id_))
            return convert(row) if row else None

        return self._read(read)


def _mark_refused(
    session: Session, collection: str, indexed: Sequence[str], refused: dict[str, str]
) -> None:
    """Fail the stored documents that the embedder refused, and clear an earlier refusal."""
    rows = update(DocumentRow).filter_by(collection=collection)
    refused_before = (DocumentRow.id.in_(indexed), DocumentRow.error.startswith(_LEFT_OUT))
    session.execute(
        rows.filter_by(status="failed").where(*refused_before).values(status="ready", error=None)
    )
    for id_ in refused.keys() & set(indexed):
        error = f"{_LEFT_OUT} {refused[id_]}"
        session.execute(rows.filter_by(id=id_, status="ready").values(status="failed", error=error))


def _finished_rebuild(session: Session, *where: ColumnElement[bool]) -> CollectionRow | None:
    unfinished = select(DocumentRow.collection).filter_by(rebuilt=False)
    rebuilding = select(CollectionRow).where(CollectionRow.rebuilding_with.is_not(None), *where)
    return session.scalars(rebuilding.where(CollectionRow.name.not_in(unfinished))).first()


def _has_work(session: Session) -> bool:
    conditions = (
        DocumentRow.status.in_(("indexing", "deleting")),
        ~DocumentRow.indexed,
        DocumentRow.narrowed.is_(True),
        DocumentRow.reread.is_(True),
        ~DocumentRow.rebuilt,
        CollectionRow.rebuilding_with.is_not(None),
    )
    return bool(session.scalar(select(or_(*map(exists().where, conditions)))))


def _upload(row: DocumentRow) -> tuple[Upload, str]:
    return Upload.stored(row), row.upload_digest


def _file_missing(document_id: str) -> Parsed:
    return Parsed(error=f"The stored file of {document_id} is no longer in S3. Upload it again.")
