from fastapi import APIRouter

from hintgate.app.http.dependencies import Caller, TheService
from hintgate.app.http.problems import problems
from hintgate.app.search.schemas import Diagnosis, Explain, Search, SearchResult

router = APIRouter(tags=["asking"])


@router.post("/search", responses=problems(404, 503))
async def search(request: Search, service: TheService, caller: Caller) -> SearchResult:
    """The search loop without an answer: the best passages first. Nothing is stored."""
    return await service.searches.search(caller, request)


@router.post("/search/explain", responses=problems(404, 503))
async def explain_search(request: Explain, service: TheService, caller: Caller) -> Diagnosis:
    """Why this search does or does not return a document."""
    return await service.searches.explain(caller, request)
