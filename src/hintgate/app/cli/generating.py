"""`hintgate eval --generate`: where the questions are kept, and what the user is told of them."""

from pathlib import Path

from hintgate.app.cli import terminal
from hintgate.app.cli.measuring import Subject
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.corpus.documents import check_name
from hintgate.text.digest import digest
from hintgate.training.data.generation.saved_set import SavedSet

_BATCHES_AT_ONCE = 4


def default_path(settings: Settings, source: str | Path, seed: int) -> Path:
    """The questions' file: one for each seed, and each corpus or server's collection."""
    if isinstance(source, Path):
        name = f"corpus-{digest(str(source.resolve()))[:8]}"
    else:
        check_name(source)
        name = f"{source}-{digest(str(url))[:8]}" if (url := settings.server_url) else source
    (home := Home(settings.home)).create()
    return home.evals / f"generated-{name}{f'-seed{seed}' if seed else ''}.jsonl"


async def generate(subject: Subject, saved: SavedSet, count: int, jobs: int) -> None:
    if existing := len(saved.questions):
        terminal.note(f"{saved.path} has {existing} questions already. Delete it to have new ones.")
    if existing >= count:
        return
    try:
        with terminal.progress() as report:
            await saved.grow(count, subject.generate, max(jobs, _BATCHES_AT_ONCE), report)
    finally:
        if written := len(saved.questions) - existing:
            terminal.note(f"Wrote {written} questions to {saved.path}.")
    if saved.dropped:
        reasons = " ".join(f"{number} {why}." for why, number in saved.dropped.items())
        terminal.note(f"Questions not kept: {reasons}")
    if len(saved.questions) < count:
        terminal.warn(f"The documents gave only {len(saved.questions)} of the {count} questions.")
