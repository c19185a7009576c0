"""Replicas index together on one PostgreSQL, and some of them freeze."""

import asyncio
import os
import random
from functools import partial

import pytest
from sqlalchemy import func, select

from hintgate.app.cli.client import connect
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.db.tables import DocumentRow, IndexLeaseRow, LeasedDocumentRow
from hintgate.app.documents import batches, revocations
from hintgate.app.documents.indexer import Indexer
from tests import standin_cli
from tests.app.documents.indexing import Stop, catch_up, corpus_of, frozen, indexed, lapse, put
from tests.races import held_before_commit

OLD, SLOW, NEW = "Leave is 20 days.", "Leave is 25 days.", "Leave is 27 days."


@pytest.fixture(params=["pgvector", "qdrant"])
def either_index(request):
    """The first has locks, under which it calls the fence, and the second has none."""
    request.getfixturevalue(request.param)


@pytest.fixture
async def pair(replica):
    """Neither indexes until it is told to, and no lease runs out by itself."""
    one, other = [await replica(works=False, lease_seconds=3600) for _ in range(2)]
    await put(other, "a.txt", OLD)
    await catch_up(other)
    return one, other


async def rows_of(api, table):
    return await api.services[Database].read(
        lambda db: db.scalar(select(func.count()).select_from(table))
    )


def stop_before_writing(api):
    index, stop = corpus_of(api).index, Stop()
    write = index.replace
    index.replace = lambda *arguments: (stop(), write(*arguments))
    return stop


async def replace(api):
    await put(api, "a.txt", NEW)
    await catch_up(api)
    return [NEW]


async def narrow(api):
    (await api.patch("/documents/a.txt", json={"groups": ["hr"]})).raise_for_status()
    return []


async def delete(api):
    (await api.delete("/documents/a.txt")).raise_for_status()
    return []


async def erase(api):
    (await api.post("/erasures", json={"document_id": "a.txt"})).raise_for_status()
    return []


async def start_afresh(api):
    (await api.delete("/collections/default")).raise_for_status()
    await put(api, "b.txt", NEW)
    await catch_up(api)
    return [NEW]


@pytest.mark.parametrize(
    ("either_index", "moment"),
    [("pgvector", "embedding"), ("qdrant", "past its fence")],
    indirect=["either_index"],
)
async def test_no_change_waits_for_a_frozen_worker_and_its_thaw_undoes_none(
    either_index, pair, moment
):
    one, other = pair
    for change in (replace, delete, erase, start_afresh, narrow):
        await other.delete("/documents/b.txt")
        await put(other, "a.txt", SLOW)
        async with frozen(one, moment):
            expected = await change(other)
            assert await indexed(other, groups=[]) == expected, change
        assert await indexed(other, groups=[]) == expected, change
    assert await indexed(other, groups=["hr"]) == [SLOW]
    assert await rows_of(other, LeasedDocumentRow) == 0


async def test_a_worker_that_was_taken_over_writes_the_rest_of_its_batch_and_no_more(pair):
    one, other = pair
    await put(other, "a.txt", SLOW)
    await put(other, "b.txt", NEW)
    async with frozen(one, "fence") as thaw:
        await delete(other)
        await thaw()
        assert await indexed(other) == []
    assert await indexed(other) == [NEW]
    assert len(corpus_of(one).embedder.embedded) == 2


async def test_the_late_write_of_a_worker_that_then_dies_is_undone(qdrant, pair):
    one, other = pair
    await put(other, "a.txt", SLOW)
    async with frozen(one, "past its fence") as thaw:
        await delete(other)
        await lapse(other)
        await catch_up(other)  # which finds nothing wrong, as yet
        await thaw()
        await lapse(other)
        await catch_up(other)
        assert await indexed(other) == []


async def test_workers_share_a_collection_and_inherit_what_a_frozen_one_held(pair, monkeypatch):
    one, other = pair
    monkeypatch.setattr(batches, "BATCH_DOCUMENTS", 1)
    await put(other, "b.txt", SLOW)
    await put(other, "c.txt", NEW)
    async with frozen(one, "embedding"):
        await catch_up(other)
        assert len(await indexed(other)) == 2
        await lapse(other)
        await catch_up(other)
        assert await indexed(other) == [OLD, SLOW, NEW]


async def test_a_new_replica_waits_for_a_lost_text_and_not_for_a_frozen_upload(pair):
    one, other = pair
    await put(other, "b.txt", SLOW)
    async with frozen(one, "fence"), asyncio.timeout(30):
        await other.services[Indexer].wait_until_whole()
    await narrow(other)
    waiting = asyncio.create_task(other.services[Indexer].wait_until_whole())
    assert not (await asyncio.wait([waiting], timeout=0.1))[0]
    await catch_up(other)
    await waiting


async def test_neither_a_graph_nor_a_purge_holds_up_the_replica_that_makes_it(replica):
    api, building, purging = await replica(), Stop(), Stop()
    index = corpus_of(api).index
    index.optimize, index.purge_deleted = (lambda _: building()), (lambda _: purging())
    await put(api, "a.txt", OLD)
    await building.reached()
    erasing = asyncio.create_task(erase(api))
    try:
        await purging.reached()
        await put(api, "b.txt", NEW)
        await api.get("/collections/default?wait=10")
        assert await indexed(api) == [NEW]
    finally:
        building.let_go()
        purging.let_go()
        await erasing


async def test_a_command_indexes_only_once_it_waits_for_the_index(replica, monkeypatch):
    monkeypatch.setattr("hintgate.app.bootstrap.engine.open_engine", standin_cli.open_engine)
    await put(api := await replica(works=False), "a.txt", NEW)
    for wait, texts in ((0, []), (30, [NEW])):
        async with connect(Settings()) as client:
            await client.call("GET", "/collections/default", wait=wait)
        assert await indexed(api) == texts


async def test_a_slow_worker_keeps_its_lease(replica):
    slow, other = await replica(works=False, lease_seconds=1), await replica(works=False)
    await put(other, "a.txt", SLOW)
    until = select(IndexLeaseRow.until)
    async with frozen(slow, "embedding"), asyncio.timeout(30):
        first = await other.services[Database].read(lambda db: db.scalar(until))
        while await other.services[Database].read(lambda db: db.scalar(until)) == first:
            await asyncio.sleep(0.1)


async def test_a_claim_passes_over_what_another_is_claiming(pair, monkeypatch):
    one, other = pair
    monkeypatch.setattr(batches, "BATCH_DOCUMENTS", 1)
    await put(other, "b.txt", SLOW)
    await put(other, "c.txt", NEW)
    async with held_before_commit(one, "INSERT INTO leased_documents") as held:
        first = await held.start(catch_up(one))
        second = await held.race(catch_up(other))
        assert len(await indexed(other)) == 2
    await asyncio.gather(first, second)
    assert len(corpus_of(one).embedder.embedded) == 1
    assert await indexed(other) == [OLD, SLOW, NEW]


async def test_a_deletion_returns_only_when_it_is_in_the_index_whoever_began_it(pair, monkeypatch):
    one, _ = pair
    monkeypatch.setattr(revocations, "_PATIENCE_SECONDS", 0.1)
    stops, deletions = [], []
    for api in pair:  # the second takes it over from the first, and stays frozen
        stops.append(stop_before_writing(api))
        deletions.append(asyncio.create_task(api.delete("/documents/a.txt")))
        await stops[-1].reached()
    stops[0].let_go()
    assert ((await deletions[0]).status_code, await indexed(one)) == (204, [])
    stops[1].let_go()
    assert (await deletions[1]).status_code == 204


async def test_an_upload_in_the_place_of_a_deletion_under_way_does_not_keep_its_text(pair):
    one, other = pair
    stop = stop_before_writing(one)
    deleting = asyncio.create_task(delete(one))
    await stop.reached()
    await put(other, "a.txt", " ")
    stop.let_go()
    await deleting
    await catch_up(other)
    stored = (await other.get("/documents/a.txt")).json()
    assert (stored["status"], stored["text"], await indexed(other)) == ("failed", None, [])


async def test_a_narrowing_never_gives_an_earlier_text_to_the_later_one_s_readers(pair):
    one, other = pair
    await put(other, "a.txt", OLD, groups="board")
    await catch_up(other)
    await put(other, "a.txt", NEW, groups="*")
    async with frozen(one, "fence"):  # the row has the new text, and the index the old
        await narrow(other)
        assert await indexed(other, groups=["hr"]) == []
    assert await indexed(other, groups=["hr"]) == [NEW]


async def test_a_frozen_promotion_holds_up_no_change_and_loses_none(either_index, pair):
    one, other = pair
    await put(other, "b.txt", SLOW)
    await catch_up(other)
    await other.post("/collections/default/reindex", json={"embedder": "english"})
    async with frozen(one, "past its fence", "promote") as thaw:
        await narrow(other)
        await other.delete("/documents/b.txt")
        await put(other, "c.txt", NEW)
        await catch_up(other)
        assert await indexed(other, groups=[]) == [NEW]
        await thaw()
        assert set(await indexed(other, groups=[])) <= {NEW}
    assert (await indexed(other, groups=[]), await indexed(other)) == ([NEW], [OLD, NEW])
    assert (await other.get("/collections/default")).json()["rebuilding_with"] is None


async def test_a_promotion_that_comes_after_another_has_made_it_empties_nothing(qdrant, pair):
    one, other = pair
    await other.post("/collections/default/reindex")
    async with frozen(one, "past its fence", "promote"):
        await lapse(other)
        await catch_up(other)
        assert (await other.get("/collections/default")).json()["rebuilding_with"] is None
    assert await indexed(other) == [OLD]


async def test_deleting_a_file_finds_the_rows_that_are_being_stored(pair):
    one, other = pair
    await put(other, "faq.jsonl", '{"id": "row", "text": "Apples."}')
    async with held_before_commit(one, "INSERT INTO documents") as held:
        indexing = await held.start(catch_up(one))
        deleting = await held.race(other.delete("/documents/faq.jsonl"))
    await asyncio.gather(indexing, deleting)
    assert (await indexed(other), await rows_of(other, DocumentRow)) == ([OLD], 1)


async def test_after_any_interleaving_the_index_equals_the_rows(either_index, replica, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_DOCUMENTS", 2)
    replicas = [await replica() for _ in range(3)]
    await put(replicas[0], "0.txt", OLD)

    async def change(api, chance):
        for _ in range(6):
            path, text = f"/documents/{chance.randrange(4)}.txt", f"Leave {chance.random()}."
            groups = chance.choice([["*"], ["hr"], ["it"], ["hr", "it"]])
            request = chance.choices(
                [
                    partial(api.put, path, content=text),
                    partial(api.patch, path, json={"groups": groups}),
                    partial(api.delete, path),
                    partial(api.post, "/collections/default/reindex"),
                    partial(lapse, api),
                ],
                weights=[10, 5, 3, 1, 1],
            )[0]
            reply = await request()
            assert reply is None or reply.status_code in (200, 202, 204, 404, 409), reply.text

    seed = int(os.environ.get("TEST_SEED", 0))
    await asyncio.gather(
        *(change(api, random.Random(seed * 3 + n)) for n, api in enumerate(replicas))
    )
    api = replicas[0]
    async with asyncio.timeout(60):
        while (
            await rows_of(api, IndexLeaseRow)
            or (await api.get("/collections/default?wait=60")).json()["indexing"]
        ):
            await asyncio.sleep(0.1)
    await api.get("/collections/default?wait=60")
    stored = select(DocumentRow.text, DocumentRow.attributes)
    rows = await api.services[Database].read(lambda session: session.execute(stored).all())
    for group in ("hr", "it", "others"):
        readable = [text for text, limits in rows if group in limits.get("groups", [group])]
        assert await indexed(api, groups=[group]) == sorted(readable)
