"""`hintgate ask --batch`."""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hintgate.app.cli import render, terminal
from hintgate.app.cli.batch_files import QuestionRow, RunFile, json_line, read_questions
from hintgate.app.cli.client import connect
from hintgate.app.config.settings import Settings
from hintgate.app.runs.hint_batches.schemas import MAX_QUESTIONS, HintBatch
from hintgate.app.runs.schemas import Run
from hintgate.app.web.client import ApiError, Client
from hintgate.errors import InvalidInput
from hintgate.graph.budget import Usage
from hintgate.text.digest import digest
from hintgate.training.progress import map_concurrently

_POLL_SECONDS = (1, 2, 5, 10, 30)
_WAIT = 60


@dataclass(frozen=True)
class Options:
    file: Path
    out: Path | None
    prepare_hints: bool
    jobs: int


async def batch(settings: Settings, base: dict[str, Any], options: Options, as_json: bool) -> bool:
    asked = read_questions(options.file, settings.encodings)
    requests = [base | {"question": row.question, "history": row.history or []} for row in asked]
    file = RunFile(options.out) if options.out else None
    async with connect(settings) as client:
        if options.prepare_hints:
            await _prepare_hints(client, requests)
        with terminal.progress() as report:
            rows = await map_concurrently(
                lambda index: _answer(client, asked[index], index, requests[index], file),
                range(len(asked)),
                1 if base.get("conversation_id") else options.jobs,
                "Asking",
                report,
            )
    runs = [Run.model_validate(row) for row in rows]
    if file:
        file.rewrite(rows)
    for row, run in zip(rows, runs, strict=True):
        if as_json:
            print(json_line(row), end="")
        elif not file:
            terminal.out.print(terminal.text(f"\n{run.question}", "bold"))
            render.outcome(run)
    counts = Counter(run.status.replace("_", " ") for run in runs)
    cost = render.cost(sum((run.usage for run in runs), Usage()))
    terminal.note(f"{', '.join(f'{n} {status}' for status, n in counts.most_common())}. {cost}")
    for reason in dict.fromkeys(run.reason or "" for run in runs if run.status == "failed"):
        terminal.print_error(reason)
    return "failed" not in counts


async def _answer(
    client: Client, row: QuestionRow, position: int, request: dict[str, Any], file: RunFile | None
) -> dict[str, Any]:
    """The question's run. One from the file is brought up to date, or asked again if it failed."""
    # In a conversation, the same words mean something else at another place.
    place = str(position) if request.get("conversation_id") else ""
    key = digest(row.id, place, json.dumps(request))[:16]
    label = {"question_id": row.id, "request": key}
    run = file.rows.get(key) if file else None
    if run and run["status"] in ("running", "pending_review"):
        earlier, run = run, None
        with suppress(ApiError):  # its home is gone
            run = await client.call("GET", f"/ask/{earlier['id']}")
    if run is None or run["status"] == "failed":
        try:
            run = await client.call("POST", "/ask", request | {"wait": 0})
        except ApiError as error:
            if error.status == 422:
                raise InvalidInput(f"Question {row.id}: {error.cause}", error.remedy) from None
            raise
    while True:
        if file:
            file.add(label | run)
        if run["status"] != "running":
            return label | run
        run = await client.call("GET", f"/ask/{run['id']}", wait=_WAIT)


async def _prepare_hints(client: Client, requests: Sequence[dict[str, Any]]) -> None:
    for start in range(0, len(requests), MAX_QUESTIONS):
        terminal.note("Finding out which questions need a hint.")
        body = {"questions": requests[start : start + MAX_QUESTIONS]}
        job, polls = HintBatch.model_validate(await client.call("POST", "/hint-batches", body)), 0
        if job.status == "running":
            terminal.note(
                f"Bedrock is writing {job.needed} hints, which can take hours. "
                "If you stop, the same command goes on waiting for them."
            )
        while job.status == "running":
            await asyncio.sleep(_POLL_SECONDS[min(polls, len(_POLL_SECONDS) - 1)])
            job = HintBatch.model_validate(await client.call("GET", f"/hint-batches/{job.id}"))
            polls += 1
        if job.status == "skipped":
            terminal.note(f"No batch job: {job.reason}")
        else:
            counts = f"{job.prepared} of {job.needed} hints prepared"
            terminal.note(f"{counts}, cost {render.dollars(job.cost_usd)}. {job.reason}")
