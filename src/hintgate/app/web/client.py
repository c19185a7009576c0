"""A client of the HTTP API, for the commands and the MCP tools."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

import httpx

from hintgate.errors import HintgateError


class ApiError(HintgateError):
    """The service returned an error, or did not answer."""

    def __init__(self, cause: str, remedy: str, status: int) -> None:
        super().__init__(cause, remedy)
        self.status = status


class Client:
    def __init__(self, http: httpx.AsyncClient, retry_when_busy: bool = False) -> None:
        """A `patient` client waits and retries when the service answers 429."""
        self._retry_when_busy = retry_when_busy
        self._http = http

    async def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """Returns the parsed reply. A body of bytes is sent as it is, and any other as JSON."""
        params = {
            name: value.encode(errors="replace").decode() if isinstance(value, str) else value
            for name, value in query.items()
            if value is not None
        }
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        kind = "octet-stream" if isinstance(body, bytes) else "json"
        headers = {"Content-Type": f"application/{kind}"}
        url = httpx.URL(path).copy_merge_params(params)  # the path may have a query already
        while True:
            response = await self._send(method, url, content=content, headers=headers)
            if not (self._retry_when_busy and response.status_code == 429):
                return _parse(response)
            retry_after = response.headers.get("retry-after", "")  # a gateway's refusal has none
            await asyncio.sleep(int(retry_after) if retry_after.isdecimal() else 1)

    async def items(self, path: str, **query: Any) -> AsyncIterator[Any]:
        cursor = ""
        while cursor is not None:
            page = await self.call("GET", path, **{"limit": 1000, **query}, cursor=cursor)
            for item in page["items"]:
                yield item
            cursor = page["next_cursor"]

    async def _send(self, method: str, url: httpx.URL, **options: Any) -> httpx.Response:
        try:
            return await self._http.request(method, url, **options)
        except httpx.TransportError as error:
            raise ApiError(
                f"The server at {self._http.base_url} does not answer ({type(error).__name__}).",
                "Run the command again. What the server had accepted is kept.",
                503,
            ) from None


def _parse(response: httpx.Response) -> Any:
    try:
        body: Any = response.json() if response.content else None
        if response.is_success:
            return body
        raise ApiError(body["cause"], body["remedy"], response.status_code)
    except (ValueError, KeyError, TypeError):
        if response.status_code == 413:
            cause = "A gateway or proxy before the service refused it as too large."
            raise ApiError(cause, "Split it, or raise that limit.", 413) from None
        if response.status_code == 431:
            cause = "A gateway or proxy before the service refused the headers as too large."
            remedy = "Use a key, or have the identity provider put fewer groups in the token."
            raise ApiError(cause, remedy, 431) from None
        raise ApiError(
            f"The reply, with status {response.status_code}, is not Hintgate's.",
            "Check HINTGATE_SERVER_URL, and any proxy before the service.",
            502,
        ) from None
