import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.database import Database
from hintgate.app.documents.collection_repository import require_collection
from hintgate.app.documents.service import Documents
from hintgate.app.events.telemetry.events import emit
from hintgate.app.events.telemetry.reporter import Reporter
from hintgate.app.runs.conversations import history_of
from hintgate.app.runs.diagnosis import diagnose
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.runs.metrics import searched
from hintgate.app.runs.schemas import (
    Diagnosis,
    Explain,
    FoundPassage,
    Question,
    Search,
    SearchResult,
)
from hintgate.errors import NotFound
from hintgate.graph.agent import Agent
from hintgate.graph.build import Graph, build_graph
from hintgate.graph.policy import Turn
from hintgate.graph.retrieval import ranked_chunks
from hintgate.graph.state import State
from hintgate.graph.thread import run_once

_ATTEMPTS = 5


@dataclass(frozen=True)
class Searches:
    database: Database
    documents: Documents
    agent: Agent
    gatekeeper: Gatekeeper
    reporter: Reporter
    warm_up: Callable[[], Awaitable[None]]

    @cached_property
    def _graph(self) -> Graph:
        return build_graph(self.agent)

    async def search(self, caller: Principal, request: Search) -> SearchResult:
        for _ in range(_ATTEMPTS):
            state = await self._run(caller, request)
            ranked = await asyncio.to_thread(ranked_chunks, self.agent.corpus, state, request.k)
            # A document replaced during the search is missing from it in both versions.
            if not state.stale and len(ranked) == min(request.k, len(state.likeliest)):
                break
        return SearchResult(
            passages=[FoundPassage.of(chunk, score) for chunk, score in ranked],
            sufficiency=state.path.sufficiency,
            steps=state.steps,
            usage=state.usage,
        )

    async def explain(self, caller: Principal, request: Explain) -> Diagnosis:
        state = await self._run(caller, request)
        try:
            document = await self.documents.get(caller, request.collection, request.document_id)
        except NotFound as error:
            return Diagnosis(stage="missing", reason=str(error))
        return await asyncio.to_thread(diagnose, self.agent.corpus, state, document)

    async def first_state(self, caller: Principal, request: Question) -> State:
        question, scope = request.checked(caller), request.scope(caller)

        def read(session: Session) -> list[Turn]:
            require_collection(session, request.collection, caller)
            return history_of(session, caller, request)[0]

        turns = await self.database.read(read)
        await self.warm_up()
        return await self.gatekeeper.first_state(
            question, request.collection, request.strategy, scope=scope, history=turns
        )

    async def _run(self, caller: Principal, request: Search) -> State:
        start = await self.first_state(caller, request)
        start = start.model_copy(update={"evidence_only": True, "passages": request.k})
        with self.reporter.trace(request.collection):
            state = (await run_once(self._graph, start)).state
        if state.usage.model_calls or state.usage.hint_cache_hits:
            event = searched(state.collection, state.steps)
            await self.database.write(lambda session: emit(session, event))
        return state
