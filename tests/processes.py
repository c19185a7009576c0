"""Runs the command line in processes of its own, in the test's working folder."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import httpx

STAND_IN = (sys.executable, "-m", "tests.standin_cli")
REAL = (sys.executable, "-c", "from hintgate.app.cli.main import main; main()")


def environment(**more):
    root = Path(__file__).parents[1]
    path = os.pathsep.join(map(str, (root, root / "src")))  # this checkout, whichever is installed
    return {**os.environ, "PYTHONPATH": path, "COLUMNS": "200", **more}


class Forked:
    """STAND_IN as a Popen, forked from a process that has done the imports, which take seconds."""

    def __init__(self, arguments, env, outputs):
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload(["tests.standin_cli", "hintgate.app.web.application"])
        process = forks.Process(target=_as_a_command, args=(arguments, env, outputs))
        with patch.dict(os.environ, environment()):
            process.start()
        self._process, self.pid = process, process.pid
        self.kill, self.terminate = process.kill, process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _as_a_command(arguments, env, outputs):
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["hintgate", *arguments]
    import_module("tests.standin_cli").run()


@contextmanager
def _running(program, arguments, variables):
    """The process, and the files of its output and its errors. On leaving, it is killed with -9."""
    arguments, env = list(map(str, arguments)), environment(**variables)
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as errors:
        outputs = Path(out.name), Path(errors.name)
        if program:
            process = subprocess.Popen([*program, *arguments], stdout=out, stderr=errors, env=env)
        else:
            process = Forked(arguments, env, outputs)
        try:
            yield process, *outputs
        finally:
            process.kill()
            process.wait()
            sys.stderr.write(outputs[1].read_text("utf-8", "replace"))  # shown if the test fails


def cli(*arguments, program=None, status=0, **variables):
    """With no `program`, STAND_IN is forked."""
    with _running(program, arguments, variables) as (process, *outputs):
        ended = process.wait(1500)
        done = subprocess.CompletedProcess(
            arguments, ended, *(output.read_text("utf-8") for output in outputs)
        )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def server(*options, program=None, serves="serve", **variables):
    """An HTTP client of a server on a free port."""
    arguments = serves, *options, "--port", "0", "--json"
    with _running(program, arguments, variables) as (process, out, _):
        eventually(lambda: process.poll() is not None or "\n" in out.read_text())
        url = json.loads(out.read_text().partition("\n")[0])["url"]
        with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
            client.process = process
            yield client


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
