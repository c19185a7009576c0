"""How commands reach the service: a server, or else one in this process.

Either way it is the same HTTP API, so a command behaves the same in both cases.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx

from hintgate.app.bootstrap.index_choice import choose_index, index_home
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home, HomeLocked, Remote
from hintgate.app.config.loopback import is_loopback
from hintgate.app.config.settings import Settings, secret_value
from hintgate.app.web.client import Client
from hintgate.corpus.documents import check_id, check_name

if TYPE_CHECKING:
    from hintgate.app.bootstrap.registry import Services

log = logging.getLogger(__name__)


def document_path(document_id: str) -> str:
    """A document's URL, with the id in the query, which no client, gateway or proxy rewrites."""
    return f"/documents/-?id={quote(check_id(document_id), safe='')}"


def collection_path(name: str) -> str:
    check_name(name)
    return f"/collections/{quote(name)}"


@asynccontextmanager
async def lock_or_find_server(settings: Settings) -> AsyncIterator[Remote | None]:
    """Lock the home, or else yield the server that holds it. Waits if a command holds it.

    Replicas keep nothing there, so they need not take turns.
    """
    home, server, choice = Home(settings.home), None, choose_index(settings)
    if choice.first_use and choice.remedy:
        log.warning("%s", choice)
    async with AsyncExitStack() as stack:
        waited = False
        while not settings.with_index(choice.kind).replicable:
            try:
                stack.enter_context(home.hold())
                break
            except HomeLocked as held:
                if server := home.server():
                    break
                if not waited:
                    terminal.note(f"{held.cause} Waiting for it to finish.")
                waited = True
                await asyncio.sleep(0.2)
        yield server


def find_server(settings: Settings) -> AbstractAsyncContextManager[Remote | None]:
    """The configured server, or else the one that holds the home. With neither, lock the home."""
    if url := settings.server_url:
        return nullcontext(Remote(str(url), secret_value(settings.api_key)))
    return lock_or_find_server(settings)


def announce(settings: Settings, key: str, url: str) -> None:
    if not settings.with_index(choose_index(settings).kind).replicable:
        nearby = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        Home(settings.home).announce(Remote(nearby, key))


@asynccontextmanager
async def local_services(
    settings: Settings, works: bool = True, briefly: bool = False
) -> AsyncIterator["Services"]:
    """Open the services in this process. The caller holds the home."""
    from hintgate.app.bootstrap.engine import open_engine
    from hintgate.app.bootstrap.services import open_services
    from hintgate.app.db.database import Database
    from hintgate.app.maintenance.moving.origin import left_behind

    async with (
        open_engine(settings, index_home(settings).index, terminal.note) as engine,
        open_services(settings, engine, works, briefly) as services,
    ):
        if warning := left_behind(Home(settings.home), services[Database]):
            log.warning("%s", warning)
        yield services


@asynccontextmanager
async def client_of(target: "Services | Remote") -> AsyncIterator[Client]:
    transport = None
    if not isinstance(target, Remote):
        from hintgate.app.auth.service import Access
        from hintgate.app.web.application import create_api

        transport = httpx.ASGITransport(create_api(target))
        target = Remote("http://127.0.0.1", target[Access].local_key)
    async with httpx.AsyncClient(
        transport=transport,
        base_url=target.url,
        headers={"Authorization": f"Bearer {target.key}"} if target.key else {},
        timeout=httpx.Timeout(None, connect=10),
        trust_env=not is_loopback(httpx.URL(target.url).host),  # no proxy for this machine
    ) as http:
        yield Client(http, retry_when_busy=True)


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        target: Services | Remote | None = await enter(find_server(settings))
        if target is None:
            target = await enter(local_services(settings, briefly=True))
        yield await enter(client_of(target))


async def call_once(settings: Settings, method: str, path: str, body: object = None) -> Any:
    async with connect(settings) as client:
        return await client.call(method, path, body)
