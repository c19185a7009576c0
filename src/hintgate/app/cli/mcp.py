import asyncio
from contextlib import AsyncExitStack

from hintgate.app.auth.service import Access
from hintgate.app.cli.client import announce, client_of, find_server, local_services
from hintgate.app.config.home import Remote
from hintgate.app.config.settings import Settings
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.web import server
from hintgate.app.web.application import create_api
from hintgate.app.web.mcp.tools import create_server


async def mcp(settings: Settings) -> None:
    """Serve MCP on stdio, and HTTP too if no server does, or it would lock other commands out."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if other := await enter(find_server(settings)):
            await create_server(await enter(client_of(other))).run_stdio_async()
            return
        listener = stack.enter_context(server.listen("127.0.0.1", 0))
        services = await enter(local_services(settings))
        announce(settings, services[Access].local_key, url := server.url_of(listener))
        client = await enter(client_of(Remote(url, services[Access].local_key)))
        stdio = asyncio.create_task(create_server(client).run_stdio_async())
        await server.serve(create_api(services), services[BackgroundWork], listener, until=stdio)
