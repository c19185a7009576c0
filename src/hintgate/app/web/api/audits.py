from fastapi import APIRouter

from hintgate.app.calibration.audits import schemas
from hintgate.app.calibration.audits.service import Audits
from hintgate.app.db.paging import Limit, Page
from hintgate.app.web.dependencies import Asker, Inject, Reviewer
from hintgate.app.web.problems import problems

router = APIRouter(tags=["audits"])


@router.get("/audits")
async def list_audits(
    audits: Inject[Audits], caller: Reviewer, cursor: str | None = None, limit: Limit = 50
) -> Page[schemas.Audit]:
    """The pending audits, oldest first."""
    return await audits.pending(caller, cursor, limit)


@router.post("/audits", status_code=202, responses=problems(404))
async def audit_questions(
    request: schemas.QuestionList, audits: Inject[Audits], caller: Reviewer
) -> schemas.Accepted:
    """Ask these in the background, only so that their drafts can be audited."""
    return await audits.ask_list(caller, request)


@router.get("/audits/{id}", responses=problems(404))
async def get_audit(id: str, audits: Inject[Audits], caller: Reviewer) -> schemas.Audit:
    return await audits.get(caller, id)


@router.post("/audits/{id}/verdict", responses=problems(404, 409))
async def judge_audit(
    id: str, request: schemas.AuditVerdict, audits: Inject[Audits], caller: Reviewer
) -> schemas.Audit:
    """Say whether the draft is right. This releases nothing."""
    return await audits.judge(caller, id, request.right)


@router.post("/ask/{id}/feedback", status_code=204, responses=problems(404, 409))
async def send_feedback(
    id: str, request: schemas.Feedback, audits: Inject[Audits], caller: Asker
) -> None:
    """Say whether a run that has ended helped."""
    await audits.feedback(caller, id, request)
