from fastapi import APIRouter

from hintgate.app.db.paging import Limit, Page
from hintgate.app.reviews.journal import Entry, Journal
from hintgate.app.web.dependencies import Inject, Reviewer

router = APIRouter(tags=["reviews"])


@router.get("/journal")
async def read_journal(
    journal: Inject[Journal],
    caller: Reviewer,
    run_id: str | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Page[Entry]:
    """Who decided what, newest first."""
    return await journal.page(caller, run_id, cursor, limit)
