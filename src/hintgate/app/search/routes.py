from fastapi import APIRouter

from hintgate.app.http.dependencies import Caller, TheService
from hintgate.app.http.problems import problems
from hintgate.app.search.schemas import Search, SearchResult

router = APIRouter(tags=["asking"])


@router.post("/search", responses=problems(404, 503))
async def search(request: Search, service: TheService, caller: Caller) -> SearchResult:
    """The search loop without an answer: the best passages first. Nothing is stored."""
    return await service.searches.search(caller, request)
