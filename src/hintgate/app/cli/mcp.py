"""`hintgate mcp`."""

import asyncio
from contextlib import AsyncExitStack

from hintgate.app.auth.service import Access
from hintgate.app.cli.client import (
    announce,
    client_of,
    configured_server,
    hold_or_find,
    local_services,
)
from hintgate.app.config.home import Remote
from hintgate.app.config.settings import Settings
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.web import server
from hintgate.app.web.application import create_api
from hintgate.app.web.mcp.tools import create_server


async def mcp(settings: Settings) -> bool:
    """With no server running it is one too, or it would lock every other command out for hours."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if other := configured_server(settings) or await enter(hold_or_find(settings)):
            await create_server(await enter(client_of(other))).run_stdio_async()
            return True
        listener = stack.enter_context(server.listen("127.0.0.1", 0))
        services = await enter(local_services(settings))
        announce(settings, services[Access].local_key, url := server.url_of(listener))
        client = await enter(client_of(Remote(url, services[Access].local_key)))
        speaking = asyncio.create_task(create_server(client).run_stdio_async())
        await server.serve(create_api(services), services[BackgroundWork], listener, until=speaking)
    return True
