import asyncio
import secrets
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from hintgate.app.http.limits import BodyLimit
from hintgate.app.http.problems import handle_errors, problems
from hintgate.errors import Conflict, Unauthorized
from hintgate.reward import wire
from hintgate.reward.scorer import Scorer

_MAX_BODY_BYTES = 32 * 2**20

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_scorer_api(scorer: Scorer, secret: str | None) -> FastAPI:
    async def admitted(bearer: Bearer) -> None:
        given = bearer.credentials if bearer else ""
        if secret and not secrets.compare_digest(given.encode(), secret.encode()):
            raise Unauthorized(
                "The scorer's secret is missing or wrong.",
                "Send HINTGATE_SCORER_SECRET as `Authorization: Bearer SECRET`.",
            )

    guarded = APIRouter(dependencies=[Depends(admitted)], responses=problems(401))

    @guarded.get("/checkpoint")
    async def checkpoint() -> wire.Description:
        """The checkpoint's version and thresholds, and the format that this scorer speaks."""
        return wire.Description(**dict(await scorer.describe()), format=wire.FORMAT)

    @guarded.post("/score", responses=problems(409, 422))
    async def score(batch: wire.Calls) -> wire.Replies:
        """Score a batch. Each reply depends on its own call alone."""
        if batch.format != wire.FORMAT:
            raise Conflict(
                f"This scorer speaks format {wire.FORMAT} only.", "Run the same version on both."
            )
        replies = await asyncio.gather(*(wire.answer(scorer, call) for call in batch.calls))
        info = await scorer.describe()
        return wire.Replies(format=wire.FORMAT, checkpoint=info.checkpoint, replies=replies)

    api = FastAPI(title="Hintgate scorer", version=version("hintgate"), redoc_url=None)

    @api.get("/healthz")
    async def alive() -> dict[str, str]:
        """The models are loaded before the scorer answers at all, so this also means ready."""
        return {"status": "ok"}

    api.include_router(guarded)
    api.add_middleware(BodyLimit, limits={"/": _MAX_BODY_BYTES})
    handle_errors(api)
    return api
