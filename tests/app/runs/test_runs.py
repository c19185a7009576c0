import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from hintgate.app.auth.principal import LOCAL, Principal, Role
from hintgate.app.calibration.certificates.service import Certificates
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.documents.service import Documents
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.reviews.queue import Queue
from hintgate.app.reviews.schemas import Selection
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.runs.schemas import Ask
from hintgate.app.runs.service import Runs
from hintgate.app.runs.worker import Worker
from hintgate.corpus.attributes import Scope
from hintgate.errors import Forbidden, NotFound, StorageFailure
from hintgate.graph.budget import Budget
from hintgate.training.evaluation.certification import Point
from tests.standins import DOUBTFUL, JUNK, QUESTION, SURE, UNSUPPORTED, Script


async def ask(api, question=QUESTION, **more):
    return await api.post("/ask", json={"question": question, **more})


async def test_an_answer_comes_with_citations_scores_and_usage(api):
    response = await ask(api)
    run = response.json()
    assert (response.status_code, run["status"], run["short_answer"]) == (
        200,
        "answered",
        "27 days",
    )
    assert (run["confidence"], run["calibrated"], run["reviewed"]) == (0.95, False, False)
    (citation,) = run["citations"]
    assert (citation["document_id"], citation["title"], citation["location"]) == (
        "leave",
        "Leave",
        "line 1",
    )
    assert citation["quote"] in (await api.get("/documents/leave")).json()["text"]
    assert run["steps"][-1]["scores"] == {"support": 0.95, "answer": 0.95}
    assert run["usage"]["model_calls"] == 1
    assert (await api.get(f"/ask/{run['id']}")).json() == run


async def test_wait_zero_returns_once_the_run_is_stored(api, services, scorer):
    scorer.gate = asyncio.Event()
    response = await ask(api, wait=0)
    assert (response.status_code, response.json()["status"]) == (202, "running")
    await scorer.checking.wait()
    midway = await api.get(response.headers["Location"])
    assert (midway.status_code, midway.json()["answer"]) == (200, None)
    assert "27 days" not in midway.text
    scorer.gate.set()
    await services[Runs].get(LOCAL, response.json()["id"], 30)
    assert (await api.get(response.headers["Location"])).json()["status"] == "answered"


async def test_an_abstention_shows_the_closest_passages_and_opens_no_review(api, scorer):
    scorer.verdicts = Script(JUNK)
    run = (await ask(api)).json()
    assert (run["status"], run["answer"], run["citations"]) == ("abstained", None, [])
    assert run["closest"][0]["document_id"] == "leave"
    assert (await api.get("/reviews")).json()["items"] == []


async def test_nothing_made_from_a_withheld_draft_reaches_the_asker(api, scorer, generator):
    scorer.verdicts, generator.replies = Script(UNSUPPORTED, DOUBTFUL), Script("telemetry")
    response = await ask(api, "Who leads the owner of the Beacon service?")
    assert "hint_search" in [step["node"] for step in response.json()["steps"]]
    assert "telemetry" not in str(response.json() | {"closest": "the documents' own words"}).lower()
    review = (await api.get(f"/reviews/{response.json()['review_id']}")).json()
    assert "telemetry" in json.dumps(review["steps"])


async def test_a_scorer_failure_releases_nothing(api, scorer):
    scorer.verdicts = Script(RuntimeError("choked on 27 days"))
    response = await ask(api)
    assert (response.status_code, response.json()["status"]) == (200, "failed")
    assert "scorer failed" in response.json()["reason"]
    assert "27 days" not in response.text


async def test_a_source_replaced_during_a_run_is_not_quoted(api, services, scorer, generator):
    scorer.gate, generator.replies = asyncio.Event(), Script("27 days", "30 days")
    asking = asyncio.create_task(ask(api))
    await scorer.checking.wait()
    await api.put("/documents/leave", content="Employees get 30 days of annual leave.")
    scorer.gate.set()
    assert (await asking).json()[
        "answer"
    ] == "30 days\n\n**leave**\n\nEmployees get 30 days of annual leave."


async def test_graph_state_is_kept_only_while_a_review_waits(api, services, pending, home):
    def threads():
        with closing(sqlite3.connect(home / "graph-state.sqlite")) as saved:
            return saved.execute("SELECT DISTINCT thread_id FROM checkpoints").fetchall()

    assert threads() == [(f"{pending['id']}.1",)]
    await api.post(f"/reviews/{pending['review_id']}/decision", json={"action": "reject"})
    await services[Worker].until_idle()
    assert threads() == []


async def test_an_asker_sees_neither_reviews_nor_other_peoples_runs(api, services):
    ann, bo = Principal("ann", Role.ASKER), Principal("bo", Role.ASKER)
    run = await services[Runs].ask(ann, Ask(question=QUESTION))
    assert (await services[Runs].get(ann, run.id)).status == "answered"
    with pytest.raises(NotFound):
        await services[Runs].get(bo, run.id)
    with pytest.raises(Forbidden):
        await services[Queue].reviews(ann, Selection())


async def test_search_returns_passages_best_first_and_writes_nothing(api, generator):
    found = (await api.post("/search", json={"question": QUESTION, "k": 3})).json()
    scores = [passage["score"] for passage in found["passages"]]
    assert (len(scores), scores) == (3, sorted(scores, reverse=True))
    assert found["passages"][0]["text"] == "Employees get 27 days of annual leave."
    assert (found["sufficiency"], generator.prompts) == (0.9, [])


async def test_a_passage_replaced_between_two_steps_is_found_again(api, services, scorer):
    grade, fixed = scorer.grade, "Employees get 27 days of annual leave, paid."

    async def replace_and_grade(request):
        if request.evidence:
            scorer.grade = grade
            await api.put("/documents/leave", content=fixed)
            await services[Documents].wait_until_indexed("default")
        return await grade(request)

    scorer.grade = replace_and_grade
    assert (await ask(api)).json()["citations"][0]["quote"] == fixed


async def test_scores_from_another_checkpoint_release_nothing(api, scorer):
    scorer.verdicts = Script(SURE.model_copy(update={"checkpoint": "newer"}))
    assert (await ask(api)).json()["status"] == "pending_review"


async def test_a_certificate_ends_with_its_checkpoint(api, services, engine, scorer):
    promoted = PromotedCheckpoint(services[Database], engine.checkpoints)
    gatekeeper = Gatekeeper(
        services[Database], engine.agent, engine.policy_name, promoted, Settings()
    )
    start = await gatekeeper.first_state("", "default", "hint", Budget(), Scope())
    await Certificates(services[Database], gatekeeper, Settings()).certify(
        LOCAL, start, Point(0.4, 50, 1), 0.1
    )
    assert (await ask(api)).json()["calibrated"]
    await api.put("/documents/a?collection=other", content="Leave is 27 days.")
    assert not (await ask(api, collection="other")).json()["calibrated"]
    scorer.info = scorer.info.model_copy(update={"checkpoint": "newer"})
    assert not (await ask(api)).json()["calibrated"]


async def test_a_run_survives_the_loss_of_any_write_of_graph_state(
    either_database, api, services, monkeypatch
):
    saver = services[BackgroundWork].housekeeping._graph_state.saver
    outage = (
        StorageFailure("Down.", "Wait.")
        if services[Database].shared
        else sqlite3.OperationalError()
    )
    save, faults = saver.aput, []

    async def failing(*given):
        if faults and faults.pop():
            raise outage
        return await save(*given)

    monkeypatch.setattr(StorageFailure, "retry_after", 0)
    monkeypatch.setattr(saver, "aput", failing)
    for faults[:] in [*([True] + [False] * before for before in range(6)), [True] * 14]:
        run = (await ask(api)).json()
        assert (run["status"], faults) == ("answered", [])
        assert [step["node"] for step in run["steps"]] == ["retrieve", "grade", "generate", "check"]
