from fastapi import APIRouter
from pydantic import BaseModel, Field

from hintgate.app.runs.check import AnswerChecker
from hintgate.app.web.dependencies import Asker, Inject
from hintgate.app.web.problems import problems
from hintgate.reward.scorer import Grounding
from hintgate.text.validation import MAX_ANSWER_CHARS

router = APIRouter(tags=["checking"])


class Check(BaseModel, extra="forbid"):
    answer: str = Field(description=f"Up to {MAX_ANSWER_CHARS} characters")
    context: str = Field(description="Text or Markdown")
    question: str | None = Field(None, description="With it, a short answer must also answer it")


@router.post("/check", responses=problems(413, 503))
async def check_answer(request: Check, checker: Inject[AnswerChecker], caller: Asker) -> Grounding:
    """Check each sentence of an answer against a context. Nothing is stored."""
    return await checker.check(caller, request.answer, request.context, request.question)
