import asyncio
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database
from hintgate.app.documents import repository as documents
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.originals import Originals
from hintgate.app.events.journal import record_entry
from hintgate.app.maintenance import scrubbing
from hintgate.app.runs.graph_state import GraphState
from hintgate.app.runs.worker import Worker
from hintgate.app.sources.cache import drop_cache
from hintgate.corpus.documents import check_id, check_name
from hintgate.graph.policies.chat.hinting import HintCache


class Erase(BaseModel, extra="forbid"):
    document_id: str = Field(description="It may have been deleted or replaced already")
    collection: str = "default"


class Erased(BaseModel):
    known: bool = Field(description="False if no document or run has anything under this id")
    runs: int = Field(description="How many had drawn on it")


class Erasure:
    def __init__(
        self,
        database: Database,
        indexer: Indexer,
        originals: Originals,
        graph_state: GraphState,
        worker: Worker,
        hints: HintCache | None,
        source_cache: Path,
    ) -> None:
        self._database = database
        self._indexer = indexer
        self._originals = originals
        self._graph_state = graph_state
        self._worker = worker
        self._hints = hints
        self._source_cache = source_cache

    async def erase(self, caller: Principal, request: Erase) -> Erased:
        """Remove a document and its text everywhere. After a failure, calling again finishes."""
        collection, document_id = request.collection, check_id(request.document_id)
        caller.require(Role.ADMIN, collection)
        check_name(collection)

        stored = await self._indexer.change(
            lambda session: documents.mark_deleted(session, collection, document_id), collection
        )

        def scrub(session: Session) -> tuple[dict[str, int], dict[str, int]]:
            restarted = scrubbing.restart_running(session, collection)
            record_entry(session, caller.name, "erase", document_id, collection=collection)
            return restarted, scrubbing.erase(session, collection, document_id)

        restarted, erased = await self._database.write(scrub, collection, alone=True)
        await self._worker.schedule(erased | restarted)
        await self._graph_state.discard_all(erased | restarted)
        await asyncio.to_thread(self._originals.sweep)
        await asyncio.to_thread(drop_cache, self._source_cache, collection)
        await self._indexer.purge_deleted(collection)
        await self._graph_state.purge_deleted()
        await asyncio.to_thread(self._database.purge_deleted)
        if self._hints:  # all of them, since a key does not say what its hint came from
            await self._hints.clear()
        return Erased(known=stored or bool(erased), runs=len(erased))
