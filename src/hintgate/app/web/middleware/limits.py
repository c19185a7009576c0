"""Refuses an oversized request while it arrives, before it fills the memory."""

from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hintgate.app.auth.principal import Role
from hintgate.app.web.console_paths import is_console
from hintgate.app.web.middleware.json_shape import Shape, ShapeCheck
from hintgate.corpus.limits import MAX_FILE_BYTES
from hintgate.errors import TooLarge

JSON_CHECK = "hintgate.json_check"
"""In the scope of a request whose body is JSON."""


@dataclass(frozen=True)
class Allowance:
    size: int = 2**20
    shape: Shape | None = Shape()  # noqa: RUF009
    """None for a file or a form."""


# 500 documents with every attribute at its limit, or 10,000 questions with all their turns.
_DOCUMENTS = Allowance(MAX_FILE_BYTES, Shape(values=6_000_000))
_QUESTIONS = Allowance(2**25, Shape(values=6_000_000, containers=1_100_000))
_MCP = Allowance(
    shape=Shape(values=2000)
)  # its library reports every error, and its calls are flat


class BodyLimit:
    def __init__(self, app: ASGIApp, allowance: Allowance | None = None) -> None:
        """With no `allowance`, it goes by the route, and by the caller whom the guard has found."""
        self._app = app
        self._allowance = allowance

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        allowed, received = self._allowance or _for_route(scope), 0
        scope[JSON_CHECK] = check = ShapeCheck(allowed.shape) if allowed.shape else None

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(body := message.get("body", b""))
            if received > allowed.size:
                cause = f"The body is larger than {allowed.size >> 20} MB."
                raise TooLarge(cause, "Send less at once.")
            if check:
                check.feed(body)
            return message

        await self._app(scope, counted, send)


def _for_route(scope: Scope) -> Allowance:
    caller, path = scope.get("state", {}).get("caller"), scope["path"]
    is_admin = caller is None or caller.role >= Role.ADMIN
    if path.startswith("/documents/") or (path == "/console/documents" and _is_multipart(scope)):
        return Allowance(MAX_FILE_BYTES, None) if is_admin else Allowance(shape=None)
    if is_console(path):
        return Allowance(shape=None)
    if path == "/documents" and is_admin:
        return _DOCUMENTS
    if path == "/hint-batches" and is_admin:
        return _QUESTIONS
    return {"/check": Allowance(2**25), "/mcp": _MCP}.get(path, Allowance())


def _is_multipart(scope: Scope) -> bool:
    return Headers(scope=scope).get("content-type", "").lower().startswith("multipart/form-data")
