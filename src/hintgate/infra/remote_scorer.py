"""The client of `hintgate scorer`. Any reply that is not exactly right is a failure."""

import asyncio
from base64 import b64encode
from contextlib import suppress
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from hintgate.errors import ScorerFailure
from hintgate.reward import scorer, wire
from hintgate.reward.checkpoint import Checkpoint

T = TypeVar("T", bound=BaseModel)

_MAX_UPLOADS = 8
_CHECK_ADDRESS = "Check that `hintgate scorer` is running at HINTGATE_SCORER_URL."


class RemoteScorer:
    def __init__(self, url: str, secret: str | None, timeout: float) -> None:
        headers = {"Content-Type": "application/json"}
        if secret:
            headers["Authorization"] = f"Bearer {secret}"
        # A scoring call is pure, so a connection that fails to open is safe to try again.
        transport = httpx.AsyncHTTPTransport(retries=2)
        self._http = httpx.AsyncClient(
            base_url=url, headers=headers, timeout=None, transport=transport, trust_env=False
        )
        self._timeout = timeout
        self._promoted: Checkpoint | None = None

    def adopt(self, promoted: Checkpoint | None) -> None:
        """Score with this checkpoint. Each call names it, and a scorer that lacks it is sent it."""
        self._promoted = promoted

    async def describe(self) -> scorer.ScorerInfo:
        remote = await self._send("GET", "/checkpoint", None, wire.Description)
        if self._promoted:
            return self._promoted.info
        return scorer.ScorerInfo(checkpoint=remote.checkpoint, thresholds=remote.thresholds)

    async def plan(self, request: scorer.PlanRequest) -> scorer.Planning:
        return await self._call(wire.PlanCall(request=request), scorer.Planning)

    async def grade(self, request: scorer.GradeRequest) -> scorer.Grade:
        return await self._call(wire.GradeCall(request=request), scorer.Grade)

    async def choose(self, request: scorer.ChoiceRequest) -> scorer.Choice:
        return await self._call(wire.ChooseCall(request=request), scorer.Choice)

    async def check(self, request: scorer.CheckRequest) -> scorer.Verdict:
        return await self._call(wire.CheckCall(request=request), scorer.Verdict)

    async def weigh(self, verdict: scorer.Verdict) -> scorer.Verdict:
        return await self._call(wire.WeighCall(request=verdict), scorer.Verdict)

    async def ground(self, request: scorer.GroundingRequest) -> scorer.Grounding:
        return await self._call(wire.GroundCall(request=request), scorer.Grounding)

    async def trained_on(self, questions: list[str]) -> scorer.TrainedOn:
        return await self._call(wire.TrainedOnCall(request=questions), scorer.TrainedOn)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _call(self, call: wire.Call, expected: type[T]) -> T:
        promoted = self._promoted
        version = promoted and promoted.version
        body = wire.Calls(format=wire.FORMAT, calls=[call], checkpoint=version).model_dump_json()
        # Behind a load balancer, the upload may reach another scorer than the next call does.
        for _ in range(_MAX_UPLOADS if promoted else 1):
            with suppress(_CheckpointMissing):
                replies = (await self._send("POST", "/score", body, wire.Replies)).replies
                break
            if promoted:
                await self._send("PUT", "/checkpoints", _upload(promoted), wire.Description)
        else:
            raise _failure("does not keep the promoted checkpoint")
        if len(replies) != 1 or not isinstance(replies[0], expected):
            raise _failure("answered something that was not asked")
        return replies[0]

    async def _send(self, method: str, path: str, body: str | None, expected: type[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):  # httpx's timeout restarts with every byte
                response = await self._http.request(method, path, content=body)
        except TimeoutError:
            remedy = "Give it more capacity, or raise HINTGATE_SCORER_SECONDS."
            raise _failure(f"did not answer within {self._timeout:g} s", remedy) from None
        except httpx.HTTPError as error:
            raise _failure(f"cannot be reached ({type(error).__name__})") from None
        if response.status_code == 412:
            raise _CheckpointMissing
        if response.status_code == 401:
            raise _failure("refused the secret", "Set the same HINTGATE_SCORER_SECRET on both.")
        try:
            if response.status_code == 409 or (
                not response.is_error
                and _Format.model_validate_json(response.content).format != wire.FORMAT
            ):
                raise _failure("uses another format", "Run the same version of Hintgate on both.")
            if not response.is_success:
                raise _failure(f"answered with status {response.status_code}")
            return expected.model_validate_json(response.content)
        except ValidationError:
            raise _failure("gave a reply that is not a valid score") from None


class _CheckpointMissing(Exception):
    pass


def _upload(promoted: Checkpoint) -> str:
    files = {"manifest": promoted.manifest.text, "arrays": b64encode(promoted.arrays)}
    return wire.Upload.model_validate(files).model_dump_json()


class _Format(BaseModel):
    format: int


def _failure(problem: str, remedy: str = _CHECK_ADDRESS) -> ScorerFailure:
    """An error that holds neither the scorer's address nor its reply, since askers see it."""
    return ScorerFailure(f"The scorer {problem}, so nothing was released.", remedy)
