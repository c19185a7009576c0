"""Every error as an RFC 9457 problem document that names the cause and the remedy."""

import json
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException

from hintgate.errors import Busy, HintgateError, StorageFailure

_MEDIA_TYPE = "application/problem+json"
_MAX_CAUSE_CHARS = 2000
_SEE_DOCS = "The routes and their fields are described at /docs."


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, then the remedy")
    cause: str
    remedy: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's errors, for its OpenAPI description."""
    content = {_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {code: {"description": HTTPStatus(code).phrase, "content": content} for code in statuses}


def problem(
    request: Request, status: int, cause: str, remedy: str, headers: Mapping[str, str] | None = None
) -> Response:
    cause = cause[:_MAX_CAUSE_CHARS]  # it may quote what was sent
    title, detail = HTTPStatus(status).phrase, f"{cause} {remedy}"
    document = Problem.model_construct(
        title=title, status=status, detail=detail, cause=cause, remedy=remedy
    )
    body: dict[str, Any] = dict(document)
    if request.scope["path"].startswith("/v1/"):
        # Where OpenAI's clients look. Left to themselves they would ask a failed question again.
        body["error"] = openai_error(status, detail)
        headers = {**(headers or {}), "X-Should-Retry": str(status == 429).lower()}
    # Escaped to ASCII: the cause may quote input that is not valid Unicode.
    return Response(json.dumps(body), status, headers, _MEDIA_TYPE)


def openai_error(status: int, message: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    code = HTTPStatus(status).name.lower()
    return {"message": message, "type": kind, "param": None, "code": code}


def refusal(problem: Callable[..., Response], request: Request, error: HintgateError) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    if isinstance(error, Busy | StorageFailure):
        headers["Retry-After"] = str(error.retry_after)
    return problem(request, error.status, error.cause, error.remedy, headers)


def handle_errors(api: FastAPI, problem: Callable[..., Response] = problem) -> None:
    default_openapi = api.openapi

    def openapi_with_problem() -> dict[str, Any]:
        """Adds the Problem schema, which FastAPI itself would list under plain JSON."""
        document = default_openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document

    api.openapi = openapi_with_problem  # type: ignore[method-assign]

    @api.exception_handler(HintgateError)
    async def on_hintgate_error(request: Request, error: HintgateError) -> Response:
        return refusal(problem, request, error)

    @api.exception_handler(RequestValidationError)
    async def on_validation_error(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        named = any(isinstance(part, str) for part in first["loc"][1:])
        if first["loc"][0] == "body" and not named:
            remedy = "Send one, with the header Content-Type: application/json."
            return problem(request, 422, "The body is not a valid JSON object.", remedy)
        causes = (
            f"{'.'.join(map(str, item['loc'][1:]))[:80]}: {item['msg'][:300]}."
            for item in error.errors()[:5]
        )
        return problem(request, 422, " ".join(causes), _SEE_DOCS)

    @api.exception_handler(HTTPException)
    async def on_http_error(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, HintgateError):  # raised while FastAPI read the body
            return await on_hintgate_error(request, error.__cause__)
        if isinstance(error.__context__, MultiPartException):
            return problem(request, 422, "The form is damaged or too large.", "Send less at once.")
        if error.status_code == 400:
            cause = "The body is not valid JSON in UTF-8."
            return problem(request, 422, cause, "Check how it is encoded.")
        cause = f"{request.method} {request.scope['path'][:200]}: {error.detail}."
        return problem(request, error.status_code, cause, _SEE_DOCS, error.headers)

    @api.exception_handler(Exception)
    async def on_unexpected_error(request: Request, error: Exception) -> Response:
        cause = f"An internal error occurred ({type(error).__name__})."
        return problem(request, 500, cause, "Try again; the service's log has the details.")
