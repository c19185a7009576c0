"""`eval` and `calibrate`, through the API, with a marker, and on questions that a model wrote."""

import json
import re
from pathlib import Path

import pytest

from hintgate.app.db.database import Database
from hintgate.app.db.tables import SpendingRow
from tests.app.reviewing import ask, items
from tests.hosted import SONNET, Says
from tests.processes import cli, server
from tests.standins import DOUBTFUL, QUESTION, Script

AT = "/collections/default/evaluation"
LEAVE = "Employees get 27 days of annual leave."
EXAMPLE = {"id": "1", "question": QUESTION, "answers": ["27 days"]}


@pytest.fixture
def docs():
    Path("docs").mkdir()
    Path("docs/leave.md").write_text(f"# Leave\n\n{LEAVE}")
    Path("docs/laptops.md").write_text("# Laptops\n\nLaptops are replaced every three years.")
    return "docs"


def labelled(count, **more):
    rows = [
        {"question": f"{QUESTION} Case {number}", "answer": "27 days", "type": "fact", **more}
        for number in range(count)
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "q.jsonl"


async def setup_of(api, **conditions):
    return (await api.post(f"{AT}/setup", json=conditions)).json()


async def test_a_result_leaves_no_run_and_no_review(api, scorer, services):
    scorer.verdicts = Script(DOUBTFUL)
    trial = {"setup": (await setup_of(api))["id"], "example": EXAMPLE}
    result = (await api.post(f"{AT}/results", json=trial)).json()
    assert (result["status"], result["right"], result["lost_at"]) == (
        "pending_review",
        True,
        "gate",
    )
    assert await items(api, "/reviews") == []
    assert (await api.get("/dashboard")).json()["total"]["runs"] == 0
    assert await services[Database].read(lambda session: session.query(SpendingRow).count()) == 0


@pytest.mark.parametrize("change", ["document", "checkpoint"])
async def test_a_change_during_a_question_gives_no_result_and_no_certificate(
    api, scorer, monkeypatch, change
):
    setup, check = (await setup_of(api))["id"], scorer.check

    async def changing(request):
        if change == "document":
            await api.post("/documents", json={"documents": [{"id": "new", "text": "News."}]})
        else:
            scorer.info = scorer.info.model_copy(update={"checkpoint": "newer"})
        return await check(request)

    monkeypatch.setattr(scorer, "check", changing)
    refused = await api.post(f"{AT}/results", json={"setup": setup, "example": EXAMPLE})
    assert (refused.status_code, "cannot be mixed" in refused.text) == (409, True)
    marks = {"setup": setup, "questions": 30, "right": [0.9] * 30, "wrong": []}
    assert (await api.post(f"{AT}/certificate", json=marks)).status_code == 409


async def test_a_certificate_from_generated_questions_says_so_until_people_replace_it(api):
    async def certify(**marks):
        marks = {"questions": 30, "right": [0.9] * 30, "wrong": [], **marks}
        marks["setup"] = (await setup_of(api))["id"]
        return (await api.post(f"{AT}/certificate", json=marks)).json()

    assert "questions written by <b>" in (await certify(generated_by="<b>"))["conclusion"]
    assert (await ask(api))["calibrated_on_generated"]
    assert (await certificates(api))[0]["generated_by"] == "<b>"
    assert "model-written questions (&lt;b&gt;)" in (await api.get("/console/learning")).text
    assert not (await certify(right=[], wrong=[0.9] * 30, unmarked=30))["withdrawn"]
    await certify()
    assert (await certify(generated_by="<b>"))["status"] == 409
    assert not (await certify(right=[], wrong=[0.9] * 30, generated_by="<b>"))["withdrawn"]
    run = await ask(api)
    assert (run["calibrated"], run["calibrated_on_generated"]) == (True, False)


async def certificates(api):
    return (await api.get("/checkpoints")).json()["certificates"]


@pytest.mark.parametrize(
    ("route", "body", "said"),
    [
        ("setup", {"marker": "m"}, "no provider of hosted models"),
        ("questions", {}, "the policy is local"),
        ("results", {"setup": "", "example": {**EXAMPLE, "question": "a" * 2001}}, "Shorten"),
        ("results", {"setup": "", "example": {**EXAMPLE, "answers": ["\ud800"]}}, "example"),
        ("certificate", {"setup": "", "questions": 1, "right": [1, 1], "wrong": []}, "more drafts"),
    ],
)
async def test_what_cannot_be_done_is_refused_with_its_cause(api, route, body, said):
    headers = {"Content-Type": "application/json"}
    refused = await api.post(f"{AT}/{route}", content=json.dumps(body), headers=headers)
    assert (refused.status_code, said in refused.text) == (422, True), refused.text


def test_both_commands_measure_a_running_servers_own_setup(docs):
    Path("doubtful").touch()
    cli("ingest", docs)
    with server(HINTGATE_STRATEGY="one-shot") as api:
        said = cli("eval", labelled(2)).stdout
        assert "strategy one-shot\nPolicy: stand-in" in said
        assert re.search(r"fact +2 +0% +100% +100%", said)
        assert f"2 lost at gate: a right draft was held back\n  1: {QUESTION} Case 0" in said
        afar = {"HINTGATE_SERVER_URL": str(api.base_url), "HINTGATE_HOME": "elsewhere"}
        found = json.loads(cli("calibrate", labelled(22), "--json", **afar).stdout)
        assert (found["certified"]["released"], found["lost"]["gate"]["count"]) == (22, 22)
        assert found["by_type"]["fact"]["helped"]["value"] == 1
        assert api.get("/reviews").json()["items"] == []
        assert api.post("/ask", json={"question": QUESTION}).json()["calibrated"]


def test_a_marker_decides_and_its_failure_is_never_right(docs, provider, monkeypatch):
    def evaluate(*more, status=0):
        return cli("eval", labelled(2), "--json", "--out", "rows", *more, status=status)

    monkeypatch.setenv("HINTGATE_POLICY", "local")
    cli("ingest", docs)
    provider.script("other", "Reason: It agrees.\nMark: right", "Hello.")
    done = evaluate("--marker", "a-marker")
    assert json.loads(done.stdout)["figures"]["served"]["value"] == 0.5
    assert "1 drafts could not be marked" in done.stderr
    provider.script("other", "Reason: It agrees.\nMark: right")
    assert json.loads(evaluate("--marker", "a-marker").stdout)["figures"]["served"]["value"] == 1
    assert [call.model for call in provider.of("other")] == ["a-marker"] * 4
    assert "--fresh" in evaluate(status=1).stderr


def writes_about_leave(call):
    """Questions that the stand-in answers, new at each call."""
    if "<question id=" in call.turns[0]:
        return Says('[{"id": 1, "answered": false}]')
    (key,) = [key for title, key in call.keys.items() if title.startswith("Leave")]
    common = {"passage": key, "evidence": [LEAVE], "answer": "27 days", "type": "fact"}
    earlier = call.turns[0].count("<question>")
    rows = [{**common, "question": f"{QUESTION} Case {earlier + at}"} for at in range(7)]
    miss = {**common, "type": "unanswerable", "question": f"Can I sell day {earlier}?"}
    return Says(json.dumps([*rows, miss]))


def test_generated_questions_are_saved_evaluated_and_not_paid_for_twice(docs, provider, home):
    provider.script("other", writes_about_leave)
    cli("ingest", docs)
    with server():
        said = cli("eval", "--generate", 8, "--evidence-only").stdout
        assert f"8 of the questions and their labels are model-written ({SONNET})" in said
        saved = home / "evals" / "generated-default.jsonl"
        assert f"Questions, to read and edit: {saved}" in said
        saved.write_text(edited := saved.read_text().replace("Can I sell", "May I sell"))
        calls = len(provider.of("other"))
        cli("eval", "--generate", 8, "--evidence-only")
        assert (len(provider.of("other")), saved.read_text()) == (calls, edited)
        beside = cli(
            "eval", "new.jsonl", "--generate", 3, "--corpus", docs, "--evidence-only", "--json"
        )
        assert json.loads(beside.stdout)["generated_by"] == SONNET
    assert len(Path("new.jsonl").read_text().splitlines()) == 3


def test_calibrate_carries_the_mark_of_generated_questions(docs):
    cli("ingest", docs)
    said = cli("calibrate", labelled(22, generated_by="a-writer")).stdout
    assert "rests on questions written by a-writer" in " ".join(said.split())
    assert "From model-written questions (a-writer)" in cli("checkpoints", "list").stdout
