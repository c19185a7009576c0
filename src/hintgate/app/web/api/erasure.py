from fastapi import APIRouter

from hintgate.app.maintenance.erasure import Erase, Erased, Erasure
from hintgate.app.web.dependencies import Admin, Inject
from hintgate.app.web.problems import problems

router = APIRouter(tags=["documents"])


@router.post("/erasures", responses=problems(503))
async def erase_document(request: Erase, erasure: Inject[Erasure], caller: Admin) -> Erased:
    """Delete a document, and take its text out of runs, drafts, reviews, streams and caches."""
    return await erasure.erase(caller, request)
