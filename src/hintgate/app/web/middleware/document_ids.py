"""Takes a document's id from the query, as in /documents/-?id=Why%3F.md.

Gateways and proxies rewrite a path: API Gateway cuts it at an encoded question mark.
"""

from urllib.parse import unquote_plus

from starlette.types import ASGIApp, Receive, Scope, Send

_PATHS = ("/documents/-", "/flags/-")


class IdInQuery:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") in _PATHS:
            pairs = scope["query_string"].split(b"&")
            if id_pair := next((pair for pair in pairs if pair.startswith(b"id=")), None):
                pairs.remove(id_pair)
                document_id = unquote_plus(id_pair.removeprefix(b"id=").decode(errors="replace"))
                path = scope["path"].removesuffix("-") + document_id
                scope = {**scope, "path": path, "query_string": b"&".join(pairs)}
        await self._app(scope, receive, send)
