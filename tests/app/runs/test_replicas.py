"""Several services in one process, on one PostgreSQL, with pgvector or a stand-in Qdrant."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from sqlalchemy import text, update

from hintgate.app.bootstrap.services import open_services
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CheckpointRow, RunRow
from hintgate.app.documents.index_use import index_named_by
from hintgate.app.documents.indexer import Indexer
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.worker import Worker
from hintgate.corpus.search import Corpus
from tests import standins
from tests.app.reviewing import ask, decide, items
from tests.processes import cli, eventually, server
from tests.standins import DOUBTFUL, QUESTION, Script

LEAVE = {"documents": [{"id": "leave", "text": "Employees get 27 days of annual leave."}]}


async def threads(api):
    saved = text("SELECT thread FROM graph_checkpoints")
    return await api.services[Database].read(lambda session: session.scalars(saved).all())


async def stuck_in_check(api):
    await api.post("/documents", json=LEAVE)
    api.scorer.gate = asyncio.Event()
    run = await ask(api, wait=0)
    await api.scorer.checking.wait()
    return run


@pytest.mark.parametrize("redis", ["without", "with", "lost"])
async def test_any_replica_takes_streams_and_resumes_what_a_worker_drives(
    replica, redis_server, redis
):
    shared = {} if redis == "without" else {"redis_url": redis_server.url()}
    one, other, worker = [await replica(works, **shared) for works in (False, False, True)]
    await worker.services[BackgroundWork].get_ready()
    if redis == "lost":
        redis_server.stop()
    worker.scorer.verdicts = Script(DOUBTFUL)
    assert (await one.post("/documents", json=LEAVE)).json()["documents"][0]["status"] == "ready"
    run = await ask(one)
    stream = asyncio.create_task(one.get(f"/ask/{run['id']}/events"))
    assert (await decide(other, run, action="approve")).json()["short_answer"] == "27 days"
    assert "27 days" in (await stream).text.partition("event: result")[2]
    assert one.scorer.requests == other.scorer.requests == []


async def test_a_worker_that_lost_its_lease_cannot_affect_the_run(replica):
    frozen, heir = await replica(lease_seconds=3600), await replica()
    run = await stuck_in_check(frozen)
    heir.scorer.verdicts = Script(DOUBTFUL)
    lapsed = update(RunRow).values(leased_until=RunRow.created_at)
    await heir.services[Database].write(lambda session: session.execute(lapsed))
    await heir.services[BackgroundWork].get_ready()
    handed_on = (await heir.get(f"/ask/{run['id']}?wait=60")).json()
    assert [type(request).__name__ for request in heir.scorer.requests] == [
        "CheckRequest"
    ]  # not from the start

    frozen.scorer.gate.set()  # it wakes, and is sure of its draft
    await frozen.services[Worker].until_idle()
    assert (await heir.get(f"/ask/{run['id']}")).json() == handed_on
    assert await threads(heir) == [f"{run['id']}.2"]
    assert (await decide(frozen, handed_on, action="reject")).json()["status"] == "rejected"


async def test_a_slow_run_keeps_its_lease(replica):
    slow, other = await replica(lease_seconds=4), await replica()
    run = await stuck_in_check(slow)
    await other.services[BackgroundWork].get_ready()
    assert (await other.get(f"/ask/{run['id']}?wait=7")).json()["status"] == "running"
    assert other.scorer.requests == []


@pytest.mark.parametrize("in_time", [True, False])
async def test_a_drain_finishes_its_runs_or_hands_them_back(replica, in_time):
    leaving = await replica(drain_seconds=600 if in_time else 0, lease_seconds=3600)
    run, staying = await stuck_in_check(leaving), await replica()
    await staying.services[BackgroundWork].get_ready()
    draining = asyncio.create_task(leaving.services[BackgroundWork].drain())
    await asyncio.sleep(0)
    assert "stopping" in (await leaving.get("/readyz")).json()["cause"]
    if in_time:
        leaving.scorer.gate.set()
    await draining
    assert (await staying.get(f"/ask/{run['id']}?wait=60")).json()["status"] == "answered"
    assert bool(staying.scorer.requests) != in_time


async def test_a_full_queue_refuses_new_questions_but_no_repeat_or_decision(replica):
    api = await replica(queue_limit=1)
    await api.post("/documents", json=LEAVE)
    api.scorer.verdicts = Script(DOUBTFUL)
    pending, api.scorer.gate = await ask(api), asyncio.Event()
    body = {"question": QUESTION, "wait": 0}
    replies = [await api.post("/ask", json=body, headers={"Idempotency-Key": key}) for key in "aba"]
    assert [reply.status_code for reply in replies] == [202, 429, 202]
    assert int(replies[1].headers["retry-after"]) > 0
    assert (await decide(api, pending, action="reject")).json()["status"] == "rejected"


async def test_every_replica_takes_up_a_promotion_and_its_rollback(replica):
    one, other = await replica(), await replica()
    await one.post("/documents", json=LEAVE)
    new = one.services[PromotedCheckpoint].base
    files = {"manifest": new.manifest.model_dump_json(), "arrays": new.arrays}
    row = CheckpointRow(
        version=new.version, base=new.version, promoted_by="a", comparisons=[], **files
    )
    await one.services[Database].write(lambda session: session.add(row))
    await ask(other)
    await one.post("/checkpoints/rollback")
    await other.post("/check", json={"answer": "Yes.", "context": "Yes."})
    assert [checkpoint and checkpoint.version for checkpoint in other.adopted] == [
        new.version,
        None,
    ]


async def test_replicas_share_one_rate(replica, redis_server, monkeypatch):
    monkeypatch.setattr("hintgate.app.auth.rate_limit._WINDOW", 10**8)
    both = [await replica(rate_limit=3, redis_url=redis_server.url()) for _ in range(2)]
    assert [(await client.get("/collections")).status_code for client in both * 2] == [
        200,
        200,
        200,
        429,
    ]


async def test_replicas_that_start_together_on_an_empty_database_all_come_up(
    in_postgresql, pgvector
):
    def start():
        async def ready():
            settings = Settings()
            async with AsyncExitStack() as stack:
                corpus = Corpus(Stores(settings, stack).index(None), standins.WordEmbedder())
                async with open_services(
                    settings, standins.engine_of(corpus, standins.ScriptedGenerator(), None)
                ):
                    return index_named_by(in_postgresql)

        return asyncio.run(ready())

    assert len(set(await asyncio.gather(*(asyncio.to_thread(start) for _ in range(4))))) == 1


async def test_an_outage_of_qdrant_fails_questions_and_discards_nothing(replica, qdrant):
    api = await replica()
    await api.post("/documents", json=LEAVE)
    qdrant.down = True
    assert "Qdrant server failed" in (await ask(api))["reason"]
    assert (await api.put("/documents/a.txt", content="Laptops last.")).status_code == 202
    qdrant.down = False
    await api.services[Indexer].catch_up()
    assert (await ask(api))["short_answer"] == "27 days"


async def test_a_server_with_sqs_says_there_that_there_is_work(replica, aws):
    sqs = aws("sqs")
    url = sqs.create_queue(QueueName="work")["QueueUrl"]
    api = await replica(works=False, sqs_url=url)
    await api.put("/documents/a.txt", content="Leave is 27 days.")
    await ask(api, wait=0)
    sent = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10)["Messages"]
    assert [message["Body"] for message in sent] == ["documents", "runs"]


async def test_uploads_are_kept_in_s3_for_as_long_as_they_are_needed(replica, aws):
    s3, here = aws("s3"), {"LocationConstraint": "ap-northeast-1"}
    s3.create_bucket(Bucket="team", CreateBucketConfiguration=here)
    api = await replica(documents_s3_uri="s3://team/uploads")

    async def stored():
        await api.services[BackgroundWork].housekeeping.sweep()
        keys = [blob["Key"] for blob in s3.list_objects_v2(Bucket="team").get("Contents", [])]
        return [s3.get_object(Bucket="team", Key=key)["Body"].read() for key in keys]

    for content in (b"Leave is 20 days.", b"Leave is 27 days.", b"Leave is 27 days."):
        await api.put("/documents/a.txt", content=content)
        await api.get("/collections/default?wait=60")
    assert [document["status"] for document in await items(api, "/documents")] == ["ready"]
    assert await stored() == [b"Leave is 27 days."]
    await api.delete("/collections/default")
    assert await stored() == []


def test_a_run_that_keeps_killing_workers_fails_and_others_go_on(
    in_postgresql, pgvector, monkeypatch
):
    monkeypatch.setenv("HINTGATE_LEASE_SECONDS", "1")
    with server("--no-worker") as api:
        with server(serves="worker") as worker:
            api.post("/documents", json=LEAVE)
            assert [worker.get(path).status_code for path in ("/metrics", "/reviews")] == [200, 404]
            worker.process.terminate()
            assert worker.process.wait(60) == 0
        asked = [{"question": question, "wait": 0} for question in (f"{QUESTION} poison", QUESTION)]
        paths = [api.post("/ask", json=body).headers["location"] for body in asked]
        for _ in range(5):
            cli("worker", status=-9)
        with server(serves="worker"):
            eventually(lambda: all(api.get(path).json()["status"] != "running" for path in paths))
        assert [api.get(path).json()["status"] for path in paths] == ["failed", "answered"]


async def test_a_lost_index_is_rebuilt_even_if_an_upload_comes_first(replica, qdrant):
    api = await replica()
    await api.post("/documents", json=LEAVE)
    for collection in qdrant.local.get_collections().collections:
        qdrant.local.delete_collection(collection.name)
    await api.post("/documents", json={"documents": [{"id": "b", "text": "Laptops last."}]})
    await api.get("/collections/default?wait=60")
    assert (await ask(api))["short_answer"] == "27 days"


async def test_an_index_that_hangs_holds_up_no_decision(replica, qdrant):
    api = await replica()
    await api.post("/documents", json=LEAVE)
    api.scorer.verdicts = Script(DOUBTFUL)
    pending = await ask(api)
    with qdrant.lock:
        sweeping = asyncio.create_task(api.services[Indexer].reconcile())
        await asyncio.sleep(0.5)
        assert (await decide(api, pending, action="reject")).json()["status"] == "rejected"
        assert not sweeping.done()
    await sweeping
