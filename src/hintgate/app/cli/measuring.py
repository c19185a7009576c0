"""What `eval` and `calibrate` share: labelled questions through the served graph."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel, ValidationError

from hintgate.app.calibration.evaluation.schemas import Conditions, Setup, Trial
from hintgate.app.cli import terminal
from hintgate.app.cli.client import collection_path, connect
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.web.client import Client
from hintgate.errors import InvalidInput
from hintgate.text.digest import digest
from hintgate.training.data.examples import Example
from hintgate.training.data.generation.questions import QuestionBatch, Written
from hintgate.training.evaluation.results import Result, ResultFile, key_of
from hintgate.training.progress import map_concurrently


class Subject(Protocol):
    """What is evaluated: a collection or a corpus, under one set-up."""

    @property
    def setup(self) -> Setup: ...

    async def result(self, example: Example) -> Result: ...

    async def generate(self, batch: QuestionBatch) -> Written: ...


@dataclass(frozen=True)
class ServedCollection:
    client: Client
    path: str
    conditions: Conditions
    setup: Setup

    async def result(self, example: Example) -> Result:
        trial = Trial(conditions=self.conditions, setup=self.setup.id, example=example)
        return Result.model_validate(await self.post("results", trial))

    async def generate(self, batch: QuestionBatch) -> Written:
        return Written.model_validate(await self.post("questions", batch))

    async def post(self, route: str, body: BaseModel) -> Any:
        return await self.client.call("POST", f"{self.path}/{route}", body.model_dump(mode="json"))


def conditions_of(
    strategy: str | None, marker: str | None, evidence_only: bool = False
) -> Conditions:
    fields = {"strategy": strategy and str(strategy), "evidence_only": evidence_only}
    try:
        return Conditions.model_validate({**fields, "marker": marker})
    except ValidationError:
        raise InvalidInput(
            "--marker is not the name of a model.", "Give it as you would HINTGATE_ANSWER_MODEL."
        ) from None


@asynccontextmanager
async def open_collection(
    settings: Settings, name: str, conditions: Conditions
) -> AsyncIterator[ServedCollection]:
    path = f"{collection_path(name)}/evaluation"
    async with connect(settings) as client:
        setup = await client.call("POST", f"{path}/setup", conditions.model_dump())
        yield ServedCollection(client, path, conditions, Setup.model_validate(setup))


def results_path(settings: Settings, questions: Path, setup: Setup) -> Path:
    (home := Home(settings.home)).create()
    return home.evals / f"{digest(str(questions.resolve()))[:8]}-{setup.id}.jsonl"


async def measure(
    subject: Subject, examples: Sequence[Example], rows: Path, fresh: bool, jobs: int
) -> list[Result]:
    """Each example's result, in order. Those that the file of rows has are not asked again."""
    file = ResultFile(rows, subject.setup.id, fresh)
    if file.results:
        terminal.note(f"Resuming: {rows} has {len(file.results)} results already.")

    async def resumed(example: Example) -> Result:
        if key_of(example) not in file.results:
            file.add(await subject.result(example))
        return file.results[key_of(example)]

    with terminal.progress() as report:
        results = await map_concurrently(resumed, examples, jobs, "Evaluating", report)
    if unmarked := [result for result in results if result.mark_failed]:
        terminal.warn(
            f"{len(unmarked)} drafts could not be marked, and count as wrong. "
            f"{unmarked[0].mark_reason} The same command tries them again."
        )
    return results
