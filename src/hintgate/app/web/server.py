"""Serves an API on a socket."""

import asyncio
import errno
import os
import signal
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn
from fastapi import FastAPI

from hintgate.app.config.loopback import is_loopback
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.errors import Conflict, InvalidInput


def require_loopback(host: str, remedy: str) -> None:
    if not is_loopback(host):
        raise InvalidInput(f"With no access control, Hintgate will not listen on {host}.", remedy)


def listen(host: str, port: int) -> socket.socket:
    """Returns a bound socket. Call it before anything slow, to report a busy port at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        why = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        cause = f"Port {port} cannot be opened: {why}."
        raise Conflict(cause, "Choose another with --port.") from None
    # asyncio does not set it on a socket made like this, and each reply would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(
    api: FastAPI,
    work: BackgroundWork,
    listener: socket.socket | None,
    until: asyncio.Task[None] | None = None,
) -> None:
    """Serves until a signal arrives, the task `until` ends, or the models fail to load."""
    server = Server(api, work.drain)
    if until:
        until.add_done_callback(lambda _: setattr(server, "should_exit", True))

    async def get_ready() -> None:
        try:
            await work.get_ready()
        except Exception:
            server.should_exit = True
            raise

    warm_up = asyncio.create_task(get_ready())
    async with work.running():
        await server.serve([listener] if listener else [])
    if not warm_up.cancel():
        warm_up.result()


class Server(uvicorn.Server):
    def __init__(self, api: FastAPI, drain: Callable[[], Awaitable[None]] | None = None) -> None:
        super().__init__(
            uvicorn.Config(
                api,
                log_config=None,
                access_log=False,
                lifespan="off",
                timeout_keep_alive=75,  # longer than a load balancer's, which would answer 502
                timeout_graceful_shutdown=4,
            )
        )
        self._drain = drain

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Drains the worker first, still serving, so that askers get what they wait for."""
        if self._drain:
            await self._drain()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Starts the shutdown. A second signal exits at once, and loses no accepted work."""
        if self.should_exit:
            os._exit(128 + sig)
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Like Uvicorn's, but does not re-raise the signal, which would skip our shutdown."""
        signals = (signal.SIGINT, signal.SIGTERM)
        previous = [signal.signal(number, self.handle_exit) for number in signals]
        try:
            yield
        finally:
            for number, handler in zip(signals, previous, strict=True):
                signal.signal(number, handler)
