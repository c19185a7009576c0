"""The commands that write out training data and teach the writer, and their options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import BadParameter, Context, Option

from hintgate.app.cli.options import Collection, Force, Json, MaybeQuestions, Seed, Sets, refuse

app = typer.Typer()
export = typer.Typer(help="Write out what has been learned.", no_args_is_help=True)
app.add_typer(export, name="export")


class Method(StrEnum):
    SFT = "sft"
    DPO = "dpo"
    GRPO = "grpo"
    ARCO = "arco"


class Reward(StrEnum):
    OUTCOME = "outcome"
    PRM = "prm"
    ENTROPY = "entropy"
    GOLD_CLASS = "gold-class"
    JUDGE = "judge"
    RUBRIC = "rubric"


FromRuns = Annotated[
    bool, Option("--from-runs", help="Instead, replay the served runs, with their reviews.")
]
Out = Annotated[Path, Option(help="The file of rows, as JSON Lines.")]
Limit = Annotated[int | None, Option(min=1, help="Only the first N questions, or the newest runs.")]
StepReward = Annotated[Reward, Option(help="What scores a step.")]


@export.command("reviews")
def export_reviews(
    out: Annotated[Path, Option(help="A .jsonl or .csv file.")],
    collection: Collection = "default",
    force: Force = False,
) -> None:
    """Reviewers' decisions, as questions for `hintgate eval`."""
    from hintgate.app.cli import export, terminal

    terminal.run(lambda settings: export.reviews(settings, collection, out, force))


@export.command("sft")
def export_sft(
    out: Out,
    questions: MaybeQuestions = None,
    from_runs: FromRuns = False,
    collection: Collection = "default",
    reward: StepReward = Reward.PRM,
    values: Annotated[
        bool, Option("--values", help="Every step, with its plan and search values.")
    ] = False,
    limit: Limit = None,
    force: Force = False,
) -> None:
    """The best steps, as rows of prompt and completion."""
    if values and from_runs:
        raise BadParameter("--values needs questions: served runs have no search values.")
    form = "values" if values else "sft"
    _export(form, questions, from_runs, collection, reward, limit, out, force)


def _add_export(form: str, summary: str) -> None:
    @export.command(form, help=summary)
    def command(
        out: Out,
        questions: MaybeQuestions = None,
        from_runs: FromRuns = False,
        collection: Collection = "default",
        reward: StepReward = Reward.PRM,
        limit: Limit = None,
        force: Force = False,
    ) -> None:
        _export(form, questions, from_runs, collection, reward, limit, out, force)


_add_export("dpo", "Pairs of sibling steps, as rows of prompt, chosen and rejected.")
_add_export("grpo", "Groups of sibling steps, as a prompt with siblings, rewards and advantages.")


@export.command("judge")
def export_judge(
    out: Out,
    questions: MaybeQuestions = None,
    from_runs: FromRuns = False,
    collection: Collection = "default",
    limit: Limit = None,
    force: Force = False,
) -> None:
    """The step judge's rationales and labels, as conversations to teach a smaller judge."""
    _export("judge", questions, from_runs, collection, Reward.JUDGE, limit, out, force)


def _export(
    form: str,
    questions: Path | None,
    from_runs: bool,
    collection: str,
    reward: Reward,
    limit: int | None,
    out: Path,
    force: bool,
) -> None:
    if bool(questions) == from_runs:
        raise BadParameter("Give either a file of questions or --from-runs.")
    if from_runs and reward == Reward.GOLD_CLASS:
        raise BadParameter("The gold-class reward needs questions with their answers.")
    from hintgate.app.cli import export_steps, terminal

    options = export_steps.Options(form, questions, collection, reward, limit, out, force)
    terminal.run(lambda settings: export_steps.export(settings, options))


@app.command()
def tune(
    context: Context,
    method: Annotated[Method, Option(help="How it learns.")],
    out: Annotated[Path, Option(help="The run's folder. Give it again to resume.")],
    sets: Sets = None,
    data: Annotated[
        Path | None, Option(help="For sft and dpo: instead, rows from `hintgate export`.")
    ] = None,
    model: Annotated[
        str, Option(help="A Hugging Face model's name or folder, such as an earlier run's writer.")
    ] = "google/flan-t5-small",
    reward: Annotated[Reward | None, Option(help="What scores a step. Left out: prm.")] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Left out: one pass for sft and dpo, and else 100.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(min=1, help="Rows, groups or rollouts a step.")
    ] = None,
    learning_rate: Annotated[
        float | None, Option(min=1e-9, max=1, help="Left out: the method's own.")
    ] = None,
    group_size: Annotated[int, Option(min=2, help="For grpo: samples in a group.")] = 6,
    lora_rank: Annotated[
        int, Option(min=0, help="Train an adapter of this rank. 0: all weights.")
    ] = 0,
    value_heads: Annotated[
        bool, Option("--value-heads", help="For sft: also fit plan and search values.")
    ] = False,
    bf16: Annotated[bool, Option("--bf16", help="Faster where the processor has it.")] = False,
    per_set: Annotated[int, Option(min=1, help="The most questions to take from a set.")] = 1000,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Teach a model to write hints and queries. It needs the `tune` extra."""
    faults = {
        "Give either training sets or --data.": bool(sets) == bool(data),
        "grpo and arco search as they learn, so they need training sets.": data
        and method in (Method.GRPO, Method.ARCO),
        "Rows from --data have been scored already, so leave --reward out.": data and reward,
        "arco learns its own rubric, so leave --reward out.": method == Method.ARCO
        and reward not in (None, Reward.RUBRIC),
        "arco compares rollouts, so --batch-size must be 2 or more.": method == Method.ARCO
        and batch_size == 1,
        "--value-heads goes with --method sft.": value_heads and method != Method.SFT,
        "--learning-rate must be a number.": learning_rate != learning_rate,
    }
    for fault in filter(faults.get, faults):
        raise BadParameter(fault)
    if method != Method.GRPO:
        refuse(context, f"with --method {method}", "group_size")
    if data:
        refuse(context, "with --data", "per_set")
    from hintgate.app.cli import terminal, tune
    from hintgate.training.tuning.recipe import BATCH, RATE, Recipe

    recipe = Recipe(
        method=method.value,
        model=str(Path(model).resolve()) if Path(model).is_dir() else model,
        reward=Reward.OUTCOME if method == Method.ARCO else reward or Reward.PRM,
        steps=steps,
        batch=batch_size or BATCH[method],
        rate=learning_rate or RATE[method],
        group=group_size,
        lora=lora_rank,
        value_heads=value_heads,
        bf16=bf16,
        seed=seed,
    )
    options = tune.Options(recipe, sets or [], data, per_set, out)
    terminal.run(lambda settings: tune.tune(settings, options, json))
