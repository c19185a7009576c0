from typing import Annotated

from fastapi import APIRouter, Query, Response

from hintgate.app.http.dependencies import Caller, TheService
from hintgate.app.http.problems import problems
from hintgate.app.reviews.schemas import Decide, Review, ReviewPage
from hintgate.app.runs.routes import UNFINISHED, respond
from hintgate.app.runs.schemas import Run

router = APIRouter(prefix="/reviews", tags=["reviews"])


@router.get("")
async def list_reviews(
    service: TheService,
    caller: Caller,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> ReviewPage:
    """The pending reviews, oldest first."""
    return await service.reviews.pending(caller, cursor, limit)


@router.get("/{id}", responses=problems(404))
async def get_review(id: str, service: TheService, caller: Caller) -> Review:
    """One review, decided or not."""
    return await service.reviews.get(caller, id)


@router.post("/{id}/decision", responses=UNFINISHED | problems(404, 409))
async def decide(
    id: str, request: Decide, response: Response, service: TheService, caller: Caller
) -> Run:
    """Decide a review and get its run. Of simultaneous decisions one wins; the rest get 409."""
    return respond(await service.reviews.decide(caller, id, request), response)
