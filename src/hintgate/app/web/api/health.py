from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from hintgate.app.auth.principal import LOCAL, Role
from hintgate.app.events.telemetry.reporter import Reporter
from hintgate.app.reviews.queue import Queue
from hintgate.app.runs.readiness import Readiness
from hintgate.app.web.dependencies import Inject, Reviewer
from hintgate.app.web.problems import problems

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process is serving."""
    return {"status": "ok"}


@router.get("/readyz", responses=problems(503))
async def ready(readiness: Inject[Readiness]) -> dict[str, str]:
    """The models are loaded, the database takes writes, and the index and the scorer answer."""
    return {"status": "ready", "checkpoint": await readiness.checkpoint()}


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, **problems(401, 403)},
)
async def metrics(queue: Inject[Queue], reporter: Inject[Reporter], caller: Reviewer) -> Response:
    """For Prometheus. Counters start at zero with the process."""
    caller.require_everywhere(Role.REVIEWER)
    gauges = await queue.gauges(LOCAL)
    return Response(reporter.prometheus_text(gauges), media_type=CONTENT_TYPE_PLAIN_0_0_4)
