"""Memory and start-up: `uv run benchmarks/footprint.py DATA`.

The first figure is for a new clone with empty caches, so it downloads the packages and the models.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from served import HINTGATE, header, ingest, post, row, server, timed

from hintgate.training.data.examples import read_examples

SET, QUESTIONS, AT_ONCE = "hotpotqa", 200, 4
REPOSITORY = Path(__file__).resolve().parents[1]


def first_answer(folder):
    """Seconds from `git clone` until the demo shows an answer."""
    places = ("HINTGATE_HOME", "HINTGATE_CACHE", "HF_HOME", "UV_CACHE_DIR")
    own = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    own |= {name: str(folder / name) for name in places} | {"PYTHONUNBUFFERED": "1"}
    began = time.perf_counter()
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, folder / "clone"], check=True)
    demo = ["make", "-C", folder / "clone", "demo", "ARGS=--no-serve"]
    with subprocess.Popen(demo, stdout=subprocess.PIPE, env=own, text=True) as process:
        moments = [time.perf_counter() for line in process.stdout if "─ answered" in line]
    return moments[0] - began


def asking(questions):
    """Median seconds until `hintgate ask` shows its first step, and until it has ended."""

    def once(question):
        began, command = time.perf_counter(), [HINTGATE, "ask", question, "--collection", SET]
        unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=unbuffered) as process:
            moments = [time.perf_counter() for _ in process.stdout]
        assert process.returncode == 0
        return moments[0] - began, time.perf_counter() - began

    return [statistics.median(timings) for timings in zip(*map(once, questions[:7]), strict=True)]


def peak_megabytes(client, questions):
    """Of the server and its children. The check loads the one model that answering does not."""
    process, peak = psutil.Process(client.pid), 0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        asked = [
            pool.submit(post, client, "/ask", question=question, collection=SET)
            for question in questions
        ]
        asked.append(pool.submit(post, client, "/check", answer="It opens.", context="It shuts."))
        while not all(future.done() for future in asked):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
    assert all(future.result() for future in asked)
    return peak / 1e6


def main(data):
    ingest(data, SET)
    questions = [
        example.question for example in read_examples(data / SET / "dev.jsonl.gz")[:QUESTIONS]
    ]
    header("", "")
    bare, _ = timed(subprocess.run, [HINTGATE, "--version"], stdout=subprocess.DEVNULL)
    row("`hintgate --version`", f"{bare:.1f} s")
    row("`hintgate ask`: first step, end", "{:.1f} s, {:.1f} s".format(*asking(questions)))
    with server() as client:
        row("the same beside a server", "{:.1f} s, {:.1f} s".format(*asking(questions)))
        row("a server's peak memory", f"{peak_megabytes(client, questions):,.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        row("from a clone to the first answer", f"{first_answer(Path(folder)):.0f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
