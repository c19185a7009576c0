import csv
import json
from pathlib import Path

from hintgate.training.data.examples import read_examples
from tests.processes import cli, server
from tests.standins import QUESTION

FORMULA = "=SUM(A1) days of annual leave?"


def test_reviews_are_exported_as_text_that_eval_reads():
    Path("leave.md").write_text("Employees get 27 days of annual leave.")
    Path("doubtful").touch()
    with server() as api:
        cli("ingest", "leave.md")
        assert "No review" in cli("export", "reviews", "--out", "a.csv", status=1).stderr
        for asked, decision in [
            ({"question": QUESTION}, {"action": "approve"}),
            ({"question": FORMULA}, {"action": "edit", "answer": "007"}),
            ({"question": "Annual leave in 日本?"}, {"action": "reject"}),
            ({"question": QUESTION, "as_of": "2020-01-01"}, {"action": "reject"}),
        ]:
            review = api.post("/ask", json=asked).json()["review_id"]
            api.post(f"/reviews/{review}/decision", json=decision).raise_for_status()
        for name in ("a.csv", "a.jsonl"):
            assert "Left out: 1" in cli("export", "reviews", "--out", name).stderr
        assert "--force" in cli("export", "reviews", "--out", "a.csv", status=1).stderr

    rows = list(csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[1]["question"], rows[1]["answer"]) == (f"'{FORMULA}", "'007")
    examples = read_examples(Path("a.csv"))
    assert examples == read_examples(Path("a.jsonl"))
    labels = [(("27 days",), ()), (("007",), ()), ((), ("27 days",))]
    assert [(example.answers, example.wrong_answers) for example in examples] == labels
    cli("eval", "a.csv", "--out", "rows.jsonl")
    results = map(json.loads, Path("rows.jsonl").read_text("utf-8").splitlines())
    assert [row["right"] for row in results] == [True, False, False]
