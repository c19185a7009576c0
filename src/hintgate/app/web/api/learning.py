from fastapi import APIRouter

from hintgate.app.calibration.certificates.schemas import Calibrate, Calibrated
from hintgate.app.calibration.learning.schemas import CheckpointList, Learned
from hintgate.app.calibration.learning.service import Learning
from hintgate.app.web.dependencies import Admin, Inject, Reviewer
from hintgate.app.web.problems import problems

router = APIRouter(tags=["quality"])


@router.get("/checkpoints")
async def list_checkpoints(learning: Inject[Learning], caller: Reviewer) -> CheckpointList:
    return await learning.checkpoints(caller)


@router.post("/checkpoints", responses=problems(409))
async def train_from_reviews(learning: Inject[Learning], caller: Admin) -> Learned:
    """Learn from decisions and marks, and promote the result if it is better."""
    return await learning.train(caller)


@router.post("/checkpoints/rollback", responses=problems(409))
async def roll_back(learning: Inject[Learning], caller: Admin) -> CheckpointList:
    """Go back to the checkpoint before."""
    return await learning.roll_back(caller)


@router.post("/collections/{name}/calibration", responses=problems(404))
async def calibrate_from_audits(
    name: str, request: Calibrate, learning: Inject[Learning], caller: Admin
) -> Calibrated:
    """Certify a release threshold on the audits that no certificate has used."""
    return await learning.calibrate(caller, name, request)
