"""`hintgate eval`."""

from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from rich.table import Table

from hintgate.app.cli import terminal
from hintgate.app.database import Database
from hintgate.app.documents import records
from hintgate.app.home import Home
from hintgate.app.settings import Settings
from hintgate.app.wiring import open_engine
from hintgate.corpus.documents import digest
from hintgate.errors import InvalidInput
from hintgate.graph.state import State
from hintgate.training.datasets import read_corpus
from hintgate.training.evaluation import Evaluation
from hintgate.training.examples import read_examples
from hintgate.training.results import ResultFile
from hintgate.training.summary import Figure, summarise
from hintgate.training.workspace import Workspace

_LABELS = {
    "recall_at_5": ("Recall@5", ".1%"),
    "hybrid_recall_at_5": ("  of plain hybrid search", ".1%"),
    "recall_gain": ("  difference", "+.1%"),
    "exact_match": ("Exact match of the draft", ".1%"),
    "f1": ("F1 of the draft", ".1%"),
    "released": ("Released", ".1%"),
    "error_among_released": ("  of which wrong", ".1%"),
    "reviewed": ("Would go to review", ".1%"),
    "abstained": ("Abstained", ".1%"),
    "unanswerable_released": ("Unanswerable, but released", ".1%"),
    "hint_search": ("Used HintSearch", ".1%"),
    "steps": ("Steps", ".1f"),
    "model_calls": ("Model calls", ".2f"),
    "median_seconds": ("Seconds, median", ".2f"),
    "p95_seconds": ("Seconds, 95th percentile", ".2f"),
}


@dataclass(frozen=True)
class Options:
    questions: Path
    collection: str | None
    corpus: Path | None
    strategy: str | None
    limit: int | None
    evidence_only: bool
    out: Path | None
    fresh: bool
    jobs: int


async def evaluate(settings: Settings, options: Options, as_json: bool) -> bool:
    if options.corpus and options.collection:
        raise InvalidInput("Both --corpus and --collection were given.", "Give one of them.")
    examples = read_examples(options.questions)[: options.limit]
    documents = read_corpus(options.corpus) if options.corpus else None
    home = Home(settings.home).workspace() if documents else Home(settings.home)
    with (
        home.hold(),
        open_engine(settings, home.index, terminal.note) as engine,
        terminal.progress() as report,
    ):
        collection = options.collection or "default"
        contents = "" if documents else _fingerprint(home, collection)
        engine.load_models()
        if documents:
            workspace = Workspace(engine.agent.corpus, home.index)
            collection = workspace.collection("the corpus", documents, report)
        template = State.model_validate(
            {
                "question": "",
                "collection": collection,
                "strategy": str(options.strategy or settings.strategy),
                "budget": settings.budget,
                "evidence_only": options.evidence_only,
            }
        )
        conditions = (version("hintgate"), engine.checkpoint, repr(engine.agent.gates), contents)
        setup = digest(*conditions, template.model_dump_json())[:12]
        path = options.out or settings.home / "evals" / f"{setup}.jsonl"
        file = ResultFile(path, setup, options.fresh)
        if file.results:
            terminal.note(f"Resuming: {path} has {len(file.results)} results already.")
        results = await Evaluation(engine.agent, template).run(examples, file, options.jobs, report)
    figures = summarise(results)
    if as_json:
        about = {"questions": len(results), "strategy": template.strategy, "rows": path}
        terminal.print_json({**about, "checkpoint": engine.checkpoint, "figures": figures})
    else:
        terminal.out.print(f"{len(results)} questions, strategy {template.strategy}")
        terminal.out.print(_table(figures))
        terminal.out.print(terminal.text(f"Rows: {path}"), soft_wrap=True)
    return True


def _fingerprint(home: Home, collection: str) -> str:
    with closing(Database(home.database)) as database:
        return database.transaction(lambda x: records.fingerprint(x, collection), writes=False)


def _table(figures: dict[str, Figure]) -> Table:
    table = Table("", "", "95% interval", "n", box=None)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, figure in figures.items():
        label, form = _LABELS[name]
        interval = f"{figure.low:{form}} to {figure.high:{form}}"
        table.add_row(label, f"{figure.value:{form}}", interval, str(figure.n))
    return table
