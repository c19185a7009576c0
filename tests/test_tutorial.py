"""The tutorial's own commands, in one shell and on the real models."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.processes import REAL, environment
from tests.servers import free_port

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorial.md").read_text("utf-8")
# Each block of commands, and the output that is shown right after it, if any.
STEPS = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", TUTORIAL, re.DOTALL)
SEPARATOR = "--- end of step ---"


def make_clone():
    """Stand in for the clone that `make demo` has installed into, with this checkout's code."""
    (programs := Path("clone/.venv/bin").absolute()).mkdir(parents=True)
    for name, command in (("hintgate", REAL), ("python", [sys.executable])):
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (programs / name).chmod(0o755)
    (programs / "activate").write_text(f"PATH={shlex.quote(str(programs))}:$PATH\n")


def run_steps():
    """Return each step's output. A command that fails ends the shell."""
    script = "".join(f"{commands}echo; echo '{SEPARATOR}'\n" for commands, _ in STEPS)
    script = script.replace("make demo", ".venv/bin/hintgate demo --no-serve")
    script = script.replace("8000", str(free_port()))
    with Path("output").open("wb") as output:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd="clone",
            env=environment(no_proxy="127.0.0.1"),
            stdin=subprocess.DEVNULL,
            stdout=output,
            start_new_session=True,
        )
    try:
        status = shell.wait(900)
    finally:
        with suppress(ProcessLookupError):  # the server, if a step failed before stopping it
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    print(printed := Path("output").read_text("utf-8"))  # shown if the test fails
    assert status == 0
    return printed.split(SEPARATOR)[:-1]


def plain(text):
    """Without frames, spacing and scores, which differ between terminals and processors."""
    return " ".join(re.sub(r"\b[01]\.\d\d\b", "SCORE", re.sub("[─│╭╮╰╯]", " ", text)).split())


def test_each_step_prints_what_the_tutorial_shows(real_models):
    make_clone()
    outputs = run_steps()
    for (commands, shown), output in zip(STEPS, outputs, strict=True):
        for piece in re.split("[\n…]", shown):
            assert plain(piece) in plain(output), commands
    outcomes = set(re.findall(r"─ (answered|abstained|pending review)", outputs[0]))
    assert outcomes >= {"answered", "abstained"}
