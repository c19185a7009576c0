"""MCP over streamable HTTP, at /mcp. It keeps no session, so any request can go to any server."""

import asyncio
from importlib import import_module

import httpx
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from hintgate.app.web.client import Client
from hintgate.app.web.middleware.guard import COUNTED

_WHO = ("authorization", "hintgate-user")


class McpEndpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Here, since inside the library's task group a refusal would become an internal error.
        unread = [{"type": "http.request", "body": await Request(scope, receive).body()}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        tools = await asyncio.to_thread(
            import_module, "hintgate.app.web.mcp.tools"
        )  # takes a second
        credentials = {x: y for x, y in Headers(scope=scope).items() if x in _WHO}

        async def counted(inner: Scope, receive: Receive, send: Send) -> None:
            await scope["app"]({**inner, COUNTED: True}, receive, send)

        transport = httpx.ASGITransport(counted, raise_app_exceptions=False)
        async with httpx.AsyncClient(
            transport=transport, base_url="http://127.0.0.1", headers=credentials, trust_env=False
        ) as http:
            server = tools.create_server(Client(http))
            server.streamable_http_app(
                stateless_http=True, json_response=True, transport_security=tools.BEHIND_THE_GUARD
            )
            async with server.session_manager.run():
                await server.session_manager.handle_request(scope, again, send)
