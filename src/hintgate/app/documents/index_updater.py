"""The steps that keep the index true to the stored documents. All of them block.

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

from sqlalchemy import ColumnElement, exists, or_, select, update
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


def rebuild_index_name(collection: str) -> str:
    """Where its index is rebuilt, while the old one goes on serving."""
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
        self._in_this_process = threading.Lock()

    def change(self, work: Callable[[Session], T], first: Callable[[], None] | None = None) -> T:
        """`first` is for the index. That has every deletion and narrowing when this returns."""
        with self._changing():
            if first:
                first()
            result = self._database.transaction(work)
            self._revoke()
        return result

    def step(self) -> str | None:
        """Do one batch, the most urgent first, and say of which collection.

        None if none waits, or another replica is at it.
        """
        if not self._read(_has_work):
            return None
        with self._database.lock("indexing", wait=False) as ours:
            if not ours:
                return None
            with self._changing():
                self._revoke()
            return (
                self._promote()
                or self._restore("indexed")
                or self._take_uploads()
                or self._restore("rebuilt")
            )

    def attach(self) -> None:
        """The rows' flags describe one index. Any other starts empty, and is built from them."""
        with self._changing():
            known = self._read(lambda session: session.get(FactRow, "index"))
            fact = FactRow(name="index", value=self._index.attach(known.value if known else None))
            self._database.transaction(lambda session: session.merge(fact))
        self.reconcile()

    def reconcile(self) -> None:
        with self._changing():
            for collection in self._read(lambda x: x.scalars(select(CollectionRow)).all()):
                self._notice_losses(collection)
            self._revoke()

    def _notice_losses(self, collection: CollectionRow) -> bool:
        """An index that is gone, or a swap that a crash cut short. True if the embedder changed."""
        name, embedder = collection.name, self._index.embedder(collection.name)
        lost = [] if embedder else ["indexed"]
        if collection.rebuilding_with and not self._index.embedder(rebuild_index_name(name)):
            present = self._read(lambda session: session.get(CollectionRow, name))
            if present and present.rebuilding_with:  # or else it was cancelled in the meantime
                lost.append("rebuilt")

        def note(session: Session) -> None:
            if embedder:
                session.execute(
                    update(CollectionRow).filter_by(name=name).values(embedder=embedder)
                )
            for flag in lost:
                repository.mark_unindexed(session, name, flag)

        if lost or embedder != collection.embedder:
            self._database.transaction(note)
        return embedder not in (None, collection.embedder)

    def forget_deleted(self, collection: str) -> None:
        with self._changing():
            for name in (collection, rebuild_index_name(collection)):
                self._index.forget_deleted(name)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Held while rows and index change together; never while parsing or embedding."""
        with self._in_this_process, self._database.lock("index"):
            yield

    def _discard_if_damaged(self, collection: str) -> None:
        """An index that cannot be opened is built again, or it would hold up every other."""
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

    def _waiting(self, **state: Any) -> tuple[CollectionRow | None, list[str]]:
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
        """Takes from the index what it may no longer give. That never waits behind uploads."""
        self._purge()
        while (narrowed := self._waiting(narrowed=True))[0]:
            collection, ids = narrowed
            assert collection
            self._relabel(collection.name, ids)

    def _relabel(self, collection: str, ids: Sequence[str]) -> None:
        named = (DocumentRow.collection == collection, DocumentRow.id.in_(ids))
        stored = select(DocumentRow.id, DocumentRow.attributes).where(*named)
        rows = self._read(lambda session: session.execute(stored).all())
        self._corpus.relabel(collection, {id_: Attributes(**stated) for id_, stated in rows})
        done = update(DocumentRow).where(*named).values(narrowed=False)
        self._database.transaction(lambda session: session.execute(done))

    def _purge(self) -> None:
        while (doomed := self._waiting(status="deleting"))[0]:
            collection, ids = doomed
            assert collection
            for name in (collection.name, rebuild_index_name(collection.name)):
                self._index.replace(name, ids, [])
            gone = (DocumentRow.collection == collection.name, DocumentRow.id.in_(ids))
            self._database.transaction(lambda session: repository.remove(session, *gone))  # noqa: B023

    def _take_uploads(self) -> str | None:
        collection, ids = self._waiting(status="indexing")
        if collection is None:
            return None
        name, batch = collection.name, ParsedBatch(collection)
        digests = {}
        for id_ in ids:
            if batch.size < _BATCH_CHUNKS and (stored := self._load(name, id_, _upload)):
                upload = self._originals.whole(stored[0])
                parsed = self._parser.parse(upload.to_parse()) if upload else _lost(id_)
                batch.add(id_, stored[1], parsed)
                digests[id_] = stored[1]
        entries, refused = self._prepare(name, batch.chunked, collection.embedder)
        for id_, error in refused.items():
            batch.add(id_, digests[id_], Parsed(error=error))
        with self._changing():
            # First, or this batch would make a lost index look whole.
            if self._notice_losses(collection):
                return name
            written = self._database.transaction(batch.write_texts)
            self._index.replace(
                name, written, [x for x in entries if x.chunk.document_id in written]
            )
            # Some only if the lock went with its connection, and another replica deleted them.
            if orphans := written - self._database.transaction(batch.finish):
                self._index.replace(name, orphans, [])
                named = DocumentRow.id.in_(orphans)
                self._database.transaction(
                    lambda x: repository.mark_unindexed(x, name, "indexed", named)
                )
            self._revoke()
        return name

    def _restore(self, flag: str) -> str | None:
        """Index stored texts again, in the collection's own index or in the one beside it."""
        collection, ids = self._waiting(**{flag: False})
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

        def wanted(session: Session) -> list[str]:
            """Less what has changed in the meantime."""
            now, models = (
                session.get(CollectionRow, name),
                attrgetter("embedder", "rebuilding_with"),
            )
            if now is None or models(now) != models(collection):
                return []
            rows = ((session.get(DocumentRow, (name, x.id)), x) for x, _ in chunked)
            return [row.id for row, document in rows if row and repository.text_of(row) == document]

        with self._changing():
            self._notice_losses(collection)
            kept = self._read(wanted)
            self._index.replace(target, kept, [x for x in entries if x.chunk.document_id in kept])
            self._database.transaction(lambda session: _note_refusals(session, name, kept, refused))
            self._mark(name, flag, DocumentRow.id.in_(kept))
        return name

    def _prepare(
        self, collection: str, chunked: Sequence[tuple[Document, Sequence[Chunk]]], embedder: str
    ) -> tuple[list[Entry], dict[str, str]]:
        """The entries, and by id the errors of the documents that the embedder refuses."""
        try:
            return self._corpus.prepare(collection, chunked, embedder), {}
        except TextRefused as error:
            if len(chunked) == 1:
                return [], {chunked[0][0].id: str(error)}
        entries, refused = list[Entry](), dict[str, str]()
        for document in chunked:
            its_entries, its_error = self._prepare(collection, [document], embedder)
            entries += its_entries
            refused |= its_error
        return entries, refused

    def _promote(self) -> str | None:
        unfinished = select(DocumentRow.collection).filter_by(rebuilt=False)
        finished = select(CollectionRow).where(
            CollectionRow.rebuilding_with.is_not(None), CollectionRow.name.not_in(unfinished)
        )
        if self._read(lambda x: x.scalars(finished).first()) is None:  # without the lock
            return None
        with self._changing():
            if (collection := self._read(lambda x: x.scalars(finished).first())) is None:
                return None
            name, embedder = collection.name, collection.rebuilding_with
            self._notice_losses(collection)
            if self._read(lambda x: x.scalars(finished.filter_by(name=name)).first()) is None:
                return name
            self._index.promote(rebuild_index_name(name), name)
            self._mark(name, "indexed")
            swapped = update(CollectionRow).filter_by(name=name)
            swapped = swapped.values(embedder=embedder, rebuilding_with=None)
            self._database.transaction(lambda session: session.execute(swapped))
        return name

    def _mark(self, collection: str, flag: str, *where: ColumnElement[bool]) -> None:
        rows = update(DocumentRow).filter_by(collection=collection, **{flag: False}).where(*where)
        self._database.transaction(lambda session: session.execute(rows.values({flag: True})))

    def _load(self, collection: str, id_: str, convert: Callable[[DocumentRow], T]) -> T | None:
        def read(session: Session) -> T | None:
            row = session.get(DocumentRow, (collection, id_))
            return convert(row) if row else None

        return self._read(read)


def _note_refusals(
    session: Session, collection: str, indexed: Sequence[str], refused: dict[str, str]
) -> None:
    """Fails the stored documents that the embedder refused, and clears an earlier refusal."""
    rows = update(DocumentRow).filter_by(collection=collection)
    refused_before = (DocumentRow.id.in_(indexed), DocumentRow.error.startswith(_LEFT_OUT))
    session.execute(
        rows.filter_by(status="failed").where(*refused_before).values(status="ready", error=None)
    )
    for id_ in refused.keys() & set(indexed):
        error = f"{_LEFT_OUT} {refused[id_]}"
        session.execute(rows.filter_by(id=id_, status="ready").values(status="failed", error=error))


def _has_work(session: Session) -> bool:
    queued = (DocumentRow.status.in_(("indexing", "deleting")), ~DocumentRow.indexed)
    waiting = (
        *queued,
        DocumentRow.narrowed.is_(True),
        ~DocumentRow.rebuilt,
        CollectionRow.rebuilding_with.is_not(None),
    )
    return bool(session.scalar(select(or_(*(exists().where(x) for x in waiting)))))


def _upload(row: DocumentRow) -> tuple[Upload, str]:
    return Upload.stored(row), row.upload_digest


def _lost(document_id: str) -> Parsed:
    return Parsed(error=f"The stored file of {document_id} is no longer in S3. Upload it again.")
