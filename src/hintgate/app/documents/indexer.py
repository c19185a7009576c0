"""Brings the index up to date with the stored uploads, in the background.

A row says `indexing` or `deleting` until the index has caught up, so a crash only repeats work.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hintgate.app.database import Database
from hintgate.app.documents import records
from hintgate.app.documents.records import Upload
from hintgate.app.documents.tables import CollectionRow, DocumentRow
from hintgate.corpus.documents import Document
from hintgate.corpus.index import Entry
from hintgate.corpus.search import Corpus
from hintgate.errors import HintgateError, InvalidInput

T = TypeVar("T")

log = logging.getLogger(__name__)

_BATCH_DOCUMENTS = 128
_BATCH_BYTES = 500_000
_WARNINGS_KEPT = 100
_RETRY_SECONDS = 5


@dataclass
class _Job:
    upload: Upload
    document: Document | None = None
    entries: list[Entry] = field(default_factory=list)
    parts: list[Document] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


class Indexer:
    def __init__(self, database: Database, corpus: Corpus) -> None:
        self._database = database
        self._corpus = corpus
        # Held while rows and index change together; never during the slow embedding.
        self._changing = threading.Lock()
        self._wanted = asyncio.Event()
        self._progress = asyncio.Condition()
        self._stopping = False
        self._failure: Exception | None = None

    async def change(self, work: Callable[[Session], T]) -> T:
        """Store uploads or mark deletions. Deleted text has left the index when this returns."""
        result = await asyncio.to_thread(self._change, work)
        self._wanted.set()
        return result

    async def wait_until(self, done: Callable[[], Awaitable[bool]]) -> None:
        async with self._progress:
            while not await done():
                await self._progress.wait()
                if self._failure:
                    raise self._failure

    async def refill(self) -> list[str]:
        """Queue the stored documents of any collection whose index is gone, and name those."""

        def lost(session: Session) -> list[str]:
            names = session.scalars(select(CollectionRow.name)).all()
            missing = [name for name in names if not self._corpus.index.holds(name)]
            return [name for name in missing if records.queue_again(session, name)]

        return await self.change(lost)

    async def run(self) -> None:
        touched: set[str] = set()
        while not self._stopping:
            self._wanted.clear()
            collection = self._failure = None
            try:
                if collection := await asyncio.to_thread(self._index_some):
                    touched.add(collection)
                while touched and not collection:
                    await asyncio.to_thread(self._corpus.index.optimize, touched.pop())
            except Exception as error:  # a full disk, say: the rows keep the work for later
                expected = isinstance(error, HintgateError)
                log.warning("Indexing will be tried again: %s", error, exc_info=not expected)
                self._failure = error
                asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._wanted.set)
            async with self._progress:
                self._progress.notify_all()
            if not collection:
                await self._wanted.wait()

    def stop(self) -> None:
        """`run` returns after the batch in hand."""
        self._stopping = True
        self._wanted.set()

    def _change(self, work: Callable[[Session], T]) -> T:
        with self._changing:
            result = self._database.transaction(work)
            self._purge()
        return result

    def _purge(self) -> None:
        doomed = select(DocumentRow.collection, DocumentRow.id).filter_by(status="deleting")
        rows = self._database.transaction(lambda x: x.execute(doomed).all(), writes=False)
        for collection in {collection for collection, _ in rows}:
            ids = [id_ for name, id_ in rows if name == collection]
            self._corpus.index.replace(collection, ids, [])
        if rows:
            gone = delete(DocumentRow).filter_by(status="deleting")
            self._database.transaction(lambda session: session.execute(gone))

    def _index_some(self) -> str | None:
        """Index one batch, and say of which collection. None when nothing waits."""
        with self._changing:
            self._purge()
        collection, uploads = self._database.transaction(_waiting, writes=False)
        if not uploads:
            return None
        jobs = [_read(upload) for upload in uploads]
        self._embed(collection, [job for job in jobs if job.document and not job.parts])
        with self._changing:
            jobs = self._database.transaction(lambda x: _current(x, collection, jobs), writes=False)
            good = [job for job in jobs if not job.error]
            entries = [entry for job in good for entry in job.entries]
            self._corpus.index.replace(collection, [job.upload.id for job in good], entries)
            self._database.transaction(lambda session: _finish(session, collection, jobs))
            self._purge()
        return collection

    def _embed(self, collection: str, jobs: list[_Job]) -> None:
        by_id = {job.upload.id: job for job in jobs}
        try:
            documents = [job.document for job in jobs if job.document]
            for entry in self._corpus.prepare(collection, documents):
                by_id[entry.chunk.document_id].entries.append(entry)
        except HintgateError:
            raise  # the model's fault, not a document's
        except Exception as error:
            if len(jobs) > 1:
                for job in jobs:
                    self._embed(collection, [job])
                return
            jobs[0].error = _crashed(jobs[0].upload, error)
        for job in jobs:
            if not job.entries and not job.error:
                job.error = f"{job.upload.id} holds no text to search. Give it some words."


def _waiting(session: Session) -> tuple[str, list[Upload]]:
    pending = select(DocumentRow).filter_by(status="indexing").limit(_BATCH_DOCUMENTS)
    rows = session.scalars(pending).all()
    uploads: list[Upload] = []
    for row in rows:
        if row.collection == rows[0].collection:
            uploads.append(
                Upload(row.id, "file" if row.upload_kind == "file" else "document", row.upload)
            )
        if sum(len(upload.content) for upload in uploads) > _BATCH_BYTES:
            break
    return rows[0].collection if rows else "", uploads


def _read(upload: Upload) -> _Job:
    try:
        reading = upload.read()
    except InvalidInput as error:
        return _Job(upload, error=str(error))
    except Exception as error:  # one file must never hold up the queue
        return _Job(upload, error=_crashed(upload, error))
    if not upload.has_rows:
        return _Job(upload, reading.documents[0])
    warnings = [str(problem) for problem in reading.problems[:_WARNINGS_KEPT]]
    if more := len(reading.problems) - len(warnings):
        warnings.append(f"{more} more rows were skipped.")
    parts = [document for document in reading.documents if document.id != upload.id]
    if len(parts) < len(reading.documents):
        warnings.append(f"The row with the id {upload.id} was skipped: that is the file's own id.")
    if not parts:
        return _Job(upload, error=" ".join(warnings[:3]))
    whole = Document(upload.id, "", "\n\n".join(part.text for part in parts))
    return _Job(upload, whole, parts=parts, warnings=warnings)


def _crashed(upload: Upload, error: Exception) -> str:
    log.info("%r could not be indexed", upload.id, exc_info=error)
    return f"{upload.id} could not be parsed ({type(error).__name__}). Try it as plain text."


def _current(session: Session, collection: str, jobs: list[_Job]) -> list[_Job]:
    """Less those that were replaced or deleted while they were being embedded."""
    rows = (session.get(DocumentRow, (collection, job.upload.id)) for job in jobs)
    pairs = zip(jobs, rows, strict=True)
    return [job for job, row in pairs if row and row.upload_digest == job.upload.digest]


def _finish(session: Session, collection: str, jobs: list[_Job]) -> None:
    for job in jobs:
        _record(session, collection, job)


def _record(session: Session, collection: str, job: _Job) -> None:
    row = session.get_one(DocumentRow, (collection, job.upload.id))
    if row.upload_digest == job.upload.digest:  # a file earlier in the batch may have replaced it
        row.status, row.error, row.warnings = (
            "failed" if job.error else "ready",
            job.error,
            job.warnings,
        )
    if job.error or not (document := job.document):
        return
    row.title, row.text, row.markup = document.title, document.text, document.markup
    row.version = document.version
    kept = {part.id for part in job.parts}
    for part in records.parts_of(session, collection, document.id):
        if part.id not in kept:
            part.status = "deleting"
    for new in job.parts:
        records.store(session, collection, Upload.of(new), part_of=document.id)
