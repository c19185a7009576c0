"""The audit queue. Its pages show none of the gate's scores."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from hintgate.app.calibration.audits.schemas import QuestionList
from hintgate.app.calibration.audits.service import Audits
from hintgate.app.documents.collections import Collections
from hintgate.app.reviews.queue import Queue
from hintgate.app.runs.search import Searches
from hintgate.app.web.console.context import CurrentPage
from hintgate.app.web.console.forms import Field, search_passages, validated
from hintgate.app.web.dependencies import Inject
from hintgate.errors import InvalidInput

router = APIRouter(prefix="/audits")


@router.get("")
async def audits_page(
    audits: Inject[Audits],
    collections: Inject[Collections],
    queue: Inject[Queue],
    context: CurrentPage,
    cursor: str | None = None,
) -> Response:
    return context.render(
        "audits",
        page=await audits.pending(context.caller, cursor, 50),
        gauges=await queue.gauges(context.caller),
        collections=await collections.names(context.caller),
    )


@router.post("")
async def ask_list(
    collection: Field, audits: Inject[Audits], context: CurrentPage, questions: Field = ""
) -> Response:
    if not (lines := [line for line in questions.splitlines() if line.strip()]):
        raise InvalidInput("The list is empty.", "Write one question on each line.")
    request = validated(QuestionList, questions=lines, collection=collection)
    await audits.ask_list(context.caller, request)
    return context.redirect("audits")


@router.get("/{id}")
async def audit(
    id: str, audits: Inject[Audits], searches: Inject[Searches], context: CurrentPage, q: str = ""
) -> Response:
    item = await audits.get(context.caller, id)
    passages = await search_passages(searches, context, q, item.collection, item.scope)
    return context.render("audit", audit=item, passages=passages)


@router.post("/{id}/verdict")
async def judge(
    id: str, right: Annotated[bool, Form()], audits: Inject[Audits], context: CurrentPage
) -> Response:
    await audits.judge(context.caller, id, right)
    waiting = await audits.pending(context.caller, None, 1)
    return context.redirect("audits", *(item.id for item in waiting.items), done="audit")
