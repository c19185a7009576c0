"""What every hint cache, relay, counter and file store does. AWS is moto."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.settings import Settings
from hintgate.errors import Unavailable


@pytest.fixture
async def backends():
    async with AsyncExitStack() as stack:
        yield lambda **settings: Stores(Settings(**settings), stack).backends()


@pytest.fixture
def chosen(request):
    """The settings that choose an adapter, with its store made ready."""
    if request.param == "SQLite":
        return {}
    if request.param == "Redis":
        return {"redis_url": request.getfixturevalue("redis_server").url()}
    client = request.getfixturevalue("aws")(request.param.lower())
    if request.param == "SQS":
        url = client.create_queue(QueueName="work")["QueueUrl"]
        return {"sqs_url": url, "database_url": "postgresql://127.0.0.1:9/unused"}
    client.create_table(
        TableName="hints",
        KeySchema=[{"AttributeName": "query_hash", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "query_hash", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    return {"hint_table": "hints"}


async def until(condition):
    async with asyncio.timeout(60):
        while not await condition():
            await asyncio.sleep(0.05)


@asynccontextmanager
async def hearing(relay):
    heard = asyncio.Queue()
    listening = asyncio.create_task(relay.listen(heard.put_nowait))
    try:
        await until(lambda: asyncio.sleep(0, relay.listening))
        yield lambda: asyncio.wait_for(heard.get(), 60)
    finally:
        listening.cancel()
        await asyncio.wait([listening])


@pytest.mark.parametrize("chosen", ["SQLite", "Redis", "DynamoDB"], indirect=True)
class TestHintCache:
    async def test_another_process_gets_the_latest_hint(self, backends, chosen):
        one, other = backends(**chosen).hints, backends(**chosen).hints
        assert await other.get("key") is None
        for hint in ("old", '{"text": "休暇"}'):
            await one.put("key", hint, 60)
        assert (await other.get("key"), await other.get("Key")) == ('{"text": "休暇"}', None)

    async def test_a_hint_expires(self, backends, chosen):
        cache, began = backends(**chosen).hints, time.time()
        await cache.put("key", "hint", 1)

        async def gone():
            return await cache.get("key") is None

        await until(gone)
        assert time.time() >= began + 1

    async def test_clearing_leaves_none(self, backends, chosen):
        cache = backends(**chosen).hints
        for number in range(30):
            await cache.put(str(number), "hint", 60)
        await cache.clear()
        assert {await cache.get(str(number)) for number in range(30)} == {None}


@pytest.mark.parametrize(
    "unavailable", [{"redis_url": "redis://127.0.0.1:9"}, {"hint_table": "hints"}]
)
async def test_a_cache_that_is_unavailable_is_empty_but_cannot_be_cleared(backends, unavailable):
    cache = backends(**unavailable).hints
    await cache.put("key", "hint", 60)
    assert await cache.get("key") is None
    with pytest.raises(Unavailable, match="Check HINTGATE_"):
        await cache.clear()


@pytest.mark.parametrize("chosen", ["Redis", "SQS"], indirect=True)
async def test_a_relay_carries_topics_to_another_process(backends, chosen):
    one, other = (
        backend.events or backend.work for backend in (backends(**chosen), backends(**chosen))
    )
    async with hearing(other) as heard:
        for topic in ("runs", "stop 1f"):
            await one.publish(topic)
            assert await heard() == topic


async def test_a_relay_says_when_it_is_deaf_and_hears_again_after_a_restart(backends, redis_server):
    relay = backends(redis_url=redis_server.url()).events
    async with hearing(relay) as heard:
        redis_server.stop()
        await relay.publish("lost")
        await until(lambda: asyncio.sleep(0, not relay.listening))
        redis_server.start()
        await until(lambda: asyncio.sleep(0, relay.listening))
        await backends(redis_url=redis_server.url()).events.publish("runs")
        assert await heard() == "runs"


async def test_counts_are_shared_and_are_zero_in_an_outage(backends, redis_server):
    one, other = (backends(redis_url=redis_server.url()).counters for _ in range(2))
    assert [await counters.add("a", 60) for counters in (one, other, one)] == [1, 2, 3]
    assert await other.add("b", 60) == 1
    redis_server.stop()
    assert await one.add("a", 60) == 0


async def test_a_file_is_kept_until_it_is_deleted(backends, aws):
    files = backends(documents_s3_uri="s3://bucket/a/b").files
    with pytest.raises(Unavailable, match="NoSuchBucket"):
        files.put("key", b"")
    s3, here = aws("s3"), {"LocationConstraint": "ap-northeast-1"}
    s3.create_bucket(Bucket="bucket", CreateBucketConfiguration=here)
    files.put("key", b"\0\xff")
    assert (
        files.get("key")
        == s3.get_object(Bucket="bucket", Key="a/b/key")["Body"].read()
        == b"\0\xff"
    )
    for _ in range(2):
        files.delete("key")
    assert files.get("key") is None
