"""A TCP proxy on 127.0.0.1, which can delay what clients send and show what passes."""

import select
import selectors
import socket
import time
from collections import deque
from contextlib import suppress


class Proxy:
    """One thread and no asyncio, whose timers would round a delay up to the millisecond."""

    def __init__(self, port, delay=0.0, watcher=None):
        """`watcher()` returns, for a new connection, a function for each direction's bytes."""
        self._target, self._delay, self._watcher = ("127.0.0.1", port), delay, watcher
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self._listener.getsockname()[1]
        self._held = deque()
        self.stopping = False

    def run(self):
        with self._listener, selectors.DefaultSelector() as self._sockets:
            self._sockets.register(self._listener, selectors.EVENT_READ)
            while not self.stopping:
                wait = self._held[0][0] + self._delay - time.monotonic() if self._held else 0.05
                if wait <= 0 or select.select([self._sockets], [], [], wait)[0]:
                    for key, _ in self._sockets.select(0):
                        self._receive(key) if key.data else self._accept()
                self._release()
            for key in self._sockets.get_map().values():
                key.fileobj.close()

    def _accept(self):
        client, server = self._listener.accept()[0], socket.create_connection(self._target)
        asked, answered = self._watcher() if self._watcher else (None, None)
        for end, data in ((client, (server, True, asked)), (server, (client, False, answered))):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets.register(end, selectors.EVENT_READ, data)

    def _receive(self, key):
        (other, from_client, watch), data = key.data, b""
        with suppress(OSError):
            data = key.fileobj.recv(2**16)
        if not data:
            self._sockets.unregister(key.fileobj)
            key.fileobj.close()
        elif watch:
            watch(data)
        if from_client:
            self._held.append((time.monotonic(), other, data))
        else:
            _send(other, data)

    def _release(self):
        while self._held and (held := time.monotonic() - self._held[0][0]) >= self._delay:
            _send(*self._held.popleft()[1:])
            self.passed_on(held)

    def passed_on(self, seconds_held):
        """Called for each piece of what clients send."""


def _send(end, data):
    with suppress(OSError):
        end.sendall(data) if data else end.shutdown(socket.SHUT_RDWR)
