from fastapi import APIRouter

from hintgate.app.runs.schemas import Diagnosis, Explain, Search, SearchResult
from hintgate.app.runs.search import Searches
from hintgate.app.web.dependencies import Asker, Inject
from hintgate.app.web.problems import problems

router = APIRouter(tags=["asking"])


@router.post("/search", responses=problems(404, 503))
async def search(request: Search, searches: Inject[Searches], caller: Asker) -> SearchResult:
    """The search loop without an answer: the best passages first. Nothing is stored."""
    return await searches.search(caller, request)


@router.post("/search/explain", responses=problems(404, 503))
async def explain_search(request: Explain, searches: Inject[Searches], caller: Asker) -> Diagnosis:
    """Why this search does or does not return a document."""
    return await searches.explain(caller, request)
