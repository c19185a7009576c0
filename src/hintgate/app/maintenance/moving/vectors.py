"""Fills another index with the vectors that one has, so that nothing is embedded again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, Select, delete, func, select
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, DocumentRow, FactRow
from hintgate.app.documents.index_use import INDEX_FACT
from hintgate.app.documents.repository import mark_unindexed
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.index import Entry, Index
from hintgate.corpus.search import chunk_keywords
from hintgate.errors import DamagedIndex
from hintgate.training.progress import Progress

_UNFINISHED = "next index"
_BATCH_DOCUMENTS = 200
_BATCH_CHUNKS = 2000
_SEARCHED = (DocumentRow.chunks > 0, DocumentRow.status != "deleting")


@dataclass
class Filled:
    chunks: int = 0
    documents_to_embed: int = 0
    """Those that the old index did not have whole. The next start embeds them."""


def switch_index(database: Database, old: Index | None, new: Index, report: Progress) -> Filled:
    """Make `new` the database's index. Until the last step it is still the old, attached one."""
    collections = [name for (name,) in _read(database, select(CollectionRow.name))]
    for (abandoned,) in _read(database, select(FactRow.value).filter_by(name=_UNFINISHED)):
        new.attach(abandoned)
        for collection in collections:
            new.drop(collection)
    identity = new.attach(None)
    database.transaction(lambda session: session.merge(FactRow(name=_UNFINISHED, value=identity)))
    [(total,)] = _read(database, select(func.count()).where(*_SEARCHED))
    filled, done = Filled(), 0
    for collection in collections:
        for documents in _batches(database, collection):
            entries = _entries(old, collection, documents) if old else []
            new.replace(collection, {entry.chunk.document_id for entry in entries}, entries)
            stored = new.fetch(collection, [entry.chunk.id for entry in entries])
            lacking = {row.id for row in documents} - {one.document_id for one in stored.values()}
            _queue(database, collection, lacking)
            filled.chunks += len(stored)
            filled.documents_to_embed += len(lacking)
            report("the index", done := done + len(documents), total)
        new.optimize(collection)

    def switch(session: Session) -> None:
        session.merge(FactRow(name=INDEX_FACT, value=identity))
        session.execute(delete(FactRow).filter_by(name=_UNFINISHED))

    database.transaction(switch)
    return filled


def _batches(database: Database, collection: str) -> Iterator[list[Row[Any]]]:
    columns = (DocumentRow.id, DocumentRow.version, DocumentRow.chunks, DocumentRow.attributes)
    query = select(*columns).filter_by(collection=collection)
    query, last = query.where(*_SEARCHED).order_by(DocumentRow.id).limit(_BATCH_DOCUMENTS), ""
    while rows := _read(database, query.where(DocumentRow.id > last)):
        batch, size = [], 0
        for row in rows:
            if size < _BATCH_CHUNKS:
                batch.append(row)
                size += row.chunks
        last = batch[-1].id
        yield batch


def _entries(old: Index, collection: str, documents: list[Row[Any]]) -> list[Entry]:
    """Who may read a chunk is taken from its row, so a chunk of an earlier text is left out."""
    versions = {row.id: row.version for row in documents}
    attributes = {row.id: Attributes(**row.attributes) for row in documents}
    with suppress(DamagedIndex):
        if embedder := old.embedder(collection):
            return [
                Entry(chunk, vector, chunk_keywords(chunk), attributes[chunk.document_id], embedder)
                for chunk, vector in old.vectors(collection, versions)
                if chunk.version == versions[chunk.document_id]
            ]
    return []


def _queue(database: Database, collection: str, ids: set[str]) -> None:
    if ids:
        named = DocumentRow.id.in_(ids)
        database.transaction(
            lambda session: mark_unindexed(session, collection, "indexed", named),
            "write",
            collection,
        )


def _read(database: Database, query: Select[*tuple[Any, ...]]) -> Sequence[Row[Any]]:
    return database.transaction(lambda session: session.execute(query).all(), "read")
