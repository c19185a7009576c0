import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.config.settings import HOSTED_EMBEDDER
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, DocumentRow
from hintgate.app.documents import repository
from hintgate.app.documents.collection_repository import (
    ensure_collection,
    names_for,
    require_collection,
)
from hintgate.app.documents.embedder_switch import EmbedderSwitch
from hintgate.app.documents.index_updater import rebuild_index_name
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.provenance import within
from hintgate.app.documents.schemas import Collection
from hintgate.corpus.documents import check_name
from hintgate.corpus.search import Corpus
from hintgate.errors import Conflict, InvalidInput

_BEHIND = or_(
    DocumentRow.status == "indexing", DocumentRow.reread, ~DocumentRow.indexed, ~DocumentRow.rebuilt
)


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
        rows = select(CollectionRow).where(within(caller, CollectionRow.name)).order_by("name")
        return await self.database.read(
            lambda session: [self._describe(session, row) for row in session.scalars(rows)]
        )

    async def names(self, caller: Principal) -> list[str]:
        caller.require(Role.ASKER)
        return await self.database.read(lambda session: names_for(session, caller))

    async def get(self, caller: Principal, name: str, wait: float = 0) -> Collection:
        """Return the collection once its index has caught up, or after `wait` seconds."""
        caller.require(Role.ASKER, name)
        behind = select(DocumentRow.id).filter_by(collection=name).where(_BEHIND).limit(1)

        def idle(session: Session) -> bool:
            row = require_collection(session, name, caller)
            switching = self.switch.status(row) == "switching"
            return not (row.rebuilding_with or switching or session.scalar(behind))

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

        def overrules_switch(row: CollectionRow | None) -> bool:
            """Whether the choice is the very embedder that an automatic rebuild is replacing."""
            if row is None or row.embedder_chosen or row.embedder != embedder:
                return False
            return row.rebuilding_with not in (None, embedder)

        def clear() -> None:
            row = self.database.transaction(lambda db: db.get(CollectionRow, name), "read")
            if overrules_switch(row):
                self.corpus.index.drop(rebuild_index_name(name))

        def create(session: Session) -> Collection:
            default = self.corpus.embedder.name
            row = ensure_collection(session, name, embedder or default, not self.switch.enabled)
            if overrules_switch(row):
                repository.cancel_rebuild(session, row)
            if embedder not in (None, row.rebuilding_with or row.embedder):
                raise Conflict(
                    f"The collection {name!r} holds vectors of {row.embedder}, not of {embedder}.",
                    "Change its model with `hintgate reindex`, or use another collection.",
                )
            row.embedder_chosen |= embedder is not None
            return self._describe(session, row)

        return await self.indexer.change(create, clear)

    async def reindex(self, caller: Principal, name: str, choice: str | None) -> Collection:
        caller.require(Role.ADMIN, name)
        await self.database.read(lambda session: require_collection(session, name, caller))
        embedder, index = await self._loaded_embedder(choice), self.corpus.index

        def wanted(row: CollectionRow) -> str:
            return self.corpus.model(embedder or row.rebuilding_with or row.embedder).name

        def clear() -> None:
            row = self.database.transaction(partial(require_collection, collection=name), "read")
            if row.rebuilding_with != wanted(row):  # otherwise it resumes where it was
                index.drop(rebuild_index_name(name))

        def begin(session: Session) -> Collection:
            row = require_collection(session, name)
            if row.rebuilding_with != wanted(row):
                repository.begin_rebuild(session, row, wanted(row))
            row.embedder_chosen |= embedder is not None
            return self._describe(session, row)

        return await self.indexer.change(begin, clear)

    async def reread(self, caller: Principal, name: str) -> Collection:
        caller.require(Role.ADMIN, name)

        def queue(session: Session) -> Collection:
            row = require_collection(session, name, caller)
            repository.queue_rereading(session, name)
            return self._describe(session, row)

        return await self.indexer.change(queue)

    async def delete(self, caller: Principal, name: str) -> None:
        """Delete it with its documents, certificates and saved answers. Runs and reviews stay."""
        caller.require(Role.ADMIN, name)
        check_name(name)

        def drop() -> None:
            """Drop the index first: after a crash in between it is rebuilt, and not orphaned."""
            for shard in (rebuild_index_name(name), name):
                self.corpus.index.drop(shard)

        def remove(session: Session) -> None:
            row = require_collection(session, name, caller)
            repository.remove(session, DocumentRow.collection == name)
            self.on_delete(session, name)
            session.delete(row)

        await self.indexer.change(remove, drop)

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
        counts = select(
            func.count().label("documents"),
            func.coalesce(func.sum(DocumentRow.chunks), 0).label("chunks"),
            func.count().filter(_BEHIND).label("indexing"),
            func.count().filter(DocumentRow.status == "failed").label("failed"),
        ).where(DocumentRow.collection == row.name, DocumentRow.status != "deleting")
        return Collection(
            name=row.name,
            embedder=row.embedder,
            embedder_status=self.switch.status(row),
            rebuilding_with=row.rebuilding_with,
            created_at=row.created_at,
            **session.execute(counts).one()._asdict(),
        )
