import json
from collections.abc import AsyncIterator

from fastapi import APIRouter, Response
from sse_starlette import EventSourceResponse

from hintgate.app.documents.collections import Collections
from hintgate.app.documents.schemas import Collection
from hintgate.app.runs.service import Runs
from hintgate.app.web.api.runs import HEARTBEAT_SECONDS, IdempotencyKey
from hintgate.app.web.chat.completions import chunks, completion
from hintgate.app.web.chat.schemas import Chat, Completion, Model, ModelList
from hintgate.app.web.dependencies import Asker, Inject
from hintgate.app.web.problems import openai_error, problems
from hintgate.errors import HintgateError

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])

_WAIT_SECONDS = 540  # under the ten minutes after which OpenAI's client would ask again


@router.get("/models")
async def list_models(collections: Inject[Collections], caller: Asker) -> ModelList:
    """The collections."""
    return ModelList(data=[_model(collection) for collection in await collections.all(caller)])


@router.get("/models/{name}", responses=problems(404))
async def get_model(name: str, collections: Inject[Collections], caller: Asker) -> Model:
    return _model(await collections.get(caller, name))


@router.post(
    "/chat/completions",
    response_model=Completion,
    responses={200: {"content": {"text/event-stream": {}}}, **problems(404, 503)},
)
async def complete_chat(
    request: Chat, runs: Inject[Runs], caller: Asker, idempotency_key: IdempotencyKey = None
) -> Completion | Response:
    """Ask the last message, as a follow-up to those before it."""
    run = await runs.ask(caller, request.as_question(), idempotency_key)
    if not request.stream:
        return completion(await runs.get(caller, run.id, _WAIT_SECONDS))

    async def events() -> AsyncIterator[str]:
        try:
            reply = completion(await runs.get(caller, run.id, _WAIT_SECONDS))
        except HintgateError as error:
            yield json.dumps({"error": openai_error(error.status, str(error))})
            return
        options = request.stream_options
        for chunk in chunks(reply, with_usage=bool(options and options.include_usage)):
            yield json.dumps(chunk)
        yield "[DONE]"

    return EventSourceResponse(events(), ping=HEARTBEAT_SECONDS, sep="\n")


def _model(collection: Collection) -> Model:
    return Model(id=collection.name, created=int(collection.created_at.timestamp()))
