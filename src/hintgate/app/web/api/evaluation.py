from fastapi import APIRouter

from hintgate.app.calibration.certificates.schemas import Calibrated
from hintgate.app.calibration.evaluation.schemas import Conditions, Marks, Screening, Setup, Trial
from hintgate.app.calibration.evaluation.service import Evaluations
from hintgate.app.web.dependencies import Admin, Inject
from hintgate.app.web.problems import problems
from hintgate.reward.scorer import TrainedOn
from hintgate.training.data.generation.questions import QuestionBatch, Written
from hintgate.training.evaluation.results import Result

router = APIRouter(
    prefix="/collections/{name}/evaluation", tags=["evaluation"], responses=problems(404)
)


@router.post("/setup")
async def describe_setup(
    name: str, request: Conditions, evaluations: Inject[Evaluations], caller: Admin
) -> Setup:
    """What an evaluation would now measure."""
    _, setup = await evaluations.prepare(caller, name, request)
    return setup


@router.post("/results", responses=problems(409))
async def evaluate_question(
    name: str, request: Trial, evaluations: Inject[Evaluations], caller: Admin
) -> Result:
    """Ask one labelled question and mark the outcome. No run is stored and no review opened."""
    return await evaluations.result(caller, name, request)


@router.post("/trained-on")
async def screen_questions(
    name: str, request: Screening, evaluations: Inject[Evaluations], caller: Admin
) -> TrainedOn:
    """Which of these the checkpoint was trained on, and so cannot be certified on."""
    return await evaluations.trained_on(caller, name, request)


@router.post("/certificate", responses=problems(409))
async def calibrate_from_marks(
    name: str, request: Marks, evaluations: Inject[Evaluations], caller: Admin
) -> Calibrated:
    """Certify a release threshold on an evaluation's results."""
    return await evaluations.certify(caller, name, request)


@router.post("/questions", responses=problems(409))
async def generate_questions(
    name: str, request: QuestionBatch, evaluations: Inject[Evaluations], caller: Admin
) -> Written:
    """Have the hosted answer model write a few labelled questions. They are not stored."""
    return await evaluations.generate(caller, name, request)
