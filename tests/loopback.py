"""Servers on 127.0.0.1 for the length of a test."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import uvicorn

from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.web.application import create_api
from hintgate.app.web.server import listen, url_of


@cache
def _built():
    return create_api(None)


def api_of(services):
    """For one service at a time. Building the routes anew would be most of a test's time."""
    _built().state.services = services
    return _built()


@dataclass
class Answer:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


@contextmanager
def serving(respond):
    """Returns the address of a server that answers with `respond(method, path, headers, bytes)`.

    An exception in `respond` fails the test, however the client takes the dropped connection.
    """
    errors = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                answer = respond(self.command, self.path, self.headers, sent)
            except Exception as error:
                errors.append(error)
                return
            body = (
                answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
            )
            with suppress(ConnectionError):  # the client has given up
                self.send_response(answer.status)
                stated = {"Content-Type": "application/json", "Content-Length": len(body)}
                for name, value in (stated | answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_PUT = do_DELETE = do_POST

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
    if errors:
        raise errors[0]


@asynccontextmanager
async def listening(services):
    """The service's API on a real socket, for streams and for other people's clients."""

    class Server(uvicorn.Server):
        @contextmanager
        def capture_signals(self):
            yield

    config = uvicorn.Config(
        api_of(services), log_config=None, lifespan="off", timeout_graceful_shutdown=1
    )
    server = Server(config)
    with listen("127.0.0.1", 0) as listener:
        running = asyncio.create_task(server.serve([listener]))
        try:
            async with services[BackgroundWork].running():
                yield url_of(listener)
        finally:
            server.should_exit = True
            await running


@asynccontextmanager
async def serving_api(api):
    server = uvicorn.Server(uvicorn.Config(api, log_config=None, lifespan="off"))
    with listen("127.0.0.1", 0) as listener:
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            await task
