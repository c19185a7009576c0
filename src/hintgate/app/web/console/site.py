"""Adds the console to the API."""

from fastapi import APIRouter, Depends, FastAPI
from starlette.staticfiles import StaticFiles

from hintgate.app.web.console.context import require_csrf_token
from hintgate.app.web.console.pages import (
    account,
    asking,
    audits,
    dashboard,
    documents,
    learning,
    reviews,
)
from hintgate.app.web.console_paths import ROOT


def router() -> APIRouter:
    pages = APIRouter(prefix=ROOT, dependencies=[Depends(require_csrf_token)])
    for section in (reviews, audits, asking, documents, dashboard, learning, account):
        pages.include_router(section.router)
    pages.add_api_route("", reviews.queue_page)
    return pages


def add_console(api: FastAPI) -> None:
    api.include_router(router(), include_in_schema=False)
    api.mount(f"{ROOT}/static", StaticFiles(packages=[(__package__ or "", "static")]))
