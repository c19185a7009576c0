"""Refuses an oversized body while it arrives, before it fills the memory."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hintgate.corpus.decoding import MAX_FILE_BYTES
from hintgate.errors import TooLarge

MAX_JSON_BYTES = 2**20


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = MAX_FILE_BYTES if scope.get("path", "").startswith("/documents") else MAX_JSON_BYTES
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise TooLarge(f"The body is larger than {limit >> 20} MB.", "Send less at once.")
            return message

        await self._app(scope, counted, send)
