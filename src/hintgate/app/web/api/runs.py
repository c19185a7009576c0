from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response
from sse_starlette import EventSourceResponse, ServerSentEvent

from hintgate.app.runs.schemas import LONGEST_WAIT, Ask, Run
from hintgate.app.runs.service import Runs
from hintgate.app.runs.stream import Position
from hintgate.app.web.dependencies import Asker, Inject
from hintgate.app.web.problems import problems
from hintgate.errors import InvalidInput

router = APIRouter(tags=["asking"])

HEARTBEAT_SECONDS = 10.0
UNFINISHED: dict[int | str, dict[str, Any]] = {
    202: {"model": Run, "description": "Still running, or waiting for a reviewer"}
}
_EVENTS: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {}}},
    204: {"description": "Last-Event-ID was the run's last event"},
}

LastEvent = Annotated[str | None, Header(description="Resume after this event")]
IdempotencyKey = Annotated[
    str | None,
    Header(pattern=r"^[ -~]{1,255}$", description="A repeat gets the same run, not a new one"),
]
RunWait = Annotated[
    float, Query(ge=0, le=LONGEST_WAIT, description="Seconds to wait while it is `running`")
]


def respond(run: Run, response: Response) -> Run:
    if run.status in ("running", "pending_review"):
        response.status_code = 202
        response.headers["Location"] = f"/ask/{run.id}"
    return run


@router.post("/ask", response_model=Run, responses=_EVENTS | UNFINISHED | problems(404))
async def ask(
    request: Ask,
    response: Response,
    runs: Inject[Runs],
    caller: Asker,
    idempotency_key: IdempotencyKey = None,
    last_event_id: LastEvent = None,
) -> Run | Response:
    """Ask a question. The run goes on whether or not the caller waits for it."""
    if not request.stream:
        return respond(await runs.ask(caller, request, idempotency_key), response)
    if last_event_id:
        run_id = Position.parse(last_event_id).run_id
    else:
        no_wait = request.model_copy(update={"wait": 0})
        run_id = (await runs.ask(caller, no_wait, idempotency_key)).id
    return await stream_run(run_id, runs, caller, request.wait, last_event_id)


@router.get("/ask/{id}", responses=problems(404))
async def get_run(id: str, runs: Inject[Runs], caller: Asker, wait: RunWait = 0) -> Run:
    """A run as it stands, whatever its status."""
    return await runs.get(caller, id, wait)


@router.get("/ask/{id}/events", response_class=Response, responses=_EVENTS | problems(404))
async def stream_run(
    id: str,
    runs: Inject[Runs],
    caller: Asker,
    wait: Annotated[
        float, Query(ge=0, le=LONGEST_WAIT, description="Seconds to wait for a reviewer")
    ] = LONGEST_WAIT,
    last_event_id: LastEvent = None,
) -> Response:
    """A run's steps and then its outcome, as server-sent events."""
    await runs.get(caller, id)
    position = Position.parse(last_event_id) if last_event_id else Position(id)
    if position.run_id != id:
        raise InvalidInput("Last-Event-ID is of another run.", "Leave it out.")
    if position.ended:
        return Response(status_code=204)  # which stops a browser from reconnecting

    async def events() -> AsyncIterator[ServerSentEvent]:
        async for event in runs.follow(caller, position, wait):
            data = event.data.model_dump_json()
            yield ServerSentEvent(data, event=event.name, id=str(event.position))

    headers = {"Location": f"/ask/{id}"}
    return EventSourceResponse(events(), headers=headers, ping=HEARTBEAT_SECONDS, sep="\n")
