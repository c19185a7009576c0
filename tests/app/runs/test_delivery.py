"""How an asker learns the outcome: streams, repeated requests and webhooks."""

import asyncio
import base64
import json

import httpx
import pytest
from standardwebhooks import Webhook

from hintgate.app.bootstrap.services import open_services
from hintgate.app.config.settings import Settings
from tests.loopback import Answer, listening, serving
from tests.standins import DOUBTFUL, QUESTION, Script

STREAM = {"question": QUESTION, "stream": True}


@pytest.fixture
async def live(api, services):
    async with (
        listening(services) as url,
        httpx.AsyncClient(base_url=url, trust_env=False, timeout=30) as client,
    ):
        yield client


async def events(response):
    """Each as a dict of its fields. A heartbeat is a comment, whose field has no name."""
    fields = {}
    async for line in response.aiter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = json.loads(value) if name == "data" else value
        elif fields:
            yield fields
            fields = {}


async def read(response):
    return [event async for event in events(response)]


async def test_steps_stream_first_and_the_answer_only_at_the_end(live):
    response = await live.post("/ask", json=STREAM)
    *before, last = sent = await read(response)
    assert response.headers["content-type"].startswith("text/event-stream")
    assert [event["event"] for event in sent] == ["started", *["step"] * 4, "result"]
    assert before[-1]["data"]["scores"] == {"support": 0.95, "answer": 0.95}
    assert (last["data"]["short_answer"], "27 days" in str(before)) == ("27 days", False)


async def test_a_client_that_leaves_gets_exactly_the_rest_and_heartbeats_meanwhile(
    live, scorer, monkeypatch
):
    monkeypatch.setattr("hintgate.app.web.api.runs.HEARTBEAT_SECONDS", 0.02)
    scorer.gate, seen = asyncio.Event(), []
    async with live.stream("POST", "/ask", json=STREAM) as response:
        async for event in events(response):
            seen += [event] * ("id" in event)
            if len(seen) == 4 and "" in event:
                break
    scorer.gate.set()
    path, after = f"/ask/{seen[0]['data']['id']}/events", {"Last-Event-ID": seen[-1]["id"]}
    for again in (live.get(path, headers=after), live.post("/ask", json=STREAM, headers=after)):
        rest = [item for item in await read(await again) if "id" in item]
        assert seen + rest == [item for item in await read(await live.get(path)) if "id" in item]
    assert rest[-1]["data"]["status"] == "answered"
    assert (await live.get(path, headers={"Last-Event-ID": rest[-1]["id"]})).status_code == 204
    assert (await live.get(path, headers={"Last-Event-ID": "7"})).status_code == 422


async def test_a_reviews_outcome_arrives_on_the_stream_and_the_draft_never_does(live, scorer):
    scorer.verdicts, seen = Script(DOUBTFUL), []
    async with live.stream("POST", "/ask", json=STREAM) as response:
        async for event in events(response):
            seen.append(event)
            if event["event"] == "pending_review":
                edit = {"action": "edit", "answer": "Ask HR."}
                await live.post(f"/reviews/{event['data']['review_id']}/decision", json=edit)
    assert [item["event"] for item in seen[-3:]] == ["pending_review", "step", "result"]
    seen[-3]["data"].pop("closest")  # the document's own words
    assert (seen[-1]["data"]["answer"], "27 days" in str(seen)) == ("Ask HR.", False)
    another = {"question": "How much annual leave is there?", "wait": 0}
    impatient = await read(await live.post("/ask", json=STREAM | another))
    assert impatient[-1]["event"] == "pending_review"


async def test_a_bad_question_is_refused_before_the_stream_starts(live):
    refused = await live.post("/ask", json=STREAM | {"collection": "none"})
    assert (refused.status_code, refused.json()["status"]) == (404, 404)


async def test_requests_with_one_idempotency_key_make_one_run(api, generator):
    def ask(key="a", **more):
        return api.post(
            "/ask", json={"question": QUESTION, **more}, headers={"Idempotency-Key": key}
        )

    runs = [reply.json() for reply in await asyncio.gather(*(ask(wait=20 + n) for n in range(8)))]
    assert {(run["id"], run["status"]) for run in runs} == {(runs[0]["id"], "answered")}
    assert len(generator.prompts) == 1
    assert "another request" in (await ask(strategy="beam")).json()["cause"]
    assert (await ask("b")).json()["id"] != runs[0]["id"]
    assert (await ask("x" * 256)).status_code == 422


async def test_the_webhook_is_signed_retried_and_outlives_a_restart(
    api, pending, engine, monkeypatch
):
    monkeypatch.setattr("hintgate.app.events.webhooks.sender._PAUSES", (0,) * 5)
    secret, received = f"whsec_{base64.b64encode(b'0123456789abcdef').decode()}", []
    arrived, loop = asyncio.Event(), asyncio.get_running_loop()

    def receive(method, path, headers, body):
        received.append((path, headers["webhook-id"], Webhook(secret).verify(body, dict(headers))))
        if len(received) == 3:
            loop.call_soon_threadsafe(arrived.set)
        return Answer(status=(500, 302, 200)[len(received) - 1], headers={"Location": "/elsewhere"})

    await api.post(f"/reviews/{pending['review_id']}/decision", json={"action": "approve"})
    with serving(receive) as url:
        settings = Settings(webhook_url=f"{url}/hook", webhook_secret=secret)
        async with open_services(settings, engine) as later, listening(later):
            await asyncio.wait_for(arrived.wait(), 30)
    assert received == [received[0]] * 3
    path, _, message = received[0]
    assert (path, message["type"], message["data"]["id"]) == (
        "/hook",
        "run.finished",
        pending["id"],
    )
    assert message["data"]["short_answer"] == "27 days"
