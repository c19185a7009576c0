"""Results go to standard output; progress, warnings and errors to standard error."""

import asyncio
import io
import json
import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer
from pydantic_core import to_jsonable_python
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hintgate.app.config.settings import Settings, load_settings, unknown_variables
from hintgate.app.events.telemetry import logs
from hintgate.errors import HintgateError, Unavailable
from hintgate.training.progress import Progress

# Documents are full of [brackets] and :colons:, and none of them is Rich's markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def run(
    work: Callable[[Settings], Coroutine[Any, Any, bool | None]], log: logs.Format = "text"
) -> None:
    """Run a command. The exit status is 1 if it returns False."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that cannot show every character
        sys.stdout.reconfigure(errors="backslashreplace")
    settings = load_settings()
    logs.configure(settings.log_format or log, settings.telemetry_text, settings.secrets())
    for name in unknown_variables():
        note(f"{name} is not a setting of this version, and has no effect.")
    signal.signal(signal.SIGINT, lambda *_: exit_now())
    try:
        if asyncio.run(work(settings)) is False:
            raise typer.Exit(1)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Unavailable(f"{error}.", "Check the disk's space and permissions.") from None


def exit_now() -> NoReturn:
    """Leave at once. A download cannot be cancelled, and everything stored survives a kill."""
    cursor = "\x1b[?25h" if err.is_terminal else ""  # a progress bar hides it
    os.write(2, f"{cursor}\nInterrupted. Finished work is kept for the next run.\n".encode())
    os._exit(130)


def command() -> str:
    """How the user can call this program from a new shell."""
    inside_a_project = os.environ.get("UV") or not shutil.which("hintgate")
    return shlex.quote(os.path.relpath(sys.argv[0])) if inside_a_project else "hintgate"


def text(value: str, style: str = "") -> Text:
    """Users' text, unable to move the cursor or recolour the terminal."""
    return Text(_CONTROL.sub("\ufffd", value.replace("\r\n", "\n")), style)


def print_line(message: str, style: str = "") -> None:
    out.print(text(message, style), soft_wrap=True)


def note(message: str) -> None:
    err.print(text(message, "dim"), soft_wrap=True)


def warn(message: str) -> None:
    err.print(Text("Warning: ", "bold yellow") + text(message), soft_wrap=True)


def print_error(error: HintgateError | str) -> None:
    err.print(Text("Error: ", "bold red") + text(str(error)), soft_wrap=True)


def confirm(question: str) -> bool:
    """Ask a yes-or-no question. False where there is no terminal to ask on."""
    return sys.stdin.isatty() and typer.confirm(text(question).plain, err=True)


def print_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(to_jsonable_python(value), indent=indent), flush=True)


def print_table(rows: list[dict[str, Any]], *columns: str) -> None:
    table = Table(box=None)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(text("" if row[name] is None else str(row[name])) for name in columns))
    out.print(table)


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
