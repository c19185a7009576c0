from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from hintgate.app.cli import generating, measuring, terminal
from hintgate.app.cli.results_report import Report, figure_table
from hintgate.app.config.settings import Settings
from hintgate.errors import InvalidInput
from hintgate.training.data.examples import read_examples
from hintgate.training.data.generation.saved_set import SavedSet
from hintgate.training.data.judged_answers import holds_cases, read_cases
from hintgate.training.evaluation.sentence_check import evaluate_check


@dataclass(frozen=True)
class Options:
    questions: Path | None
    """With `generate`, the file to keep them in, or None for the default one."""
    collection: str | None
    corpus: Path | None
    strategy: str | None
    limit: int | None
    evidence_only: bool
    out: Path | None
    fresh: bool
    jobs: int
    marker: str | None
    generate: int | None
    seed: int


async def evaluate(settings: Settings, options: Options, as_json: bool) -> None:
    if options.corpus and options.collection:
        raise InvalidInput("Both --corpus and --collection were given.", "Give one of them.")
    source = options.corpus or options.collection or "default"
    questions = options.questions or generating.default_path(settings, source, options.seed)
    if options.out and options.out.resolve() == questions.resolve():
        raise InvalidInput("--out is the file of questions.", "Give the rows a file of their own.")
    if options.generate:
        saved = SavedSet.open(questions, options.seed)
    elif holds_cases(questions):
        await _evaluate_check(settings, questions, options, as_json)
        return
    else:
        examples = read_examples(questions, settings.encodings)
    async with _open(settings, source, options) as subject:
        if options.generate:
            await generating.generate(subject, saved, options.generate, options.jobs)
            examples = read_examples(questions, settings.encodings)[: options.generate]
        examples = examples[: options.limit]
        rows = options.out or measuring.results_path(settings, questions, subject.setup)
        results = await measuring.measure(subject, examples, rows, options.fresh, options.jobs)
    report = Report(subject.setup, examples, results, rows)
    if as_json:
        terminal.print_json({**report.as_json(), "questions_file": questions})
        return
    report.print()
    if options.generate:
        terminal.print_line(f"Questions, to read and edit: {questions}")


def _open(
    settings: Settings, source: str | Path, options: Options
) -> AbstractAsyncContextManager[measuring.Subject]:
    conditions = measuring.conditions_of(options.strategy, options.marker, options.evidence_only)
    if not isinstance(source, Path):
        return measuring.open_collection(settings, source, conditions)
    from hintgate.app.cli.in_process import open_corpus  # the client of a server needs no models

    return open_corpus(settings, source, conditions)


async def _evaluate_check(settings: Settings, path: Path, options: Options, as_json: bool) -> None:
    from hintgate.app.bootstrap.engine import open_prm

    if options.collection or options.corpus or options.strategy or options.out or options.marker:
        raise InvalidInput(
            f"{path} holds judged answers, so nothing is searched or written.",
            "Leave out --collection, --corpus, --strategy, --marker and --out.",
        )
    cases = read_cases(path)[: options.limit]
    if len({case.grounded for case in cases}) < 2:
        raise InvalidInput("The answers are all judged alike.", "Give grounded ones and others.")
    with open_prm(settings, terminal.note) as prm, terminal.progress() as report:
        by_type = await evaluate_check(cases, prm, options.jobs, report)
    if as_json:
        checkpoint = prm.info.checkpoint
        terminal.print_json({"answers": len(cases), "checkpoint": checkpoint, "figures": by_type})
    else:
        for kind, figures in by_type.items():
            terminal.out.print(terminal.text(f"Answers: {kind}"), figure_table(figures))
