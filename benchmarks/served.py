"""What the comparisons share: Hintgate run as a user runs it, in HINTGATE_HOME, and the figures."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

from hintgate.training.data.datasets import read_corpus

HINTGATE = Path(sys.executable).with_name("hintgate")
MULTI_HOP = ("hotpotqa", "2wikimultihopqa", "musique")
SETS = (*MULTI_HOP, "doc2dial")


def ingest(data, name):
    """Into a collection named after the set, unless all of it is there."""
    corpus, listing = data / name / "corpus.jsonl.gz", [HINTGATE, "collections", "list", "--json"]
    stored = json.loads(subprocess.check_output(listing))["items"]
    held = {
        collection["name"]: (collection["documents"], collection["indexing"])
        for collection in stored
    }
    if held.get(name) != (len(read_corpus(corpus)), 0):
        command = [HINTGATE, "ingest", corpus, "--collection", name]
        subprocess.run(command, check=True, stdout=sys.stderr)


@contextmanager
def server(program=HINTGATE, environment=None):
    """A client of a server that is ready to answer."""
    command = [program, "serve", "--port", "0", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx.Client(base_url=url, trust_env=False, timeout=300) as client:
                client.pid = process.pid
                while not client.get("/readyz").is_success:
                    time.sleep(0.1)
                yield client
        finally:
            process.terminate()


def post(client, route, **body):
    return client.post(route, json=body).raise_for_status().json()


def timed(work, *arguments, **named):
    began = time.perf_counter()
    result = work(*arguments, **named)
    return time.perf_counter() - began, result


def difference(scores, baseline):
    """The mean of paired differences in points, with its 95% bootstrap interval."""
    points = 100 * (np.array(scores) - np.array(baseline))
    means = np.random.default_rng(0).choice(points, (2000, len(points))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{points.mean():+.1f} ({low:+.1f} to {high:+.1f})"


def percent(figure):
    return f"{figure.value:.1%} ({figure.low:.0%}–{figure.high:.0%})" if figure else ""


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
