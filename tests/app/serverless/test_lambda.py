"""The two functions in this process, on stand-in models. `deploy/check` runs the real ones."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest

from hintgate.app.cli.client import document_path
from hintgate.app.config.settings import Settings
from hintgate.app.serverless import gateway, handlers
from hintgate.app.serverless.handlers import _work
from hintgate.app.web.client import Client
from hintgate.errors import InvalidInput
from tests.lambda_events import SCHEDULED, SQS_EVENT, body_of, http_event
from tests.standins import DOCUMENTS, DOUBTFUL, QUESTION, Script

KEY = "k" * 32
ROWS = [
    {"id": document.id, "title": document.title, "text": document.text} for document in DOCUMENTS
]


class Functions:
    def __init__(self, engine, loop, stack):
        self.engine, self.loop = engine, loop
        self.gateway = gateway.Gateway(Settings(), engine, stack)

    def request(self, method, path, body=None, left=0.2, **headers):
        """It reaches the function with `left` seconds to go."""
        event = http_event(method, path, body, authorization=f"Bearer {KEY}", **headers)
        event["requestContext"]["timeEpoch"] -= 1000 * (gateway.LONGEST_WAIT - left)
        reply = self.gateway.respond(event, None)
        return reply["statusCode"], body_of(reply)

    def run_worker(self, seconds=60, scheduled=False, **changed):
        """On a loop of its own, which must be left with no task."""

        async def work():
            await _work(Settings(**changed), self.engine, seconds, scheduled)
            assert len(asyncio.all_tasks()) == 1

        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, work()).result()

    def ask(self):
        status, run = self.request("POST", "/ask", {"question": QUESTION, "wait": 600})
        assert (status, run["status"]) == (202, "running")
        return f"/ask/{run['id']}"


@pytest.fixture
def shared(in_postgresql, monkeypatch):
    monkeypatch.setenv("HINTGATE_ADMIN_KEY", KEY)


@pytest.fixture
def functions(shared, engine):
    with asyncio.Runner() as runner:
        functions = Functions(engine, runner.get_loop(), stack := AsyncExitStack())
        status, report = functions.request("POST", "/documents", {"documents": ROWS})
        assert (status, {document["status"] for document in report["documents"]}) == (
            202,
            {"indexing"},
        )
        functions.run_worker()
        yield functions
        runner.run(stack.aclose())


def test_a_wait_ends_at_the_gateways_limit_and_the_worker_goes_on(functions):
    idle = asyncio.all_tasks(functions.loop)  # the connection pool's
    run = functions.ask()
    started = time.monotonic()
    assert functions.request("GET", f"{run}?wait=600", left=1)[1]["status"] == "running"
    assert 0.9 < time.monotonic() - started < 20
    assert asyncio.all_tasks(functions.loop) == idle
    functions.run_worker()
    assert functions.request("GET", run)[1]["status"] == "answered"


def test_a_stream_is_cut_at_the_limit_and_taken_up_again(functions):
    run = functions.ask()
    first = functions.request("GET", f"{run}/events")[1]
    assert "event: started" in first
    assert "event: result" not in first
    functions.run_worker()
    last = first.partition("id: ")[2].split()[0]
    rest = functions.request("GET", f"{run}/events", left=20, **{"last-event-id": last})[1]
    assert "event: started" not in rest
    assert json.loads(rest.rpartition("data: ")[2])["status"] == "answered"


def test_a_worker_that_runs_out_of_time_hands_its_runs_back(functions, scorer, monkeypatch):
    run = functions.ask()
    with monkeypatch.context() as patched:
        patched.setattr(scorer, "check", lambda request: asyncio.sleep(600))
        functions.run_worker(seconds=2, drain_seconds=0, lease_seconds=3600)
    assert functions.request("GET", run)[1]["status"] == "running"
    functions.run_worker()
    assert functions.request("GET", run)[1]["status"] == "answered"


def test_only_the_schedule_expires_reviews_and_logs_the_queue(functions, scorer, caplog):
    scorer.verdicts = Script(DOUBTFUL)
    run, strict = functions.ask(), {"review_hours": 1e-9, "review_overdue": "reject"}
    for _ in range(2):
        functions.run_worker(**strict)
    assert functions.request("GET", run)[1]["status"] == "pending_review"
    with caplog.at_level("INFO", "hintgate.events"):
        functions.run_worker(scheduled=True, **strict)
    assert functions.request("GET", run)[1]["status"] == "rejected"
    assert [
        record.event["reviews_pending"] for record in caplog.records if record.msg == "queue"
    ] == [0]


def test_a_failure_to_index_fails_the_invocation_after_its_runs(functions, monkeypatch):
    run = functions.ask()
    functions.request("POST", "/documents", {"documents": [{"id": "new", "text": "Some words."}]})
    monkeypatch.setattr(functions.engine.agent.corpus, "prepare", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        functions.run_worker()
    assert functions.request("GET", run)[1]["status"] == "answered"


def test_an_invocation_forgets_the_checkpoint_of_the_one_before(functions):
    adopted = []
    checkpoints = replace(functions.engine.checkpoints, adopt=adopted.append)
    functions.engine = replace(functions.engine, checkpoints=checkpoints)
    functions.run_worker()
    assert adopted == [None]


def test_a_start_without_the_database_returns_503_and_is_tried_again(shared, engine, postgresql):
    with asyncio.Runner() as runner:
        functions = Functions(engine, runner.get_loop(), stack := AsyncExitStack())
        postgresql.stop()
        try:
            status, problem = functions.request("GET", "/collections")
        finally:
            postgresql.start()
        assert (status, problem["cause"]) == (503, "The service could not start.")
        assert functions.request("GET", "/readyz", left=20)[0] == 200
        runner.run(stack.aclose())


@pytest.mark.parametrize(
    ("changed", "remedy"),
    [
        ({"HINTGATE_SQS_URL": ""}, "HINTGATE_SQS_URL"),
        ({"HINTGATE_INDEX": "embedded"}, "embedded index"),
        ({"HINTGATE_ADMIN_KEY": ""}, "HINTGATE_ADMIN_KEY"),
        ({"HINTGATE_POLICY": "bedrock"}, "HINTGATE_HINT_TABLE"),
    ],
)
def test_settings_that_cannot_work_on_lambda_are_refused(shared, monkeypatch, changed, remedy):
    monkeypatch.setattr(handlers.logs, "configure", lambda *_: None)
    for name, value in {"HINTGATE_SQS_URL": "http://127.0.0.1:9/work", **changed}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InvalidInput, match=remedy):
        handlers.worker(SCHEDULED, SimpleNamespace())


def test_an_event_for_the_other_function_is_refused():
    with pytest.raises(InvalidInput, match="payload format"):
        handlers.api(SQS_EVENT, None)
    with pytest.raises(InvalidInput, match="whose handler is `api`"):
        handlers.worker(http_event("GET", "/healthz"), None)


def test_an_id_is_stored_as_given(functions):
    def as_a_command(method, id_, body=None):
        """What the commands' client sends is handed to the gateway."""
        sent = []
        transport = httpx.MockTransport(lambda request: sent.append(request) or httpx.Response(204))
        client = Client(httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1"))
        calling = client.call(method, document_path(id_), body, collection="new")
        functions.loop.run_until_complete(calling)
        return functions.request(method, sent[0].url.raw_path.decode(), sent[0].content)[1]

    for id_ in ("My%20Doc.md", "Why?.md", "C# & a+b=c.md", "a/../100%.md", "休暇.md", "-"):
        assert as_a_command("PUT", id_, b"Text.")["id"] == id_
        assert as_a_command("GET", id_)["collection"] == "new"
        if "?" not in id_:
            found = functions.request("GET", f"/documents/{quote(id_, safe='')}?collection=new")
            assert found[1]["id"] == id_


def test_an_mcp_client_cannot_hold_a_function_with_a_stream(functions):
    def call(method, **params):
        version = "2026-07-28"
        about = {"protocolVersion": version, "clientCapabilities": {}}
        params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in about.items()}
        headers = {"mcp-protocol-version": version, "mcp-method": method}
        headers["accept"] = "application/json, text/event-stream"
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return functions.request("POST", "/mcp", message, **headers)

    assert not call("server/discover")[1]["result"]["capabilities"]["tools"]["listChanged"]
    assert call("subscriptions/listen", notifications={"toolsListChanged": True})[0] == 404
