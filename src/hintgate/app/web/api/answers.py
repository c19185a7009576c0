from fastapi import APIRouter

from hintgate.app.db.paging import Limit, Page
from hintgate.app.reviews.answers.service import Answers, SavedAnswer
from hintgate.app.web.dependencies import Inject, Reviewer
from hintgate.app.web.problems import problems

router = APIRouter(prefix="/answers", tags=["reviews"])


@router.get("")
async def list_answers(
    answers: Inject[Answers], caller: Reviewer, cursor: str | None = None, limit: Limit = 50
) -> Page[SavedAnswer]:
    """The reviewed answers that are being reused, newest first."""
    return await answers.page(caller, cursor, limit)


@router.delete("/{id}", status_code=204, responses=problems(404))
async def retire_answer(id: str, answers: Inject[Answers], caller: Reviewer) -> None:
    """Stop reusing it."""
    await answers.retire(caller, id)
