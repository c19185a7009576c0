"""Hints, wake-ups and counters in Redis. In an outage, each call returns nothing at once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from hintgate.errors import InvalidInput, Unavailable

log = logging.getLogger(__name__)

_HINT, _COUNT, _CHANNEL = "hintgate:hint:", "hintgate:count:", "hintgate:changes"
_TIMEOUT_SECONDS = 1.0
_RETRY_SECONDS = 2.0
_PING_SECONDS = 5.0
_FAILURES = (RedisError, OSError)


class RedisConnection:
    def __init__(self, url: str) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                max_connections=16,
                decode_responses=True,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1),  # for a connection from before a restart
            )
        except ValueError:
            raise InvalidInput("HINTGATE_REDIS_URL has a wrong option.", "Correct it.") from None
        self.client: Any = Redis.from_pool(pool)
        self._failed_at: float | None = None

    async def attempt(self, command: Callable[[Any], Awaitable[Any]]) -> Any:
        """The result, or None on a failure and briefly after, so none waits for a dead server."""
        if self._failed_at and time.monotonic() - self._failed_at < _RETRY_SECONDS:
            return None
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                result = await command(self.client)
        except _FAILURES as error:
            if not self._failed_at:
                log.warning("Redis failed (%s). Continuing without it", type(error).__name__)
            self._failed_at = time.monotonic()
            return None
        self._failed_at = None
        return result

    async def run_or_raise(self, command: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            async with asyncio.timeout(20):
                return await command(self.client)
        except _FAILURES as error:
            cause = f"Redis failed ({type(error).__name__})."
            raise Unavailable(cause, "Check HINTGATE_REDIS_URL, and try again.") from error

    async def aclose(self) -> None:
        await self.client.aclose()


class RedisHints:
    def __init__(self, link: RedisConnection) -> None:
        self._link = link

    async def get(self, key: str) -> str | None:
        value: str | None = await self._link.attempt(lambda redis: redis.get(_HINT + key))
        return value

    async def put(self, key: str, value: str, seconds: float) -> None:
        ttl_ms = max(1, round(1000 * seconds))
        await self._link.attempt(lambda redis: redis.set(_HINT + key, value, px=ttl_ms))

    async def clear(self) -> None:
        async def delete(client: Any) -> None:
            cursor = None
            while cursor != 0:
                cursor, keys = await client.scan(cursor or 0, f"{_HINT}*", 1000)
                if keys:
                    await client.delete(*keys)

        await self._link.run_or_raise(delete)


class RedisCounters:
    def __init__(self, link: RedisConnection) -> None:
        self._link = link

    async def add(self, key: str, seconds: int) -> int:
        name = _COUNT + key
        replies = await self._link.attempt(
            lambda redis: redis.pipeline().set(name, 0, ex=seconds, nx=True).incr(name).execute()
        )
        return int(replies[1]) if replies else 0


class RedisRelay:
    def __init__(self, link: RedisConnection) -> None:
        self._link = link
        self.listening = False

    async def publish(self, topic: str) -> None:
        await self._link.attempt(lambda redis: redis.publish(_CHANNEL, topic))

    async def listen(self, on_message: Callable[[str], None]) -> None:
        while True:
            try:
                async with self._link.client.pubsub() as channel:
                    await channel.subscribe(_CHANNEL)
                    await self._follow(channel, on_message)
            except _FAILURES:
                pass  # the next command reports it
            finally:
                self.listening = False
            await asyncio.sleep(_RETRY_SECONDS)

    async def _follow(self, channel: Any, on_message: Callable[[str], None]) -> None:
        """Pass on messages until a ping goes unanswered: a broken network raises no error."""
        timeouts = 0
        while timeouts < 2:
            if message := await channel.get_message(timeout=_PING_SECONDS):
                self.listening, timeouts = True, 0
                if message["type"] == "message":
                    on_message(message["data"])
            else:
                timeouts += 1
                await channel.ping()
