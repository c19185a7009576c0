"""What reviews produce: checkpoints, certificates, saved answers and the journal."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from hintgate.app.calibration.certificates.schemas import Calibrate
from hintgate.app.calibration.learning.service import Learning
from hintgate.app.documents.collections import Collections
from hintgate.app.reviews.answers.service import Answers
from hintgate.app.reviews.journal import Journal
from hintgate.app.web.console.context import CurrentPage, PageContext
from hintgate.app.web.console.forms import Field, validated
from hintgate.app.web.dependencies import Inject

router = APIRouter()


@router.get("/learning")
async def learning_page(
    collections: Inject[Collections], learning: Inject[Learning], context: CurrentPage
) -> Response:
    return await _page(collections, learning, context)


@router.post("/learning/train")
async def train(
    collections: Inject[Collections], learning: Inject[Learning], context: CurrentPage
) -> Response:
    return await _page(collections, learning, context, learned=await learning.train(context.caller))


@router.post("/learning/rollback")
async def roll_back(learning: Inject[Learning], context: CurrentPage) -> Response:
    await learning.roll_back(context.caller)
    return context.redirect("learning", done="roll_back")


@router.post("/learning/calibrate")
async def calibrate(
    collection: Field,
    percent: Annotated[float, Form()],
    collections: Inject[Collections],
    learning: Inject[Learning],
    context: CurrentPage,
) -> Response:
    request = validated(Calibrate, max_error=percent / 100)
    calibrated = await learning.calibrate(context.caller, collection, request)
    return await _page(collections, learning, context, calibrated=calibrated)


@router.get("/answers")
async def answers_page(
    answers: Inject[Answers], context: CurrentPage, cursor: str | None = None
) -> Response:
    return context.render("answers", page=await answers.page(context.caller, cursor, 50))


@router.post("/answers/{id}/retire")
async def retire(id: str, answers: Inject[Answers], context: CurrentPage) -> Response:
    await answers.retire(context.caller, id)
    return context.redirect_back()


@router.get("/journal")
async def journal_page(
    journal: Inject[Journal], context: CurrentPage, cursor: str | None = None
) -> Response:
    return context.render("journal", page=await journal.page(context.caller, None, cursor))


async def _page(
    collections: Collections, learning: Learning, context: PageContext, **outcome: Any
) -> Response:
    checkpoints = await learning.checkpoints(context.caller)
    return context.render(
        "learning",
        checkpoints=checkpoints,
        set_aside=checkpoints.warnings,
        collections=await collections.names(context.caller),
        **outcome,
    )
