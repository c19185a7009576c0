from collections.abc import Callable
from typing import Any

from hintgate.app.cli import render, terminal
from hintgate.app.cli.client import connect
from hintgate.app.config.settings import Settings
from hintgate.app.runs.schemas import Run
from hintgate.app.web.client import Client
from hintgate.graph.state import Step
from hintgate.text.validation import check_text

_POLL_SECONDS = 0.25


async def ask(settings: Settings, request: dict[str, Any], as_json: bool) -> bool:
    check_text(request["question"])  # before waiting for anything to start
    async with connect(settings) as client:
        run = await follow(client, request, None if as_json else render.step)
    if as_json:
        terminal.print_json(run)
    elif run.status != "failed":
        render.outcome(run)
    if run.status == "failed":
        terminal.print_error(run.reason or "")
    return run.status != "failed"


async def follow(
    client: Client, request: dict[str, Any], show: Callable[[Step], None] | None
) -> Run:
    """Ask, and show each step as it is taken, until the run ends or waits for a reviewer."""
    run, shown = Run.model_validate(await client.call("POST", "/ask", {**request, "wait": 0})), 0
    while True:
        if show:
            for step in run.steps[shown:]:
                show(step)
        shown = len(run.steps)
        if run.status != "running":
            return run
        run = Run.model_validate(await client.call("GET", f"/ask/{run.id}", wait=_POLL_SECONDS))
