import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, func, or_, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.config.settings import HOSTED_EMBEDDER
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, DocumentRow, TextChangeRow
from hintgate.app.documents import rebuilds, repository
from hintgate.app.documents.collection_repository import (
    ensure_collection,
    names_for,
    require_collection,
)
from hintgate.app.documents.embedder_switch import HAS_CHANGED, SIZES, EmbedderSwitch
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.provenance import within
from hintgate.app.documents.schemas import Collection
from hintgate.corpus.documents import check_name
from hintgate.corpus.search import Corpus
from hintgate.errors import Conflict, InvalidInput

_BEHIND = or_(
    DocumentRow.status == "indexing", DocumentRow.reread, ~DocumentRow.indexed, ~DocumentRow.rebuilt
)
_COUNTS = {
    "documents": func.count(DocumentRow.id),
    "chunks": func.coalesce(func.sum(DocumentRow.chunks), 0),
    "indexing": func.count().filter(_BEHIND),
    "failed": func.count().filter(DocumentRow.status == "failed"),
}


@dataclass(frozen=True)
class Collections:
    database: Database
    indexer: Indexer
    corpus: Corpus
    embedders: Mapping[str, str]
    switch: EmbedderSwitch
    on_delete: Callable[[Session, str], None]

    async def all(self, caller: Principal) -> list[Collection]:
        caller.require(Role.ASKER)
        theirs = within(caller, CollectionRow.name)
        return await self.database.read(lambda session: self._described(session, theirs))

    async def names(self, caller: Principal) -> list[str]:
        caller.require(Role.ASKER)
        return await self.database.read(lambda session: names_for(session, caller))

    async def get(self, caller: Principal, name: str, wait: float = 0) -> Collection:
        """Return the collection once its index has caught up, or after `wait` seconds."""
        caller.require(Role.ASKER, name)
        behind = select(DocumentRow.id).filter_by(collection=name).where(_BEHIND).limit(1)

        def idle(session: Session) -> bool:
            row = require_collection(session, name, caller)
            if row.rebuilding_with or session.scalar(behind):
                return False
            return self._describe(session, row).embedder_status != "switching"

        if wait:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self.indexer.wait_until(idle, for_request=True)
        return await self.database.read(
            lambda session: self._describe(session, require_collection(session, name, caller))
        )

    async def create(self, caller: Principal, name: str, choice: str | None) -> Collection:
        """Create a collection. An existing one must have the chosen model, and then keeps it."""
        caller.require(Role.ADMIN, name)
        check_name(name)
        embedder = await self._loaded_embedder(choice)

        def overrules_switch(row: CollectionRow) -> bool:
            """Whether the choice is the very embedder that an automatic rebuild is replacing."""
            if row.embedder_chosen or row.embedder != embedder:
                return False
            return row.rebuilding_with not in (None, embedder)

        def create(session: Session) -> Collection:
            default = self.corpus.embedder.name
            row = ensure_collection(session, name, embedder or default, not self.switch.enabled)
            if overrules_switch(row):
                rebuilds.cancel(session, row)
            if embedder not in (None, row.rebuilding_with or row.embedder):
                raise Conflict(
                    f"The collection {name!r} holds vectors of {row.embedder}, not of {embedder}.",
                    "Change its model with `hintgate reindex`, or use another collection.",
                )
            row.embedder_chosen |= embedder is not None
            return self._describe(session, row)

        return await self.indexer.change(create, name, alone=embedder is not None)

    async def reindex(self, caller: Principal, name: str, choice: str | None) -> Collection:
        caller.require(Role.ADMIN, name)
        await self.database.read(lambda session: require_collection(session, name, caller))
        embedder = await self._loaded_embedder(choice)

        def begin(session: Session) -> Collection:
            row = require_collection(session, name)
            wanted = self.corpus.model(embedder or row.rebuilding_with or row.embedder).name
            if row.rebuilding_with != wanted:  # otherwise it resumes where it was
                rebuilds.begin(session, row, wanted)
            row.embedder_chosen |= embedder is not None
            return self._describe(session, row)

        return await self.indexer.change(begin, name, alone=True)

    async def reread(self, caller: Principal, name: str) -> Collection:
        caller.require(Role.ADMIN, name)

        def queue(session: Session) -> Collection:
            row = require_collection(session, name, caller)
            repository.queue_rereading(session, name)
            return self._describe(session, row)

        return await self.indexer.change(queue, name, alone=True)

    async def delete(self, caller: Principal, name: str) -> None:
        """Delete it with its documents, certificates and saved answers. Runs and reviews stay."""
        caller.require(Role.ADMIN, name)
        check_name(name)

        def remove(session: Session) -> None:
            row = require_collection(session, name, caller)
            repository.remove(session, DocumentRow.collection == name)
            self.on_delete(session, name)
            for flag in rebuilds.FLAGS:
                rebuilds.discard(session, name, flag)
            session.execute(delete(TextChangeRow).filter_by(collection=name))
            session.delete(row)

        await self.indexer.change(remove, name, alone=True)

    async def _loaded_embedder(self, choice: str | None) -> str | None:
        """Return the model's name once it has loaded. One that cannot would block the queue."""
        if choice is None:
            return None
        if not (choice in self.embedders or re.fullmatch(HOSTED_EMBEDDER, choice)):
            raise InvalidInput(
                f"There is no embedder called {choice[:80]!r}.",
                f"Choose from {', '.join(self.embedders)}, bedrock:MODEL and openai:MODEL.",
            )
        name = self.embedders.get(choice, choice)
        await asyncio.to_thread(lambda: self.corpus.model(name).embed(["Ready?"]))
        return name

    def _describe(self, session: Session, row: CollectionRow) -> Collection:
        return self._described(session, CollectionRow.name == row.name)[0]

    def _described(self, session: Session, which: ColumnElement[bool]) -> list[Collection]:
        stored = (DocumentRow.collection == CollectionRow.name) & (DocumentRow.status != "deleting")
        rows = select(CollectionRow, *SIZES, HAS_CHANGED, *_COUNTS.values()).where(which)
        rows = rows.outerjoin(DocumentRow, stored).group_by(CollectionRow.name).order_by("name")
        return [
            Collection(
                name=row.name,
                embedder=row.embedder,
                embedder_status=self.switch.status(row, latin, other, bool(changed)),
                rebuilding_with=row.rebuilding_with,
                created_at=row.created_at,
                **dict(zip(_COUNTS, counts, strict=True)),
            )
            for row, latin, other, changed, *counts in session.execute(rows)
        ]
