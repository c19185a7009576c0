"""How far the marking agrees with a reader: `benchmarks/marking.py READINGS RESULTS...`.

RESULTS are files of rows that were made with a marker. If READINGS does not exist, a seeded 100 of
their drafts are written to it, with no labels or marks. A reader with the documents then sets each
row's "right" to true or false, and the same command compares.
"""

import json
import random
import sys
from itertools import chain, zip_longest
from pathlib import Path

from served import header, row
from sklearn.metrics import cohen_kappa_score

from hintgate.training.evaluation.results import Result

DRAFTS = 100


def sample(files):
    """Equally from each file, and no question twice."""
    rng, shuffled = random.Random(0), []
    for file in files:
        rows = map(Result.model_validate_json, Path(file).read_text("utf-8").splitlines())
        drafted = [result for result in rows if result.draft]
        shuffled.append(rng.sample(drafted, len(drafted)))
    distinct = {}
    for result in filter(None, chain.from_iterable(zip_longest(*shuffled))):
        distinct.setdefault(result.id, result)
    return sorted(list(distinct.values())[:DRAFTS], key=lambda result: result.id)


def main(readings, *files):
    readings, drafts = Path(readings), sample(files)
    if not readings.exists():
        shown = (draft.model_dump(include={"id", "question", "draft"}) for draft in drafts)
        lines = (json.dumps(one | {"right": None}, ensure_ascii=False) for one in shown)
        return readings.write_text("\n".join(lines), "utf-8")
    read = {
        one["id"]: one["right"] for one in map(json.loads, readings.read_text("utf-8").splitlines())
    }
    truth = [read[draft.id] for draft in drafts]
    print(f"The reader found {sum(truth)} of {len(truth)} right.")
    header("marked by", "agrees", "kappa", "passes a wrong one", "fails a right one")
    for name, field in (("the rule", "right_by_rule"), ("the marker", "right")):
        marks = [getattr(draft, field) for draft in drafts]
        pairs = list(zip(marks, truth, strict=True))
        errors = pairs.count((True, False)), pairs.count((False, True))
        row(name, len(pairs) - sum(errors), f"{cohen_kappa_score(marks, truth):.2f}", *errors)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
