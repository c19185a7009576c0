"""A floor under the shipped checkpoint: everyday questions on the sample handbook.

The questions are model-written, and nothing is trained on them. The limits lie a few questions
below what was measured, since 8-bit rounding differs between processors.
"""

import json
from pathlib import Path

import pytest

from hintgate.app.demo import HANDBOOK
from tests.processes import REAL, cli

pytestmark = pytest.mark.usefixtures("real_models")

QUESTIONS = Path(__file__).with_name("everyday_questions.jsonl")


def test_everyday_questions_stay_served_and_helped_and_few_are_wrong():
    cli("eval", QUESTIONS, "--corpus", HANDBOOK, "--out", "results.jsonl", program=REAL)
    results = [json.loads(line) for line in Path("results.jsonl").read_text().splitlines()]
    answerable = [result for result in results if result["answerable"]]
    assert (len(results), len(answerable)) == (40, 30)
    assert sum(result["served"] for result in answerable) >= 11
    assert sum(result["helped"] for result in answerable) >= 23
    assert sum(x["status"] == "answered" and not x["right"] for x in results) <= 3
    assert sum(result["status"] == "pending_review" for result in results) <= 9
