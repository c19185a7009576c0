import asyncio
import json
import os
import subprocess

import pytest
from sqlalchemy import select, text

from hintgate.app.db.database import Base, Database
from hintgate.app.db.tables import RunRow
from hintgate.app.maintenance import scrubbing
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.maintenance.erasure import Erasure
from hintgate.app.runs.worker import Worker
from tests.app.auth.test_secret import ASKED, SECRET, VAULT
from tests.app.reviewing import ask, backdate, decide, items
from tests.standins import DOUBTFUL, JUNK, SURE, Script

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.fixture
def settings():
    return {"audit_rate": 1, "retention_days": 30}


@pytest.fixture
async def vault(api, generator):
    generator.replies = Script(SECRET)
    await api.post("/documents", json={"documents": [VAULT]})


async def erase(api, document_id="vault"):
    return (await api.post("/erasures", json={"document_id": document_id})).json()


async def copies(services, home):
    """The tables and files that have the secret in them, in use or not."""
    found = subprocess.run(["grep", "-rilF", SECRET, home], capture_output=True, text=True)  # noqa: ASYNC221
    tables = [*Base.metadata.tables]

    def holding(session):
        rows = {name: session.execute(text(f"SELECT * FROM {name}")).all() for name in tables}
        return {name for name in tables if SECRET in repr(list(map(tuple, rows[name]))).lower()}

    files = {os.path.relpath(path, home).split("/")[0] for path in found.stdout.split()}
    return files | await services[Database].read(holding)


async def test_no_copy_of_an_erased_document_is_left(api, services, scorer, vault, home):
    answered = await ask(api, ASKED, conversation_id="talk")
    await ask(api, "How many days of annual leave does it get?", conversation_id="talk")
    scorer.verdicts = Script(DOUBTFUL)
    pending, edited = await ask(api, "Which vault code word is in use?"), await ask(api, ASKED)
    await decide(api, edited, action="edit", answer=f"It is {SECRET}.", reuse=True)
    assert (await ask(api, ASKED))["reused_from"]
    scorer.verdicts = Script(JUNK)
    assert (await ask(api, "Is there a vault word?"))["closest"]
    await services[Erasure]._hints.put("key", SECRET, 60)
    before = await copies(services, home)
    assert before >= {
        "runs",
        "reviews",
        "audits",
        "answers",
        "documents",
        "index",
        "hint-cache.sqlite",
    }
    assert before & {"graph_checkpoints", "graph-state.sqlite", "graph-state.sqlite-wal"}

    assert await erase(api) == {"known": True, "runs": 6}
    assert await copies(services, home) == set()
    stream = (await api.get(f"/ask/{answered['id']}/events")).text
    assert ("[erased]" in stream, SECRET in stream.lower()) == (True, False)
    assert (await api.get(f"/console/reviews/{pending['review_id']}")).status_code == 200
    assert (await decide(api, pending, action="approve")).status_code == 409
    assert (await decide(api, pending, action="edit", answer="Ask HR.")).json()[
        "answer"
    ] == "Ask HR."
    scorer.verdicts = Script(SURE)
    assert (await ask(api))["citations"][0]["document_id"] == "leave"


async def test_a_run_under_way_does_not_bring_the_text_back(api, services, scorer, vault, home):
    scorer.gate = asyncio.Event()
    run = await ask(api, ASKED, wait=0)
    await scorer.checking.wait()
    await erase(api)
    scorer.gate.set()
    await services[Worker].until_idle()
    assert (await api.get(f"/ask/{run['id']}")).json()["status"] in ("answered", "abstained")
    assert await copies(services, home) == set()


async def test_a_deleted_document_or_a_files_rows_can_be_erased_and_others_stay(api, vault):
    await api.put("/documents/rows.jsonl", content='{"id": "r", "text": "Zebras have 12 stripes."}')
    await api.get("/collections/default?wait=60")
    runs = [
        await ask(api, question)
        for question in (ASKED, "Zebras have stripes?", "Who heads Kestrel?")
    ]
    await api.delete("/documents/vault")
    assert [
        (await erase(api, document_id))["known"] for document_id in ("vault", "rows.jsonl", "typo")
    ] == [
        True,
        True,
        False,
    ]
    answers = [(await api.get(f"/ask/{run['id']}")).json()["answer"] for run in runs]
    assert answers == ["[erased]", "[erased]", runs[2]["answer"]]


async def test_retention_removes_old_ended_runs_and_never_a_pending_review(api, services, scorer):
    await ask(api)
    await api.post(
        f"/audits/{(await items(api, '/audits'))[0]['id']}/verdict", json={"right": True}
    )
    unaudited = await ask(api)
    scorer.verdicts = Script(DOUBTFUL)
    await decide(api, await ask(api), action="reject")
    pending, decided_late = await ask(api), await ask(api, "Who heads Kestrel?")
    await services[Worker].until_idle()
    for column in (RunRow.created_at, RunRow.updated_at):
        await backdate(services, column, days=31)
    await decide(api, decided_late, action="reject")
    await services[BackgroundWork].sender.send_due()
    await services[BackgroundWork].housekeeping.sweep()
    kept = await services[Database].read(lambda session: set(session.scalars(select(RunRow.id))))
    assert kept == {unaudited["id"], pending["id"], decided_late["id"]}
    assert (await api.get("/dashboard")).json()["total"]["runs"] == 5
    assert (await decide(api, pending, action="approve")).json()["short_answer"] == "27 days"


@pytest.mark.parametrize("named", ["row", "rows.jsonl"])
async def test_a_row_is_erased_by_its_id_or_by_its_former_files(
    api, services, generator, home, named
):
    generator.replies = Script(SECRET)
    row, other = (
        json.dumps({"id": row_id, "text": row_text})
        for row_id, row_text in (("row", VAULT["text"]), ("b", "B."))
    )
    for content in [f"{row}\n{other}", other][: 1 + (named != "row")]:
        await api.put("/documents/rows.jsonl", content=content)
        await api.get("/collections/default?wait=60")
        generator.replies = Script(SECRET if row in content else "B")
        await ask(api, ASKED)
    assert (await erase(api, named))["runs"]
    assert await copies(services, home) == set()


async def test_a_decision_does_not_bring_the_text_back_from_graph_state(
    api, services, scorer, vault
):
    scorer.verdicts = Script(DOUBTFUL)
    pending = await ask(api, ASKED)
    await services[Database].write(lambda session: scrubbing.erase(session, "default", "vault"))
    assert SECRET not in (await decide(api, pending, action="reject")).text.lower()


async def test_a_follow_up_stays_one_after_an_erasure(api, scorer, vault):
    await ask(api, ASKED, conversation_id="talk")
    scorer.verdicts = Script(DOUBTFUL)
    run = await ask(api, "How many days of annual leave does it get?", conversation_id="talk")
    await erase(api)
    assert (await decide(api, run, action="edit", answer="None.")).json()["answer"] == "None."
    assert await items(api, "/answers") == []


async def test_a_deleted_answer_leaves_no_record_of_its_sources(api, services, pending):
    await decide(api, pending, action="approve")
    subjects = text("SELECT DISTINCT subject FROM readings")
    assert len(await services[Database].read(lambda session: session.scalars(subjects).all())) == 2
    await api.delete("/collections/default")
    assert await services[Database].read(lambda session: session.scalars(subjects).all()) == [
        pending["id"]
    ]
