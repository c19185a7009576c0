"""Questions on one replica, against what another does at the same moment."""

import asyncio
import json
from unittest.mock import AsyncMock

import psycopg
import pytest
from sqlalchemy import func, select

from hintgate.app.db import locks
from hintgate.app.db.database import Database
from hintgate.app.db.tables import GraphCheckpointRow, ProvenanceRow, ReviewRow, RunRow, TallyRow
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.runs import readiness
from hintgate.app.runs.runner import Runner
from hintgate.app.runs.worker import Worker
from tests.app.reviewing import ask
from tests.races import held_before_commit
from tests.standins import DOUBTFUL, QUESTION, Script

LEAVE = {"documents": [{"id": "leave", "text": "Employees get 27 days of annual leave."}]}


@pytest.fixture
async def pair(replica):
    one, other = await replica(), await replica()
    await one.post("/documents", json=LEAVE)
    return one, other


async def values(api, query):
    return await api.services[Database].read(lambda session: session.scalars(query).all())


async def test_a_replica_stuck_in_a_release_holds_up_no_question_upload_or_deletion(pair):
    one, other = pair
    async with held_before_commit(one, "INSERT INTO untallied") as held:
        stuck = await held.start(ask(one))
        assert (await ask(other))["status"] == "answered"
        added = await other.post("/documents", json={"documents": [{"id": "b", "text": "Pens."}]})
        assert added.json()["documents"][0]["status"] == "ready"
        assert (await other.delete("/documents/b")).is_success
        assert not stuck.done()
    assert (await stuck)["status"] == "answered"


async def test_a_source_deleted_during_a_release_takes_its_quote_with_it(pair):
    one, other = pair
    async with held_before_commit(one, "INSERT INTO untallied") as held:
        asking = await held.start(ask(one))
        deleting = await held.race(other.delete("/documents/leave"))
    run, _ = await asyncio.gather(asking, deleting)
    assert "27 days" not in (await one.get(f"/ask/{run['id']}")).text


async def test_a_release_waits_for_a_change_to_its_source_and_then_quotes_the_new_text(pair):
    one, other = pair
    async with held_before_commit(other, "UPDATE documents") as held:
        new = other.put("/documents/leave", content="Employees get 30 days of annual leave.")
        uploading = await held.start(new)
        asking = await held.race(ask(one))
    run, _ = await asyncio.gather(asking, uploading)
    assert "Employees get 27" not in (run["answer"] or "")


async def test_a_follow_up_does_not_escape_a_narrowing_that_comes_at_the_same_moment(pair):
    one, other = pair
    first = await ask(one)
    async with held_before_commit(one, "INSERT INTO runs") as held:
        body = {"question": "Thanks!", "follows": first["id"]}
        following = await held.start(one.post("/ask", json=body))
        narrowing = await held.race(other.patch("/documents/leave", json={"groups": ["hr"]}))
    assert all(reply.is_success for reply in await asyncio.gather(following, narrowing))
    readers = select(ProvenanceRow.readers_now).filter_by(document_id="leave")
    assert set(await values(one, readers)) == {"\nhr\n"}


async def test_one_key_sent_to_two_replicas_at_once_starts_one_run(pair):
    request = {"json": {"question": QUESTION}, "headers": {"Idempotency-Key": "a"}}
    async with held_before_commit(pair[0], "INSERT INTO runs") as held:
        first = await held.start(pair[0].post("/ask", **request))
        second = await held.race(pair[1].post("/ask", **request))
    ids = [reply.json()["id"] for reply in await asyncio.gather(first, second)]
    assert ids == await values(pair[0], select(RunRow.id)) * 2


async def test_a_burst_on_two_replicas_does_not_overshoot_the_queue_limit(replica, pair):
    takers = [await replica(works=False, queue_limit=5) for _ in range(2)]
    body = {"question": QUESTION, "wait": 0}
    replies = await asyncio.gather(*(api.post("/ask", json=body) for api in takers * 10))
    assert sorted(reply.status_code for reply in replies) == [202] * 5 + [429] * 15


async def test_workers_share_a_backlog_and_each_run_is_done_and_counted_once(replica, pair):
    front = await replica(works=False)
    runs = [await ask(front, wait=0) for _ in range(12)]
    await asyncio.gather(*(api.services[BackgroundWork].get_ready() for api in pair))
    for run in runs:
        assert (await front.get(f"/ask/{run['id']}?wait=60")).json()["status"] == "answered"
    assert await values(front, select(RunRow.lease)) == [1] * 12
    before = (await front.get("/dashboard")).json()["total"]
    await asyncio.gather(*(api.services[BackgroundWork].housekeeping.sweep() for api in pair))
    tallied = select(func.sum(TallyRow.total)).filter_by(metric="runs", span=24)
    assert await values(front, tallied) == [12]
    assert (await front.get("/dashboard")).json()["total"]["runs"] == before["runs"] == 12


async def test_a_replica_that_cannot_write_says_that_it_is_not_ready(
    replica, in_postgresql, monkeypatch
):
    api = await replica()
    await api.services[BackgroundWork].get_ready()
    assert (await api.get("/readyz")).status_code == 200
    with psycopg.connect(in_postgresql) as outsider, monkeypatch.context() as patched:
        patched.setattr(readiness, "SECONDS", 0.2)
        outsider.execute("LOCK TABLE runs IN EXCLUSIVE MODE")  # which still lets it read
        assert "database has not answered" in (await api.get("/readyz")).json()["cause"]
    assert (await api.get("/readyz")).status_code == 200
    with psycopg.connect(in_postgresql, autocommit=True) as outsider:
        name = outsider.info.dbname
        outsider.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    api.services[Database].engine.dispose()
    assert (await api.get("/readyz")).status_code == 503
    with psycopg.connect(in_postgresql, autocommit=True) as outsider:
        outsider.execute("SET default_transaction_read_only = off")
        outsider.execute(f"ALTER DATABASE {name} RESET ALL")
    api.services[Database].engine.dispose()


async def test_a_replica_whose_index_is_down_says_that_it_is_not_ready(replica, qdrant):
    api = await replica()
    await api.services[BackgroundWork].get_ready()
    qdrant.down = True
    assert "Qdrant" in (await api.get("/readyz")).json()["cause"]


async def test_a_collection_that_is_locked_holds_up_no_other(pair, in_postgresql):
    api, _ = pair
    await api.services[BackgroundWork].get_ready()
    await api.post("/documents?collection=other", json=LEAVE)
    with psycopg.connect(in_postgresql) as erasing:
        erasing.execute(f"SELECT {locks.collection_call('default', alone=True)}")
        waiting = [asyncio.create_task(ask(api, wait=0)) for _ in range(8)]
        uploads = (api.put(f"/documents/{number}", content="Pens.") for number in range(14))
        waiting += map(asyncio.create_task, uploads)
        await asyncio.wait(waiting, timeout=0.3)
        assert (await ask(api, collection="other"))["status"] == "answered"
        assert not any(task.done() for task in waiting)
    await asyncio.gather(*waiting)


async def test_a_worker_that_has_not_noticed_an_erasure_stores_no_graph_state(pair, monkeypatch):
    one, other = pair
    one.scorer.gate = asyncio.Event()
    await ask(one, wait=0)
    await one.scorer.checking.wait()
    for api in pair:
        api.services[Worker].draining = True  # so that nobody starts the run again
    await other.post("/erasures", json={"document_id": "leave"})
    monkeypatch.setattr(Runner, "abandon", AsyncMock())  # as if it were killed before that
    one.scorer.gate.set()
    await one.services[Worker].until_idle()
    assert await values(one, select(GraphCheckpointRow.thread)) == []


async def test_an_erasure_reaches_what_the_last_release_stored_during_an_upgrade(
    pair, in_postgresql
):
    with psycopg.connect(in_postgresql, autocommit=True) as old:
        old.execute("CREATE TABLE checkpoint_blobs (thread_id text)")
        old.execute("INSERT INTO checkpoint_blobs VALUES (%s), ('not ours')", [f"{'a' * 32}.1"])
        await pair[0].post("/erasures", json={"document_id": "leave"})
        assert old.execute("SELECT * FROM checkpoint_blobs").fetchall() == [("not ours",)]


async def test_erasing_a_file_reaches_a_run_that_read_a_row_just_before_its_deletion(replica):
    api = await replica()
    await api.put("/documents/faq.jsonl", content=json.dumps(LEAVE["documents"][0]))
    await api.get("/collections/default?wait=60")
    api.scorer.verdicts, api.scorer.gate = Script(DOUBTFUL), asyncio.Event()
    asking = asyncio.create_task(ask(api))
    await api.scorer.checking.wait()
    await api.delete("/documents/faq.jsonl")
    api.scorer.gate.set()
    await asking
    assert (await api.post("/erasures", json={"document_id": "faq.jsonl"})).json()["runs"] == 1
    assert "27 days" not in str(await values(api, select(ReviewRow.state)))
