import asyncio
from collections.abc import Awaitable, Callable

from hintgate.app.database import Database
from hintgate.app.documents.records import require_collection
from hintgate.app.gate.service import Gatekeeper
from hintgate.app.principal import Principal, Role
from hintgate.app.search.schemas import FoundPassage, Question, Search, SearchResult
from hintgate.app.settings import Settings
from hintgate.corpus.questions import check_text
from hintgate.corpus.search import Corpus
from hintgate.graph.build import build_graph
from hintgate.graph.retrieval import ranked_chunks
from hintgate.graph.scoring import Agent
from hintgate.graph.state import State
from hintgate.graph.thread import run_once


class Searches:
    def __init__(
        self,
        database: Database,
        agent: Agent,
        gatekeeper: Gatekeeper,
        settings: Settings,
        warm_up: Callable[[], Awaitable[None]],
    ) -> None:
        self._database = database
        self._corpus = agent.corpus
        self._graph = build_graph(agent)
        self._gatekeeper = gatekeeper
        self._settings = settings
        self._warm_up = warm_up

    async def search(self, caller: Principal, request: Search) -> SearchResult:
        caller.require(Role.ASKER)
        question = await checked_question(self._database, request)
        await self._warm_up()
        start = await self._gatekeeper.first_state(
            question,
            request.collection,
            request.strategy or self._settings.strategy,
            self._settings.budget,
        )
        start = start.model_copy(update={"evidence_only": True, "passages": request.k})
        state = (await run_once(self._graph, start)).state
        return SearchResult(
            passages=await best_passages(self._corpus, state, request.k),
            sufficiency=state.path.sufficiency,
            steps=state.steps,
            usage=state.usage,
        )


async def checked_question(database: Database, request: Question) -> str:
    question = check_text(request.question)
    await database.read(lambda session: require_collection(session, request.collection))
    return question


async def best_passages(corpus: Corpus, state: State, count: int) -> list[FoundPassage]:
    ranked = await asyncio.to_thread(ranked_chunks, corpus, state, count)
    return [
        FoundPassage(
            document_id=chunk.document_id,
            title=chunk.title,
            location=chunk.location,
            text=chunk.text,
            score=score,
        )
        for chunk, score in ranked
    ]
