import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from hintgate.app.bootstrap.training import open_trainee, open_training_parts
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.runs.spending import DailyLedger
from hintgate.errors import InvalidInput, Unavailable
from hintgate.graph.state import Gates, State
from hintgate.text.digest import digest
from hintgate.training.data.datasets import Dataset, find_training_sets
from hintgate.training.data.workspace import Workspace
from hintgate.training.progress import Progress
from hintgate.training.tuning.material import TrainingSource
from hintgate.training.tuning.recipe import Recipe
from hintgate.training.tuning.steps.environment import Environment
from hintgate.training.tuning.steps.rewards import reward_named
from hintgate.training.tuning.steps.row_files import read_rows
from hintgate.training.tuning.tuned_folder import CARD, SERVING

if TYPE_CHECKING:
    from hintgate.training.tuning.tune import Tuning

_MODELS = ("writer", "rubric", "judge")
_EXTRA = ("torch", "transformers", "trl", "peft", "accelerate", "datasets", "matplotlib")


@dataclass(frozen=True)
class Options:
    recipe: Recipe
    sets: Sequence[Path]
    data: Path | None
    per_set: int
    out: Path


async def tune(settings: Settings, options: Options, as_json: bool) -> None:
    _prepare_libraries()
    recipe, out = options.recipe, options.out.absolute()
    rows = read_rows(options.data, recipe.method, recipe.value_heads) if options.data else []
    sets = [] if rows else find_training_sets(options.sets, encodings=settings.encodings).questions
    sets = [_sampled(dataset, options.per_set, recipe.seed) for dataset in sets]
    if not (rows or any(dataset.examples for dataset in sets)):
        raise InvalidInput("No question of these sets has an answer.", "Give some that have.")
    material = digest(repr(rows), *(dataset.fingerprint for dataset in sets))
    processes = int(os.environ.get("WORLD_SIZE", 1))
    recipe = recipe.model_copy(update={"material": material, "processes": processes})
    recipe.check(out)
    from hintgate.training.tuning.tune import Tuning

    async with AsyncExitStack() as stack:
        report = stack.enter_context(terminal.progress())
        tuning = Tuning(recipe, out, report, settings.threads)
        lessons = _lessons(settings, sets, recipe, report)
        await tuning.run(rows or await stack.enter_async_context(lessons))
    if tuning.leads:
        _show(tuning, as_json)


def _prepare_libraries() -> None:
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise Unavailable(
            f"Tuning needs {missing[0]}, which is not installed.",
            "Install the tune extra: `uv sync --extra tune` in a clone.",
        )
    quiet = {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
        "TRANSFORMERS_VERBOSITY": "error",
    }
    os.environ.update(quiet | dict(os.environ))


def _sampled(dataset: Dataset, count: int, seed: int) -> Dataset:
    answerable = [example for example in dataset.examples if example.answerable]
    return replace(dataset, examples=Random(seed).sample(answerable, min(count, len(answerable))))


@asynccontextmanager
async def _lessons(
    settings: Settings, sets: Sequence[Dataset], recipe: Recipe, report: Progress
) -> AsyncIterator[TrainingSource]:
    home = Home(settings.home).workspace()
    if rank := int(os.environ.get("RANK", 0)):  # an embedded index serves one process
        home = Home(home.path / f"process-{rank}")
    start = Path(recipe.model)
    sampled = start if not recipe.online and (start / SERVING / CARD).exists() else None
    async with AsyncExitStack() as stack:
        stack.enter_context(home.hold())
        note = terminal.note
        parts = stack.enter_context(open_training_parts(settings, home.index, home.memo, note))
        agent = await stack.enter_async_context(open_trainee(settings, parts, sampled, note))
        if recipe.reward == "judge":
            database = stack.enter_context(closing(Database(settings.database)))
            agent = replace(agent, ledger=DailyLedger(database, settings.daily_cost_usd))
        reward = reward_named(recipe.reward, agent, parts.models)
        info = await agent.scorer.describe()
        gates = Gates(**dict(info), sufficiency=settings.sufficiency_threshold)
        questions = []
        for dataset in sets:
            workspace = Workspace(parts.corpus, home.index)
            name = workspace.collection(dataset.name, dataset.documents, report)
            template = State(question="", collection=name, gates=gates, budget=settings.budget)
            questions += [(example, template) for example in dataset.examples]
        Random(recipe.seed).shuffle(questions)
        yield TrainingSource(Environment(agent), reward, questions)


def _show(tuning: "Tuning", as_json: bool) -> None:
    from hintgate.training.tuning.history import PLOT

    folders = {role: tuning.folder / role for role in _MODELS if (tuning.folder / role).exists()}
    figures, plot = tuning.history.summary(), tuning.folder / PLOT
    if tuning.conversion_error:
        terminal.warn(f"Hintgate cannot run this model itself. {tuning.conversion_error}.")
    if as_json:
        return terminal.print_json({**folders, "plot": plot, "figures": figures})
    for name, figure in figures.items():
        terminal.out.print(f"{name:<24}from {figure['first']:.3f} to {figure['last']:.3f}")
    terminal.print_line(f"Plot: {plot}")
    for role, folder in folders.items():
        served = (folder / SERVING / CARD).exists()
        label = f"To serve it, set HINTGATE_{role.upper()}_MODEL=" if served else "Model: "
        terminal.print_line(f"{label}{folder}")
    return None
