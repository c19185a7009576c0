"""Refuses an oversized body while it arrives, before it fills the memory."""

from collections.abc import Mapping

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hintgate.errors import TooLarge


class BodyLimit:
    def __init__(self, app: ASGIApp, limits: Mapping[str, int]) -> None:
        """`limits` is in bytes by the start of the path. The first that matches applies."""
        self._app = app
        self._limits = limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "/")
        limit = next((most for start, most in self._limits.items() if path.startswith(start)), 0)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise TooLarge(f"The body is larger than {limit >> 20} MB.", "Send less at once.")
            return message

        await self._app(scope, counted, send)
