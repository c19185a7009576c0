import json
from pathlib import Path

import pytest

from hintgate.training.tuning.steps.row_files import read_rows
from tests.processes import cli, server
from tests.standins import DOCUMENTS
from tests.training.tuning.toy import EXAMPLE


@pytest.fixture(autouse=True)
def ingested():
    rows = (
        json.dumps({"id": document.id, "title": document.title, "text": document.text})
        for document in DOCUMENTS
    )
    Path("documents.jsonl").write_text("\n".join(rows))
    Path("questions.jsonl").write_text(f"{EXAMPLE.model_dump_json()}\n" * 2)
    cli("ingest", "documents.jsonl", "--collection", "c")


def exported(form, *more):
    cli("export", form, *more, "--collection", "c", "--out", "rows.jsonl", "--force")
    return [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]


def test_each_form_has_trls_columns():
    pairs = exported("dpo", "questions.jsonl", "--limit", 1)
    assert {tuple(row) for row in pairs} == {("prompt", "chosen", "rejected")}
    assert exported("dpo", "questions.jsonl") == pairs * 2 == read_rows(Path("rows.jsonl"), "dpo")
    assert exported("sft", "questions.jsonl", "--values") == read_rows(
        Path("rows.jsonl"), "sft", True
    )
    for row in exported("grpo", "questions.jsonl", "--reward", "entropy"):
        assert len(row["siblings"]) == len(row["rewards"]) == len(row["advantages"]) > 1
    again = cli("export", "sft", "questions.jsonl", "--out", "rows.jsonl", status=1)
    assert "--force" in again.stderr


def test_the_judges_labels_become_conversations(provider, monkeypatch):
    said = "Rationale: It follows.\nLogic: good\nGrounding: bad"
    provider.script("step_judge", f"Sure!\n{said}")
    monkeypatch.setenv("HINTGATE_POLICY", "local")
    command = ("export", "judge", "questions.jsonl", "--collection", "c", "--out", "x")
    assert "HINTGATE_STEP_JUDGE_MODEL" in cli(*command, status=1).stderr
    monkeypatch.setenv("HINTGATE_STEP_JUDGE_MODEL", "any")
    rows = exported("judge", "questions.jsonl", "--limit", 1)
    assert [row["prompt"][1]["content"] for row in rows] == [
        call.turns[0] for call in provider.calls
    ]
    assert rows[0]["completion"] == [{"role": "assistant", "content": said}]
    assert rows == read_rows(Path("rows.jsonl"), "sft")


def test_a_hosted_policys_tree_search_is_under_the_daily_cap(provider):
    command = ("export", "dpo", "questions.jsonl", "--collection", "c", "--out", "x")
    Path("questions.jsonl").write_text(
        json.dumps({"question": EXAMPLE.question, "answer": "Marisol"})
    )
    assert "HINTGATE_DAILY_COST_USD" in cli(*command, status=1, HINTGATE_DAILY_COST_USD="0").stderr
    assert provider.calls == []


def test_a_reviewers_hint_is_chosen_over_the_search_that_was_sent_back():
    Path("doubtful").touch()
    with server() as api:
        run = api.post("/ask", json={"question": EXAMPLE.question, "collection": "c"}).json()
        for decision in ({"action": "retry", "hint": "head of Kestrel"}, {"action": "approve"}):
            run = api.post(f"/reviews/{run['review_id']}/decision", json=decision).json()
        assert run["status"] == "answered"
    (pair,) = exported("dpo", "--from-runs")
    assert pair["chosen"] == "Missing: head of Kestrel Query: head of Kestrel"
    assert EXAMPLE.question in pair["rejected"]
    assert "collects telemetry" in pair["prompt"]

    cli("documents", "erase", "beacon", "--yes", "--collection", "c")
    nothing = cli("export", "dpo", "--from-runs", "--collection", "c", "--out", "x", status=1)
    assert "None of the 1 runs" in nothing.stderr
    assert not Path("x").exists()
