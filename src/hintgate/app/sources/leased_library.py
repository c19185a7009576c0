"""The collection as a worker's sync sees it. Without the lease, it can change nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.auth.service import Access
from hintgate.app.db.tables import DocumentRow, SourceRow
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.schemas import Batch, PutOptions, Selection, UploadOptions
from hintgate.app.documents.service import Documents
from hintgate.app.sources.library import Item, LibraryFailure
from hintgate.errors import NotFound

T = TypeVar("T")

_MOMENT_SECONDS = 1


@dataclass(frozen=True)
class _FencedIndexer:
    """An indexer that checks the lease in the very transaction of each change."""

    indexer: Indexer
    holds_lease: Callable[[Session], bool]

    async def change(self, work: Callable[[Session], T], collection: str) -> T:
        def fenced(session: Session) -> T:
            if not self.holds_lease(session):
                raise LibraryFailure("This sync has been taken over.", "See the next one.")
            return work(session)

        return await _to_its_end(self.indexer.change(fenced, collection))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.indexer, name)


class LeasedLibrary:
    def __init__(
        self,
        source: SourceRow,
        documents: Documents,
        access: Access,
        holds_lease: Callable[[Session], bool],
        indexes: bool,
    ) -> None:
        """It `indexes` for itself in a process where no loop does."""
        self.collection = source.collection
        only = frozenset([source.collection])
        self._caller = Principal(f"source:{source.id}", Role.ADMIN, collections=only)
        fenced = cast(Indexer, _FencedIndexer(documents.indexer, holds_lease))
        self._documents = replace(documents, indexer=fenced)
        self._access = access
        self._indexes = indexes

    async def has_access_control(self) -> bool:
        return await self._access.is_controlled()

    async def documents(self, source: str | None = None) -> Sequence[Item]:
        items: list[Item] = []
        cursor: str | None = ""
        while cursor is not None:
            wanted = Selection(collection=self.collection, source=source, cursor=cursor, limit=500)
            page = await self._documents.page(self._caller, wanted)
            items += map(dict, page.items)
            cursor = page.next_cursor
        return items

    async def put(self, name: str, content: bytes, options: PutOptions) -> str:
        options = options.model_copy(update={"collection": self.collection})
        return (await self._documents.put(self._caller, name, content, options)).change

    async def put_rows(self, batch: Batch, options: UploadOptions) -> Sequence[Item]:
        options = options.model_copy(update={"collection": self.collection})
        return [dict(row) for row in await self._documents.ingest(self._caller, batch, options)]

    async def delete(self, name: str) -> None:
        with suppress(NotFound):
            await self._documents.delete(self._caller, self.collection, name)

    async def left_to_index(self, source: str) -> int | None:
        indexer = self._documents.indexer
        waiting = (
            DocumentRow.collection == self.collection,
            DocumentRow.source == source,
            DocumentRow.status == "indexing",
        )
        if self._indexes:
            await _to_its_end(indexer.catch_up())
        with suppress(TimeoutError):
            async with asyncio.timeout(_MOMENT_SECONDS):
                await indexer.wait_for_none(*waiting)
        left = select(func.count()).where(*waiting)
        return await self._documents.database.read(lambda session: session.scalar(left)) or None


async def _to_its_end(work: Awaitable[T]) -> T:
    """Finish it even if cancelled: on Lambda, a thread left behind is frozen with its leases."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
