"""`hintgate export sft`, `dpo`, `grpo` and `judge`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hintgate.app.calibration.learning.logged_runs import logged_runs
from hintgate.app.cli import terminal
from hintgate.app.cli.in_process import open_local_collection
from hintgate.app.config.settings import Settings
from hintgate.errors import Conflict
from hintgate.prompts import ChatPrompts
from hintgate.training.data.examples import read_examples
from hintgate.training.data.files import check_output_path
from hintgate.training.progress import map_concurrently
from hintgate.training.tuning.steps import rows
from hintgate.training.tuning.steps.environment import Environment
from hintgate.training.tuning.steps.logged import from_run
from hintgate.training.tuning.steps.rewards import reward_named
from hintgate.training.tuning.steps.rollout import Group
from hintgate.training.tuning.steps.row_files import write_rows
from hintgate.training.tuning.steps.siblings import from_tree


@dataclass(frozen=True)
class Options:
    form: str
    questions: Path | None
    """Without them, the logged runs."""
    collection: str
    reward: str
    limit: int | None
    out: Path
    force: bool


async def export(settings: Settings, options: Options) -> None:
    check_output_path(options.out, options.force)
    collection, limit = options.collection, options.limit
    examples = read_examples(options.questions, settings.encodings) if options.questions else []
    async with open_local_collection(settings, collection, "hint") as local:
        scoring = Environment(local.agent), reward_named(options.reward, local.agent, local.scoring)
        with terminal.progress() as report:
            if options.questions:
                work = partial(from_tree, *scoring, template=local.template)
                results = await map_concurrently(
                    work, examples[:limit], 1, "Searching trees", report
                )
            else:
                runs = await local.database.read(
                    lambda session: list(logged_runs(session, collection, limit))
                )
                replay = partial(from_run, *scoring, template=local.template)
                results = await map_concurrently(replay, runs, 1, "Replaying runs", report)
    form = _form(options.form, settings)
    written = [row for groups in results for group in groups for row in form(group)]
    if not written:
        raise Conflict(
            f"None of the {len(results)} {'questions' if examples else 'runs'} gave a row.",
            rows.MORE if examples else "Only a run with a hint gives any. Check --collection.",
        )
    write_rows(options.out, written)
    terminal.note(f"Wrote {len(written)} rows to {options.out}.")


def _form(name: str, settings: Settings) -> Callable[[Group], Iterable[rows.Row]]:
    if name == "judge":
        return partial(rows.judgements, ChatPrompts.load(settings.prompts).step_judge)
    return {"sft": rows.sft, "values": rows.with_values, "dpo": rows.dpo, "grpo": rows.grpo}[name]
