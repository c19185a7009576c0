"""Results go to standard output; progress, warnings and errors to standard error."""

import asyncio
import json
import logging
import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from pydantic_core import to_jsonable_python
from rich import progress as bars
from rich.console import Console
from rich.text import Text

from hintgate.app.settings import Settings, load_settings, unknown_variables
from hintgate.errors import HintgateError, Unavailable
from hintgate.training.progress import Progress

# Documents are full of [brackets] and :colons:, and none of them is Rich's markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def run(command: Callable[[Settings], Coroutine[Any, Any, bool]]) -> None:
    """Run a command, which returns whether all went well."""
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    settings = load_settings()
    for name in unknown_variables():
        note(f"{name} is not a setting of this version, and has no effect.")
    try:
        if not asyncio.run(command(settings)):
            raise typer.Exit(1)
    except KeyboardInterrupt:
        note("Interrupted. Run the command again to go on; finished work is kept.")
        raise typer.Exit(130) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Unavailable(f"{error}.", "Check the disk's space and permissions.") from None


def text(value: str, style: str = "") -> Text:
    """Users' text, unable to move the cursor or recolour the terminal."""
    return Text(_CONTROL.sub("\ufffd", value.replace("\r\n", "\n")), style)


def note(message: str) -> None:
    err.print(text(message, "dim"), soft_wrap=True)


def complain(error: HintgateError | str) -> None:
    err.print(Text("Error: ", "bold red") + text(str(error)), soft_wrap=True)


def print_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(to_jsonable_python(value), indent=indent), flush=True)


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars on a terminal; elsewhere a line at each tenth of a long task."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    display = bars.Progress(*columns, console=err, redirect_stdout=False, redirect_stderr=False)
    tasks: dict[str, bars.TaskID] = {}
    tenths: dict[str, int] = {}

    def report(task: str, done: int, total: int) -> None:
        if err.is_terminal:
            display.start()  # late, so that it does not draw over a download's bar
            if task not in tasks:
                tasks[task] = display.add_task(task, total=total)
            display.update(tasks[task], completed=done, total=total)
        elif total >= 100 and (tenth := 10 * done // total) > tenths.get(task, 0):
            tenths[task] = tenth
            note(f"{task}: {done}/{total}")

    try:
        yield report
    finally:
        if tasks:
            display.stop()
