"""The uniform sample, complaints, and the certificates that audits earn."""

import random
import re

import pytest

from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.runs.worker import Worker
from tests.app.reviewing import ask, decide, items, judge
from tests.standins import DOUBTFUL, JUNK, QUESTION, SURE, Script

pytestmark = pytest.mark.usefixtures("either_database")

ALL = pytest.mark.parametrize("settings", [{"audit_rate": 1}])


def numbered(numbers):
    return [f"How many days of annual leave do employees get in grade {n}?" for n in numbers]


async def listed(api, questions):
    """Their audits, once all have been asked."""
    before = len(await items(api, "/audits"))
    accepted = (await api.post("/audits", json={"questions": questions})).json()["questions"]
    while len(audits := await items(api, "/audits")) < before + accepted:
        await api.get("/healthz")
    return audits[before:]


async def calibrate(api):
    return (await api.post("/collections/default/calibration", json={"max_error": 0.4})).json()


@ALL
async def test_drafts_are_audited_whatever_the_gate_made_of_them(api, scorer):
    scorer.verdicts = Script(SURE, DOUBTFUL, JUNK)
    runs = [await ask(api) for _ in range(3)]
    await ask(api, "Where can visitors park?", strategy="one-shot")  # no draft, so nothing to judge
    assert [run["status"] for run in runs] == ["answered", "pending_review", "abstained"]
    audits = await items(api, "/audits")
    assert [audit["run_id"] for audit in audits] == [run["id"] for run in runs]
    assert not audits[0].keys() & {"confidence", "released"}
    assert [(await judge(api, audits[1], True)).status_code for _ in range(2)] == [200, 409]
    assert (await api.get(f"/ask/{runs[1]['id']}")).json()["status"] == "pending_review"


@pytest.mark.parametrize("settings", [{"audit_rate": 0.3}])
async def test_the_draw_is_by_chance_alone(api, monkeypatch):
    draws = random.Random()
    draws.random = Script(0.29, 0.3, 0.99, 0.0).next
    monkeypatch.setattr("hintgate.app.runs.service.random", draws)
    runs = [(await ask(api))["id"] for _ in range(4)]
    assert [audit["run_id"] for audit in await items(api, "/audits")] == [runs[0], runs[3]]


@ALL
@pytest.mark.parametrize(
    ("decision", "right"),
    [
        ({"action": "approve"}, True),
        ({"action": "reject"}, False),
        ({"action": "edit", "answer": "You get 27 days."}, None),
    ],
)
async def test_a_review_decides_the_audit_only_if_it_judged_the_draft(
    api, pending, decision, right
):
    (audit,) = await items(api, "/audits")
    await decide(api, pending, **decision)
    assert (await api.get(f"/audits/{audit['id']}")).json()["right"] is right


async def test_a_complaint_opens_one_audit_that_is_no_part_of_the_sample(api, pending, scorer):
    def send(run, **feedback):
        return api.post(f"/ask/{run['id']}/feedback", json=feedback)

    assert (await send(pending, helpful=False)).status_code == 409
    scorer.verdicts = Script(SURE)
    run = await ask(api)
    await send(run, helpful=True)
    assert await items(api, "/audits") == []
    await send(run, helpful=False, comment="It is 30 now.")
    for helpful in (True, False):
        await send(run, helpful=helpful)
    assert re.findall(r"_complaints_total\S* (.*)", (await api.get("/metrics")).text)[-1] == "1.0"
    (audit,) = await items(api, "/audits")
    assert (audit["origin"], audit["comment"]) == ("complaint", "It is 30 now.")
    assert (await api.get(f"/ask/{run['id']}")).json()["helpful"] is False
    await judge(api, audit, right=False)
    assert (await api.get("/dashboard")).json()["total"]["audited"] == 0
    assert (await calibrate(api))["questions"] == 0


async def test_a_list_of_questions_gives_audits_and_troubles_nobody(api, services, scorer):
    for bad in (b'"Fine?", " "', b'"Fine?", "\\ud800"'):
        body, kind = b'{"questions": [%s]}' % bad, {"Content-Type": "application/json"}
        assert "Question 2" in (await api.post("/audits", content=body, headers=kind)).text
    scorer.verdicts = Script(DOUBTFUL)
    audits = await listed(api, [QUESTION, QUESTION.lower(), *numbered([1])])
    assert [audit["origin"] for audit in audits] == ["list"] * 2
    assert await items(api, "/reviews") == []
    assert (await api.get("/dashboard")).json()["total"]["runs"] == 0
    await services[Worker].until_idle()
    saver = services[BackgroundWork].housekeeping._graph_state.saver
    for audit in audits:
        thread = {"thread_id": f"{audit['run_id']}.1"}
        assert await saver.aget_tuple({"configurable": thread}) is None


async def test_audits_certify_once_and_without_repeats_or_training_questions(api, scorer):
    scorer.verdicts = Script(DOUBTFUL)
    audits = await listed(api, [*numbered(range(6)), f"{QUESTION} seen in training"])
    for audit in audits + await listed(api, numbered([0])):
        await judge(api, audit, right=True)
    found = await calibrate(api)
    assert (found["questions"], found["certified"]["wrong"]) == (6, 0)
    assert found["left_out"] == {"repeated": 1, "trained_on": 1}
    run = await ask(api)
    assert (run["status"], run["calibrated"]) == ("answered", True)
    again = await calibrate(api)
    assert (again["questions"], again["certified"], again["withdrawn"]) == (0, None, False)
    for audit in await listed(api, numbered(range(10, 13))):
        await judge(api, audit, right=False)
    assert (await calibrate(api))["withdrawn"]
    assert (await ask(api))["status"] == "pending_review"


async def test_audits_of_another_checkpoint_certify_nothing_and_the_user_is_told(api, scorer):
    for audit in await listed(api, numbered(range(6))):
        await judge(api, audit, right=True)
    scorer.info = scorer.info.model_copy(update={"checkpoint": "newer"})
    found = await calibrate(api)
    assert (found["certified"], found["left_out"]) == (None, {"stale": 6})
    assert "add those questions as a list" in found["conclusion"]


async def test_audits_that_were_picked_out_of_turn_do_not_certify(api):
    first, *rest = await listed(api, numbered(range(7)))
    for audit in rest:
        await judge(api, audit, right=True)
    assert (await calibrate(api))["certified"] is None
    await judge(api, first, right=True)
    assert (await calibrate(api))["certified"]["released"] == 7


@pytest.mark.parametrize("settings", [{"audit_rate": 1}])
async def test_audits_that_refute_a_certificate_end_it_by_themselves(api):
    for audit in await listed(api, numbered(range(6))):
        await judge(api, audit, right=True)
    await calibrate(api)
    for _ in range(20):  # first, since an answer judged wrong is not released again
        await ask(api)
    for audit in await items(api, "/audits"):
        await judge(api, audit, right=False)
        if not (await ask(api, "Who heads Kestrel?"))["calibrated"]:
            break
    actions = [entry["action"] for entry in await items(api, "/journal")]
    assert (actions[0], actions.index("certify") > 3) == ("withdraw", True)


async def test_a_list_shows_how_far_it_has_come(api, services):
    other = (await api.post("/audits", json={"questions": numbered([9])})).json()
    questions = [*numbered(range(2)), "Why is the sky blue?"]
    accepted = (await api.post("/audits", json={"questions": questions})).json()
    await services[Worker].until_idle()
    (audit,) = (one for one in await items(api, "/audits") if one["question"] == questions[0])
    await judge(api, audit, right=True)
    newest, older = await items(api, "/audit-lists")
    counts = {"questions": 3, "asking": 0, "waiting": 1, "judged": 1, "no_draft": 1, "failed": 0}
    assert newest.items() >= {"id": accepted["list_id"], **counts}.items()
    assert (older["id"], older["questions"]) == (other["list_id"], 1)
    detail = (await api.get(f"/audit-lists/{newest['id']}")).json()
    assert [run["question"] for run in detail["undrafted"]] == questions[2:]
    assert (await api.get("/audit-lists/none")).status_code == 404
    assert (await api.get("/audits?kind=answers")).status_code == 422  # which would sway verdicts
