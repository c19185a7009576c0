from typing import Any

from fastapi import APIRouter, Response

from hintgate.app.http.dependencies import Caller, TheService
from hintgate.app.http.problems import problems
from hintgate.app.runs.schemas import Ask, Run

router = APIRouter(tags=["asking"])

UNFINISHED: dict[int | str, dict[str, Any]] = {
    202: {"model": Run, "description": "Still running, or waiting for a reviewer"}
}


def respond(run: Run, response: Response) -> Run:
    if run.status in ("running", "pending_review"):
        response.status_code = 202
        response.headers["Location"] = f"/ask/{run.id}"
    return run


@router.post("/ask", responses=UNFINISHED | problems(404))
async def ask(request: Ask, response: Response, service: TheService, caller: Caller) -> Run:
    """Ask a question. The run goes on whether or not the caller waits for it."""
    return respond(await service.runs.ask(caller, request), response)


@router.get("/ask/{id}", responses=problems(404))
async def get_run(id: str, service: TheService, caller: Caller) -> Run:
    """A run as it stands, whatever its status."""
    return await service.runs.get(caller, id)
