import asyncio
import secrets
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from hintgate.app.web.middleware.first_error import refuse_at_first_error
from hintgate.app.web.middleware.json_shape import Shape
from hintgate.app.web.middleware.limits import BodyLimit, Limits
from hintgate.app.web.problems import handle_errors, problems
from hintgate.errors import Conflict, InvalidInput, Unauthorized
from hintgate.reward import wire
from hintgate.reward.checkpoint import unpack
from hintgate.reward.prm import PRM

_LIMITS = Limits(2**25, Shape(values=1_000_000, keys=100_000))  # `rarity` has one key per term
_CHECKPOINTS_KEPT = 4

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_scorer_api(scorer: PRM, secret: str | None) -> FastAPI:
    promoted: dict[str, PRM] = {}

    async def require_secret(bearer: Bearer) -> None:
        token = bearer.credentials if bearer else ""
        if secret and not secrets.compare_digest(token.encode(), secret.encode()):
            raise Unauthorized(
                "The scorer's secret is missing or wrong.",
                "Send HINTGATE_SCORER_SECRET as `Authorization: Bearer SECRET`.",
            )

    checks = [Depends(require_secret), Depends(refuse_at_first_error)]
    guarded = APIRouter(dependencies=checks, responses=problems(401))

    @guarded.get("/checkpoint")
    async def checkpoint() -> wire.Description:
        """The checkpoint's version and thresholds, and the format that this scorer speaks."""
        return wire.Description(**dict(await scorer.describe()), format=wire.FORMAT)

    @guarded.put("/checkpoints", responses=problems(422))
    async def keep(upload: wire.Upload) -> wire.Description:
        """Hold an agent's promoted checkpoint in memory, for the calls that name it."""
        try:
            trained = await asyncio.to_thread(unpack, upload.manifest, upload.arrays)
        except ValueError as error:
            cause = f"The checkpoint cannot be used: {error}."
            raise InvalidInput(cause, "Send it whole.") from None
        promoted[trained.version] = scorer.using(trained)
        for old_version in list(promoted)[:-_CHECKPOINTS_KEPT]:
            del promoted[old_version]
        return wire.Description(**dict(trained.info), format=wire.FORMAT)

    @guarded.post("/score", responses=problems(409, 412, 422))
    async def score(batch: wire.Calls) -> wire.Replies:
        """Score a batch. Each reply depends on its own call alone."""
        if batch.format != wire.FORMAT:
            cause = f"This scorer speaks format {wire.FORMAT} only."
            raise Conflict(cause, "Run the same version on both.")
        model = promoted.get(batch.checkpoint) if batch.checkpoint else scorer
        if model is None:
            raise HTTPException(412, "That checkpoint has not been sent to PUT /checkpoints")
        replies = await asyncio.gather(*(wire.answer(model, call) for call in batch.calls))
        info = await model.describe()
        return wire.Replies(format=wire.FORMAT, checkpoint=info.checkpoint, replies=replies)

    api = FastAPI(title="Hintgate scorer", version=version("hintgate"), redoc_url=None)

    @api.get("/healthz")
    async def alive() -> dict[str, str]:
        """The models are loaded before the scorer answers at all, so this also means ready."""
        return {"status": "ok"}

    api.include_router(guarded)
    api.add_middleware(BodyLimit, limits=_LIMITS)
    handle_errors(api)
    return api
