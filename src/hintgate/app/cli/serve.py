"""`hintgate serve` and `hintgate worker`."""

import logging
from contextlib import AsyncExitStack, closing
from functools import partial

from hintgate.app.auth.service import Access
from hintgate.app.bootstrap.index_choice import choose_index, require_shared_stores
from hintgate.app.cli import terminal
from hintgate.app.cli.client import announce, local_services, lock_or_find_server
from hintgate.app.cli.slack_checks import require_closed_api
from hintgate.app.config.loopback import is_loopback
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.maintenance.background import BackgroundWork, in_background
from hintgate.app.runs.warm_up import WarmUp
from hintgate.app.slack.intake import SlackSetup
from hintgate.app.web import server
from hintgate.app.web.application import create_api
from hintgate.app.web.slack import socket_mode
from hintgate.errors import Conflict

log = logging.getLogger(__name__)


async def serve(
    settings: Settings, host: str, port: int | None, as_json: bool, *, api: bool, works: bool
) -> None:
    if not (api and works):
        cause = "Servers and workers can run apart only if they share the database and the index."
        require_shared_stores(settings, cause, "use plain `hintgate serve`")
    if (choice := choose_index(settings)).remedy and not choice.first_use:
        log.warning("%s", choice)  # at its first use, every command says so
    async with AsyncExitStack() as stack:
        if other := await stack.enter_async_context(lock_or_find_server(settings)):
            raise Conflict(
                f"The server at {other.url} is already serving {settings.home}.",
                "Use that one, or set HINTGATE_HOME to another folder.",
            )
        await require_access_control(settings, host)
        if api:
            await require_closed_api(settings)
        listener = None if port is None else stack.enter_context(server.listen(host, port))
        services = await stack.enter_async_context(local_services(settings, works))
        url = listener and server.url_of(listener)
        if url and api:
            announce(settings, services[Access].local_key, url)
        if as_json:
            terminal.print_json({"url": url, "home": settings.home}, indent=None)
        elif api:
            message = f"Serving at {url} (console: {url}/console, API: {url}/docs)"
            terminal.out.print(message, soft_wrap=True)
        else:
            terminal.out.print(f"Working. Probes and metrics: {url or 'none, with no --port'}")
        from_slack = [partial(socket_mode.listen, services[SlackSetup])] if api else []
        async with in_background(*from_slack):
            await server.serve(create_api(services, not api), services[BackgroundWork], listener)
        if services[WarmUp].in_progress:
            terminal.exit_now()


async def require_access_control(settings: Settings, host: str) -> None:
    if not is_loopback(host):
        with closing(Database(settings.database)) as database:
            if not await Access(database, settings).is_controlled():
                remedy = "Run `hintgate keys create`, or set HINTGATE_ADMIN_KEY or HINTGATE_OIDC_*."
                server.require_loopback(host, remedy)
