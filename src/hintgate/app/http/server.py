"""Serves the API on a loopback socket."""

import asyncio
import errno
import ipaddress
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from hintgate.app.http.api import create_api
from hintgate.app.service import Service
from hintgate.errors import Conflict, InvalidInput


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything slow happens, so that a busy port is reported at once."""
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        address = None
    if address is None or not address.is_loopback:
        raise InvalidInput(
            f"Hintgate has no access control, so it will not listen on {host}.",
            "Use --host 127.0.0.1, behind a proxy that authenticates if others need it.",
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(address), port), family=family)
    except OSError as error:
        why = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        raise Conflict(
            f"Port {port} cannot be opened: {why}.", "Choose another with --port."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(service: Service, listener: socket.socket) -> None:
    """Until a signal, or until the models turn out not to load."""
    config = uvicorn.Config(
        create_api(service),
        log_config=None,
        access_log=False,
        lifespan="off",
        timeout_graceful_shutdown=10,
    )
    server = _Server(config)

    async def get_ready() -> None:
        try:
            await service.warm_up()
        except Exception:
            server.should_exit = True
            raise
        await service.runner.recover()

    readying = asyncio.create_task(get_ready())
    await server.serve([listener])
    if not readying.cancel():
        readying.result()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own raises the signal again afterwards, which would skip our shutdown."""
        signals = (signal.SIGINT, signal.SIGTERM)
        before = [signal.signal(number, self.handle_exit) for number in signals]
        try:
            yield
        finally:
            for number, handler in zip(signals, before, strict=True):
                signal.signal(number, handler)
