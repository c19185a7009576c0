"""How commands reach the service: the server that holds the home, or else one in this process.

Either way it is the same HTTP API, so a command behaves the same in both cases.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx

from hintgate.app.cli import terminal
from hintgate.app.home import Held, Home
from hintgate.app.settings import Settings
from hintgate.corpus.documents import check_id, check_name
from hintgate.errors import HintgateError

if TYPE_CHECKING:
    from hintgate.app.service import Service


class Refused(HintgateError):
    """The service said no, or did not answer."""

    def __init__(self, cause: str, remedy: str, status: int) -> None:
        super().__init__(cause, remedy)
        self.status = status


class Client:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    async def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """The body is sent as it is if it is bytes, and otherwise as JSON."""
        params = {
            name: value.encode(errors="replace").decode() if isinstance(value, str) else value
            for name, value in query.items()
            if value is not None
        }
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        kind = "octet-stream" if isinstance(body, bytes) else "json"
        try:
            response = await self._http.request(
                method,
                path,
                params=params,
                content=content,
                headers={"Content-Type": f"application/{kind}"},
            )
        except httpx.TransportError as error:
            raise Refused(
                f"The server at {self._http.base_url} stopped answering ({type(error).__name__}).",
                "Run the command again. What the server had accepted is kept.",
                503,
            ) from None
        if response.is_error:
            raise Refused(response.json()["cause"], response.json()["remedy"], response.status_code)
        return response.json() if response.content else None

    async def items(self, path: str, **query: Any) -> AsyncIterator[Any]:
        cursor = ""
        while cursor is not None:
            page = await self.call("GET", path, **query, cursor=cursor, limit=1000)
            for item in page["items"]:
                yield item
            cursor = page["next_cursor"]


def document_path(document_id: str) -> str:
    """Dots too are escaped, or a client would resolve them as folders."""
    return f"/documents/{quote(check_id(document_id), safe='').replace('.', '%2E')}"


def collection_path(name: str) -> str:
    check_name(name)
    return f"/collections/{quote(name)}"


@asynccontextmanager
async def hold_or_find(home: Home) -> AsyncIterator[str | None]:
    """Hold the home, or else give the address of the server that does. Waits for a command."""
    async with AsyncExitStack() as stack:
        waited, url = False, None
        while True:
            try:
                stack.enter_context(home.hold())
                break
            except Held as held:
                if url := home.server():
                    break
                if not waited:
                    terminal.note(f"{held.cause} Waiting for it to finish.")
                waited = True
                await asyncio.sleep(0.2)
        yield url


@asynccontextmanager
async def local_service(settings: Settings) -> AsyncIterator["Service"]:
    """The caller holds the home."""
    from hintgate.app.service import open_service
    from hintgate.app.wiring import open_engine

    async with (
        open_engine(settings, Home(settings.home).index, terminal.note) as engine,
        open_service(settings, engine) as service,
    ):
        yield service


@asynccontextmanager
async def client_of(target: "Service | str") -> AsyncIterator[Client]:
    transport, url = None, target
    if not isinstance(target, str):
        from hintgate.app.http.api import create_api

        transport, url = httpx.ASGITransport(create_api(target)), "http://127.0.0.1"
    # No proxy: the server is on this machine.
    http = httpx.AsyncClient(transport=transport, base_url=str(url), timeout=None, trust_env=False)
    async with http:
        yield Client(http)


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        url = await stack.enter_async_context(hold_or_find(Home(settings.home)))
        if url:
            yield await stack.enter_async_context(client_of(url))
        else:
            service = await stack.enter_async_context(local_service(settings))
            yield await stack.enter_async_context(client_of(service))
