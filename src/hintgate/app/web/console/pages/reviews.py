"""The queue, and the page on which a draft is decided."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Query, Response

from hintgate.app.auth.principal import Role
from hintgate.app.calibration.learning.service import Learning
from hintgate.app.documents.collections import Collections
from hintgate.app.reviews.causes import Cause
from hintgate.app.reviews.flags import Flags
from hintgate.app.reviews.journal import Journal
from hintgate.app.reviews.queue import Queue
from hintgate.app.reviews.schemas import Decide, Mark, Selection
from hintgate.app.reviews.service import Reviews
from hintgate.app.runs.search import Searches
from hintgate.app.web.console.context import CurrentPage, PageContext
from hintgate.app.web.console.forms import Field, Quotes, Typed, checked, found
from hintgate.app.web.dependencies import Inject
from hintgate.training.prm.reviews.kinds import ErrorKind

router = APIRouter()

Reuse = Annotated[Literal["", "true", "false"], Form()]


async def home(
    wanted: Annotated[Selection, Query()],
    collections: Inject[Collections],
    learning: Inject[Learning],
    queue: Inject[Queue],
    context: CurrentPage,
) -> Response:
    if context.caller.role < Role.REVIEWER:
        return context.redirect("ask")
    return await queue_page(wanted, collections, learning, queue, context)


@router.get("/reviews")
async def queue_page(
    wanted: Annotated[Selection, Query()],
    collections: Inject[Collections],
    learning: Inject[Learning],
    queue: Inject[Queue],
    context: CurrentPage,
) -> Response:
    grouped = wanted.model_copy(update={"grouped": wanted.status == "pending"})
    return context.render(
        "queue",
        wanted=wanted,
        page=await queue.items(context.caller, grouped),
        gauges=await queue.gauges(context.caller),
        collections=await collections.names(context.caller),
        causes=get_args(Cause),
        set_aside=await learning.warnings(context.caller),
    )


@router.get("/reviews/{id}")
async def review(
    id: str,
    flags: Inject[Flags],
    journal: Inject[Journal],
    queue: Inject[Queue],
    reviews: Inject[Reviews],
    searches: Inject[Searches],
    context: CurrentPage,
    q: str = "",
) -> Response:
    item = await queue.get(context.caller, id)
    flagged = await flags.all(context.caller, item.collection)
    return context.render(
        "review",
        review=item,
        approval=await reviews.preview(context.caller, id, Decide(action="approve")),
        passages=await found(searches, context, q, item.collection, item.scope),
        flagged={flag.document_id for flag in flagged},
        marks=await reviews.marks(context.caller, item.run_id),
        journal=(await journal.page(context.caller, item.run_id)).items,
    )


@router.post("/reviews/{id}/claim")
async def claim(
    id: str, wanted: Annotated[bool, Form()], reviews: Inject[Reviews], context: CurrentPage
) -> Response:
    await reviews.claim(context.caller, id, wanted)
    return context.redirect("reviews", id)


@router.post("/reviews/{id}/preview")
async def preview(
    id: str,
    citations: Quotes,
    reviews: Inject[Reviews],
    context: CurrentPage,
    answer: Typed = "",
    keep_citations: Annotated[bool, Form()] = False,
    reuse: Reuse = "",
) -> Response:
    """What releasing the edit as it is now typed would come to."""
    found = None
    if answer.strip():
        edit = {"answer": answer, "keep_citations": keep_citations, "citations": citations}
        request = checked(Decide, action="edit", reuse=reuse or None, **edit)
        found = await reviews.preview(context.caller, id, request)
    return context.render("preview", preview=found, chosen=reuse)


@router.post("/reviews/{id}/decision")
async def decide(
    id: str,
    action: Annotated[Literal["approve", "edit", "reject", "retry"], Form()],
    citations: Quotes,
    queue: Inject[Queue],
    reviews: Inject[Reviews],
    context: CurrentPage,
    answer: Typed = "",
    hint: Field = "",
    keep_citations: Annotated[bool, Form()] = False,
    reuse: Reuse = "",
    also: Field = "",
) -> Response:
    """The form holds the fields of every action, and only the chosen one's count."""
    reused = {"reuse": reuse or None}
    own: dict[str, dict[str, object]] = {
        "approve": {**reused},
        "edit": {"answer": answer, "keep_citations": keep_citations, "citations": citations},
        "retry": {"hint": hint},
    }
    own["edit"] |= reused
    decision = checked(Decide, action=action, also=also.split(), wait=0, **own.get(action, {}))
    await reviews.decide(context.caller, id, decision, by_default=True)
    return await _next(queue, context, done=action)


@router.post("/runs/{id}/steps/{step}/mark")
async def mark(
    id: str,
    step: int,
    reviews: Inject[Reviews],
    context: CurrentPage,
    good: Annotated[bool, Form()] = False,
    kind: Annotated[ErrorKind | None, Form()] = None,
) -> Response:
    await reviews.mark(context.caller, id, step, Mark(good=good, kind=kind))
    return context.redirect_back()


async def _next(queue: Queue, context: PageContext, done: str) -> Response:
    for only in ("mine", "unclaimed"):
        waiting = await queue.items(context.caller, Selection(only=only, limit=1))
        if waiting.items:
            return context.redirect("reviews", waiting.items[0].id, done=done)
    return context.redirect("reviews", done=done)
