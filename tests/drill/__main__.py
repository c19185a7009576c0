"""The fault drill at full size: `make drill`."""

import argparse
import os
import shutil
import tempfile
import time

from tests.drill import faults
from tests.drill.verdict import verdict

QUESTIONS = {"postgresql": 10_000, "others": 1000, "embedded": 300}

parser = argparse.ArgumentParser(prog="python -m tests.drill", description=__doc__)
parser.add_argument(
    "drill",
    nargs="?",
    choices=QUESTIONS,
    default="postgresql",
    help="three replicas on PostgreSQL alone, or with Redis and a scorer; or the embedded stores",
)
parser.add_argument("--questions", type=int)
parser.add_argument("--rounds", type=int, default=6, help="each has every kind of fault")
parser.add_argument("--pgbouncer", action="store_true", help="go through a transaction pooler")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
questions, began = options.questions or QUESTIONS[options.drill], time.monotonic()

os.chdir(folder := tempfile.mkdtemp(prefix="hintgate-drill-"))
print(f"If it fails, the logs are in {folder}.", flush=True)
for name in [name for name in os.environ if name.startswith("HINTGATE_")]:
    del os.environ[name]
if options.drill == "embedded":
    drill = faults.embedded(questions, 3 * options.rounds, options.seed)
else:
    how = {"others": True} if options.drill == "others" else {"doubt_every": 20}
    drill = faults.replicas(
        questions, options.rounds, options.seed, pooler=options.pgbouncer, **how
    )
with drill as evidence:
    counts = verdict(evidence) | {"seconds": round(time.monotonic() - began)}
print("\n|  | count |\n|---|---|", *(f"| {name} | {n:,} |" for name, n in counts.items()), sep="\n")
print("Nothing accepted was lost or applied twice, and nothing unchecked was released.")
shutil.rmtree(folder)
