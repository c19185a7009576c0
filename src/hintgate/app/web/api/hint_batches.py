from fastapi import APIRouter

from hintgate.app.runs.hint_batches.schemas import HintBatch, Prepare
from hintgate.app.runs.hint_batches.service import HintBatches
from hintgate.app.web.dependencies import Admin, Inject
from hintgate.app.web.problems import problems

router = APIRouter(prefix="/hint-batches", tags=["asking"])


@router.post("", responses=problems(404, 409, 503))
async def prepare_hints(
    request: Prepare, hint_batches: Inject[HintBatches], caller: Admin
) -> HintBatch:
    """Start a Bedrock batch job for these questions' first hints, or find the one under way."""
    return await hint_batches.prepare(caller, request.questions)


@router.get("/{id}", responses=problems(404, 409, 503))
async def get_hint_batch(id: str, hint_batches: Inject[HintBatches], caller: Admin) -> HintBatch:
    """The first call after the job has ended puts its hints into the cache."""
    return await hint_batches.collect(caller, id)
