"""A whole answer's time beside an earlier release's: `benchmarks/against_release.py DATA PROGRAM`.

PROGRAM is that release's `hintgate`. Both serve the same documents from new homes, and are asked
the same questions by turns. It reads peak memory from /proc, so it needs Linux.
"""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from served import HINTGATE, header, post, row, server, timed

from hintgate.training.data.examples import read_examples

SETS, QUESTIONS = ("gds_way", "hypha", "plausible"), 14


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def main(data, release):
    questions = []
    for name in SETS:
        examples = read_examples(data / "everyday" / name / "dev.jsonl")
        questions += [
            (name, example.question) for example in random.Random(0).sample(examples, QUESTIONS)
        ]
    with ExitStack() as stack:
        clients = {}
        for side, program in {"the release": release, "now": HINTGATE}.items():
            home = os.environ | {
                "HINTGATE_HOME": stack.enter_context(tempfile.TemporaryDirectory())
            }
            for name in SETS:
                ingest = [program, "ingest", data / "everyday" / name / "documents"]
                subprocess.run([*ingest, "--collection", name], env=home, stdout=sys.stderr)
            clients[side] = stack.enter_context(server(program, home))
        seconds = {side: [] for side in clients}
        for name, question in questions:
            for side, client in clients.items():
                taken, _ = timed(post, client, "/ask", question=question, collection=name, wait=99)
                seconds[side].append(taken)
        header("", "median seconds", "slowest", "peak memory")
        for side, client in clients.items():
            memory = f"{peak_megabytes(client.pid):,.0f} MB"
            row(
                side, f"{statistics.median(seconds[side]):.2f}", f"{max(seconds[side]):.2f}", memory
            )
    then, now = map(statistics.median, seconds.values())
    print(f"{now / then:.2f} times the release's time")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
