import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hintgate.app.bootstrap.checkpoints import base_checkpoint
from hintgate.app.bootstrap.training import open_draft_collector, open_training_parts
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.corpus.attributes import Scope
from hintgate.errors import InvalidInput
from hintgate.graph.state import Gates, State
from hintgate.reward.checkpoint import save
from hintgate.training.data.datasets import find_training_sets
from hintgate.training.data.workspace import Workspace
from hintgate.training.prm import train as training
from hintgate.training.prm.fitting import Recipe
from hintgate.training.prm.prose.train import train_prose


@dataclass(frozen=True)
class Options:
    sets: Sequence[Path]
    exclude: Sequence[str]
    evidence_only: Sequence[str]
    per_set: int
    seed: int
    out: Path | None
    prose: bool = False
    marker: str | None = None


async def train(settings: Settings, options: Options, as_json: bool) -> None:
    if options.prose and settings.policy == "local":
        raise InvalidInput(
            "--prose learns from a hosted model's drafts, but the policy is local.",
            "Set HINTGATE_POLICY and its models.",
        )
    encodings = settings.encodings
    material = find_training_sets(options.sets, options.exclude, options.evidence_only, encodings)
    recipe = Recipe(options.per_set, options.seed)
    home = Home(settings.home).workspace()
    out = _writable(options.out or Home(settings.home).checkpoint)
    names = [item.name for item in material.questions] + [item.name for item in material.judged]
    terminal.note(f"Training on {', '.join(names)}")
    with (
        home.hold(),
        open_training_parts(settings, home.index, home.memo, terminal.note) as parts,
        terminal.progress() as report,
    ):
        workspace = Workspace(parts.corpus, home.index)
        if options.prose:
            base = base_checkpoint(settings)
            marker = options.marker or settings.chat_models()["answer"]
            gates = Gates(checkpoint=base.version, thresholds=base.thresholds.for_prose())
            today, budget = Scope(current=True).now(), settings.budget
            start = State(question="", collection="", gates=gates, budget=budget, scope=today)
            sets = [dataset for dataset in material.questions if not dataset.evidence_only]
            recipe = replace(recipe, at_once=settings.runs_at_once)
            async with open_draft_collector(settings, parts, base, home.memo, marker) as collector:
                trained = await train_prose(sets, collector, start, workspace, base, recipe, report)
            checkpoint = save(out, trained)
        else:
            checkpoint = await training.train(material, parts, workspace, recipe, out, report)
    manifest = checkpoint.manifest
    figures = {**manifest.provenance.metrics, **checkpoint.thresholds.model_dump()}
    if borrowed := manifest.provenance.borrowed:
        terminal.note(f"Too few examples, so taken from the shipped one: {', '.join(borrowed)}.")
    if as_json:
        terminal.print_json({"checkpoint": out, "version": checkpoint.version, **figures})
    else:
        for name, value in figures.items():
            terminal.out.print(f"{name:<32}{value:g}")
        message = f"To use {checkpoint.version}, set HINTGATE_CHECKPOINT={out}"
        terminal.out.print(message, soft_wrap=True)


def _writable(folder: Path) -> Path:
    """Create the folder and check that it is writable now, not after an hour of training."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InvalidInput(
            f"{folder} cannot be written to: {error.strerror}.", "Choose another --out."
        ) from None
    return folder.absolute()
