"""The steps that keep the index true to the stored documents. All of them block.

The rows say what is still to do until the index has caught up, so a crash only repeats work.
"""

import logging
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from hintgate.app.collections.tables import CollectionRow
from hintgate.app.database import Database
from hintgate.app.documents import records
from hintgate.app.documents.records import Upload
from hintgate.app.documents.tables import DocumentRow
from hintgate.corpus.chunking import chunk
from hintgate.corpus.parsing import Parsed, Parser
from hintgate.corpus.search import Corpus
from hintgate.errors import Unavailable

T = TypeVar("T")

log = logging.getLogger(__name__)

_BATCH_DOCUMENTS = 128
_BATCH_CHUNKS = 400


def beside(collection: str) -> str:
    """Where its index is rebuilt, while the old one goes on serving."""
    return f"{collection} rebuilding"


class Upkeep:
    def __init__(self, database: Database, corpus: Corpus, parser: Parser) -> None:
        self._database = database
        self._corpus = corpus
        self._index = corpus.index
        self._parser = parser
        # Held while rows and index change together; never during the slow parsing and embedding.
        self._changing = threading.Lock()

    def change(self, work: Callable[[Session], T]) -> T:
        """Deleted text has left the index when this returns."""
        with self._changing:
            result = self._database.transaction(work)
            self._purge()
        return result

    def step(self) -> str | None:
        """Do one batch, the most urgent first, and say of which collection. None if none waits."""
        with self._changing:
            self._purge()
        return (
            self._promote()
            or self._restore("indexed")
            or self._take_uploads()
            or self._restore("rebuilt")
        )

    def reconcile(self, session: Session) -> None:
        """At a start: notice an index that is gone, or a swap that a crash cut short."""
        for collection in session.scalars(select(CollectionRow)):
            rows = update(DocumentRow).filter_by(collection=collection.name)
            rows = rows.where(DocumentRow.chunks > 0)
            if embedder := self._index.embedder(collection.name):
                collection.embedder = embedder
            else:
                session.execute(rows.values(indexed=False))
            if collection.rebuilding_with and not self._index.embedder(beside(collection.name)):
                session.execute(rows.values(rebuilt=False))

    def _discard_if_damaged(self, session: Session, collection: str) -> None:
        """An index that cannot be opened is built again, or it would hold up every other."""
        rows = update(DocumentRow).filter_by(collection=collection).where(DocumentRow.chunks > 0)
        for shard, flag in ((collection, "indexed"), (beside(collection), "rebuilt")):
            try:
                self._index.fetch(shard, [])
            except Unavailable as error:
                log.warning("%s It is being rebuilt.", error.cause)
                self._index.drop(shard)
                session.execute(rows.values({flag: False}))

    def _read(self, work: Callable[[Session], T]) -> T:
        return self._database.transaction(work, writes=False)

    def _waiting(self, **state: Any) -> tuple[CollectionRow | None, list[str]]:
        def read(session: Session) -> tuple[CollectionRow | None, list[str]]:
            pending = select(DocumentRow.collection, DocumentRow.id).filter_by(**state)
            rows = session.execute(pending.limit(_BATCH_DOCUMENTS)).all()
            collection = session.get(CollectionRow, rows[0].collection) if rows else None
            return collection, [id_ for name, id_ in rows if name == rows[0].collection]

        collection, ids = self._read(read)
        if collection:
            self._database.transaction(lambda x: self._discard_if_damaged(x, collection.name))
        return collection, ids

    def _purge(self) -> None:
        while (doomed := self._waiting(status="deleting"))[0]:
            collection, ids = doomed
            assert collection
            for name in (collection.name, beside(collection.name)):
                self._index.replace(name, ids, [])
            gone = delete(DocumentRow).filter_by(collection=collection.name)
            gone = gone.where(DocumentRow.id.in_(ids))
            self._database.transaction(lambda session: session.execute(gone))  # noqa: B023

    def _take_uploads(self) -> str | None:
        collection, ids = self._waiting(status="indexing")
        if collection is None:
            return None
        name, parsed, size = collection.name, dict[tuple[str, str], Parsed](), 0
        for id_ in ids:
            if size < _BATCH_CHUNKS and (upload := self._load(name, id_, Upload.stored)):
                parsed[id_, upload.digest] = result = self._parser.parse(upload.to_parse())
                size += len(result.chunks) + len(result.rows)
        chunked = [(x.document, x.chunks) for x in parsed.values() if x.document]
        entries = self._corpus.prepare(name, chunked, collection.embedder)

        opened: dict[str, list[str]] = {}

        def current(session: Session) -> list[tuple[DocumentRow, Parsed]]:
            """Less those that were replaced or deleted in the meantime."""
            now = session.get(CollectionRow, name)
            rows = ((session.get(DocumentRow, (name, id_)), sent) for id_, sent in parsed)
            unchanged = (x for x, sent in rows if x and x.upload_digest == sent)
            same_model = now and now.embedder == collection.embedder
            return [(x, parsed[x.id, x.upload_digest]) for x in unchanged] if same_model else []

        def write_texts(session: Session) -> set[str]:
            rebuilding = session.scalar(select(CollectionRow.rebuilding_with).filter_by(name=name))
            good = [(row, x.document, len(x.chunks)) for row, x in current(session) if x.document]
            for row, document, chunks in good:
                if (groups := row.attributes.get("groups")) and not document.attributes.groups:
                    opened[row.id] = [
                        f"{row.id} was only for {', '.join(groups)}, and is now for all."
                    ]
                records.write_text(row, document, chunks)
                row.rebuilt = not rebuilding
            return {row.id for row, _, _ in good}

        def finish(session: Session) -> None:
            done = current(session)
            for row, result in done:
                row.status = "failed" if result.error else "ready"
                row.indexed = row.indexed or not result.error
                row.error, row.warnings = result.error, [*result.warnings, *opened.get(row.id, [])]
            for row, result in done:  # second, as a row may take the id of a file in this batch
                if result.rows:
                    records.store_rows(session, row, result)
                elif result.error:
                    records.restrict_kept_text(session, row, bool(collection.rebuilding_with))

        with self._changing:
            written = self._database.transaction(write_texts)
            self._index.replace(
                name, written, [x for x in entries if x.chunk.document_id in written]
            )
            self._database.transaction(finish)
            self._purge()
        return name

    def _restore(self, flag: str) -> str | None:
        """Index stored texts again, in the collection's own index or in the one beside it."""
        collection, ids = self._waiting(**{flag: False})
        if collection is None:
            return None
        name, chunked, size = collection.name, [], 0
        target, embedder = name, collection.embedder
        if flag == "rebuilt":
            target, embedder = beside(name), collection.rebuilding_with or embedder
        for id_ in ids:
            if size < _BATCH_CHUNKS and (document := self._load(name, id_, records.text_of)):
                chunked.append((document, chunks := chunk(document)))
                size += len(chunks)
        entries = self._corpus.prepare(target, chunked, embedder)

        def mark(session: Session) -> None:
            now = session.get(CollectionRow, name)
            if now and (now.embedder, now.rebuilding_with) == (
                collection.embedder,
                collection.rebuilding_with,
            ):
                rows = [session.get(DocumentRow, (name, document.id)) for document, _ in chunked]
                kept = {row.id: row for row in rows if row and not getattr(row, flag)}
                self._index.replace(
                    target, kept, [x for x in entries if x.chunk.document_id in kept]
                )
                for row in kept.values():
                    setattr(row, flag, True)

        self.change(mark)
        return name

    def _promote(self) -> str | None:
        unfinished = select(DocumentRow.collection).filter_by(rebuilt=False)
        finished = select(CollectionRow).where(
            CollectionRow.rebuilding_with.is_not(None), CollectionRow.name.not_in(unfinished)
        )

        def swap(session: Session) -> str | None:
            collection = session.scalars(finished).first()
            if collection is None or collection.rebuilding_with is None:
                return None
            self._index.promote(beside(collection.name), collection.name)
            collection.embedder, collection.rebuilding_with = collection.rebuilding_with, None
            rows = update(DocumentRow).filter_by(collection=collection.name, indexed=False)
            session.execute(rows.values(indexed=True))
            return collection.name

        return self.change(swap) if self._read(lambda x: x.scalars(finished).first()) else None

    def _load(self, collection: str, id_: str, convert: Callable[[DocumentRow], T]) -> T | None:
        def read(session: Session) -> T | None:
            row = session.get(DocumentRow, (collection, id_))
            return convert(row) if row else None

        return self._read(read)
