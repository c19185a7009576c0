import asyncio
from collections.abc import Awaitable, Callable

from hintgate.app.database import Database
from hintgate.app.documents.records import require_collection
from hintgate.app.principal import Principal, Role
from hintgate.app.search.schemas import FoundPassage, Question, Search, SearchResult
from hintgate.app.settings import Settings
from hintgate.corpus.questions import check_text
from hintgate.corpus.search import Corpus
from hintgate.graph.build import build_graph
from hintgate.graph.nodes import Agent
from hintgate.graph.retrieval import ranked_chunks
from hintgate.graph.state import State
from hintgate.graph.thread import run_once


class Searches:
    def __init__(
        self,
        database: Database,
        agent: Agent,
        settings: Settings,
        warm_up: Callable[[], Awaitable[None]],
    ) -> None:
        self._database = database
        self._corpus = agent.corpus
        self._graph = build_graph(agent)
        self._settings = settings
        self._warm_up = warm_up

    async def search(self, caller: Principal, request: Search) -> SearchResult:
        caller.require(Role.ASKER)
        start = await first_state(self._database, self._settings, request)
        await self._warm_up()
        start = start.model_copy(update={"evidence_only": True, "passages": request.k})
        state = (await run_once(self._graph, start)).state
        return SearchResult(
            passages=await best_passages(self._corpus, state, request.k),
            sufficiency=state.sufficiency,
            steps=state.steps,
            usage=state.usage,
        )


async def first_state(database: Database, settings: Settings, request: Question) -> State:
    question = check_text(request.question)
    await database.read(lambda session: require_collection(session, request.collection))
    return State(
        question=question,
        collection=request.collection,
        strategy=request.strategy or settings.strategy,
        budget=settings.budget,
    )


async def best_passages(corpus: Corpus, state: State, count: int) -> list[FoundPassage]:
    ranked = await asyncio.to_thread(ranked_chunks, corpus, state)
    return [
        FoundPassage(
            document_id=chunk.document_id,
            title=chunk.title,
            location=chunk.location,
            text=chunk.text,
            score=score,
        )
        for chunk, score in ranked[:count]
    ]
