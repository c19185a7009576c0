import asyncio
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hintgate.app.database import Database
from hintgate.app.documents import records
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.records import Upload
from hintgate.app.documents.schemas import Change, DocumentStatus, Ingested, StoredDocument
from hintgate.app.documents.tables import CollectionRow, DocumentRow
from hintgate.app.principal import Principal, Role
from hintgate.corpus.decoding import is_text
from hintgate.corpus.documents import Document
from hintgate.corpus.readers import check_id, format_of
from hintgate.errors import InvalidInput, NotFound


class Documents:
    def __init__(self, database: Database, indexer: Indexer, embedder: str) -> None:
        self._database = database
        self._indexer = indexer
        self._embedder = embedder

    async def put(
        self, caller: Principal, collection: str, document_id: str, content: bytes
    ) -> DocumentStatus:
        """Store a file. It is indexed in the background."""
        caller.require(Role.ADMIN)
        format_of(check_id(document_id))
        await self._store(collection, [Upload(document_id, "file", content)])
        return await self._database.read(
            lambda session: DocumentStatus(
                **_status(session, _row(session, collection, document_id))
            )
        )

    async def ingest(
        self, caller: Principal, collection: str, documents: Sequence[Document]
    ) -> list[Ingested]:
        """Store documents and wait until each is indexed or has failed."""
        caller.require(Role.ADMIN)
        ids = [check_id(document.id) for document in documents]
        if len(set(ids)) < len(ids):
            raise InvalidInput("Two of the documents have the same id.", "Send each id once.")
        if broken := next((x for x in documents if not is_text(x.title + x.text)), None):
            raise InvalidInput(
                f"{broken.id} holds a NUL or a broken character.", "Send UTF-8 text."
            )
        uploads = await asyncio.to_thread(lambda: [Upload.of(x) for x in documents])
        changes = dict(zip(ids, await self._store(collection, uploads), strict=True))
        await self.settled(collection, ids)
        rows = select(DocumentRow).filter_by(collection=collection).where(DocumentRow.id.in_(ids))
        return await self._database.read(
            lambda session: [
                Ingested(**_status(session, row), change=changes[row.id])
                for row in session.scalars(rows)
            ]
        )

    async def get(self, caller: Principal, collection: str, document_id: str) -> StoredDocument:
        caller.require(Role.ASKER)

        def read(session: Session) -> StoredDocument:
            row = _row(session, collection, document_id)
            return StoredDocument(**_status(session, row), title=row.title, text=row.text)

        return await self._database.read(read)

    async def delete(self, caller: Principal, collection: str, document_id: str) -> None:
        caller.require(Role.ADMIN)
        await self._indexer.change(
            lambda x: records.mark_deleted(x, collection, _row(x, collection, document_id).id)
        )

    async def settled(self, collection: str, ids: Sequence[str] | None = None) -> None:
        """Wait until none of these documents, or of the whole collection, is being indexed."""
        waiting = select(func.count()).select_from(DocumentRow)
        waiting = waiting.filter_by(collection=collection, status="indexing")
        if ids is not None:
            waiting = waiting.where(DocumentRow.id.in_(ids))
        await self._indexer.wait_until(lambda: self._database.read(lambda x: not x.scalar(waiting)))

    async def _store(self, collection: str, uploads: Sequence[Upload]) -> list[Change]:
        records.check_name(collection)

        def store(session: Session) -> list[Change]:
            if session.get(CollectionRow, collection) is None:
                session.add(CollectionRow(name=collection, embedder=self._embedder))
            return [records.store(session, collection, upload) for upload in uploads]

        return await self._indexer.change(store)


def _row(session: Session, collection: str, document_id: str) -> DocumentRow:
    records.require_collection(session, collection)
    row = session.get(DocumentRow, (collection, check_id(document_id)))
    if row is None or row.status == "deleting":
        raise NotFound(
            f"There is no document {document_id!r} in the collection {collection!r}.",
            "Its id is its path below the ingested folder, or its id in JSON Lines.",
        )
    return row


def _status(session: Session, row: DocumentRow) -> dict[str, Any]:
    parts = records.parts_of(session, row.collection, row.id)
    return {
        "id": row.id,
        "collection": row.collection,
        "status": "indexing" if any(part.status == "indexing" for part in parts) else row.status,
        "warnings": [*row.warnings, *(part.error for part in parts if part.error)],
        "error": row.error,
    }
