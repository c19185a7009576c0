"""The client against the real scorer API, and against servers that misbehave, on loopback."""

import asyncio
import json
from contextlib import aclosing

import httpx
import pytest
from fastapi import FastAPI, Response

from hintgate.app.web.scorer import create_scorer_api
from hintgate.errors import ScorerFailure
from hintgate.infra.remote_scorer import RemoteScorer
from hintgate.reward import wire
from hintgate.reward.scorer import CheckRequest, Passage
from tests.loopback import serving_api
from tests.standins import DOUBTFUL, INFO, SURE, Script

REQUEST = CheckRequest(
    question="How long?",
    rarity={},
    answer="",
    short_answer="27 days",
    cited=[Passage(id="1", document_id="d", title="", section="", text="27 days.")],
    evidence=[],
    sufficiency=0.9,
)


async def check(url, secret=None, seconds=30):
    async with aclosing(RemoteScorer(url, secret, seconds)) as remote:
        return await remote.check(REQUEST)


async def test_a_batch_is_answered_in_order(scorer):
    scorer.verdicts = Script(SURE, DOUBTFUL)
    calls = [wire.CheckCall(request=REQUEST), wire.TrainedOnCall(request=["a"])] * 2
    transport = httpx.ASGITransport(create_scorer_api(scorer, None))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as api:
        body = wire.Calls(format=wire.FORMAT, calls=calls).model_dump()
        replies = (await api.post("/score", json=body)).json()["replies"]
        assert (await api.post("/score", json=body | {"format": 1})).status_code == 409
    assert [reply.get("answer") for reply in replies] == [0.95, None, 0.5, None]


async def test_only_health_is_open_without_the_secret(scorer):
    async with serving_api(create_scorer_api(scorer, "sesame")) as url:
        assert await check(url, "sesame") == SURE
        async with aclosing(RemoteScorer(url, "sesame", 30)) as remote:
            assert await remote.describe() == INFO
        for wrong in (None, "barley"):
            with pytest.raises(ScorerFailure, match="refused the secret"):
                await check(url, wrong)
        async with httpx.AsyncClient(base_url=url, trust_env=False) as api:
            assert [(await api.get(path)).status_code for path in ("/healthz", "/checkpoint")] == [
                200,
                401,
            ]


async def test_a_scorer_that_is_slow_or_down_fails(scorer):
    scorer.gate = asyncio.Event()
    async with serving_api(create_scorer_api(scorer, None)) as url:
        with pytest.raises(ScorerFailure, match="did not answer within"):
            await check(url, seconds=0.1)
        scorer.gate.set()
    with pytest.raises(ScorerFailure, match="cannot be reached"):
        await check(url)


def reply(*replies, format=wire.FORMAT):
    return json.dumps({"format": format, "checkpoint": "", "replies": replies})


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, reply(SURE.model_dump() | {"answer": float("nan")}), "not a valid score"),
        (200, reply(SURE.model_dump() | {"answer": 1.5}), "not a valid score"),
        (200, reply(SURE.model_dump(), format=1), "another format"),
        (200, reply({"questions": []}), "not asked"),
        (200, reply(), "not asked"),
        (200, "<html>", "not a valid score"),
        (502, "", "status 502"),
    ],
    ids=lambda value: str(value)[-20:],
)
async def test_a_nonsensical_reply_fails(status, body, cause):
    api = FastAPI()
    api.post("/score")(lambda: Response(body, status))
    async with serving_api(api) as url:
        with pytest.raises(ScorerFailure, match=cause):
            await check(url)
