"""Whatever is sent, the answer is no 5xx."""

import asyncio
import json
import os
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from hintgate.app.auth.rate_limit import RateLimit
from hintgate.app.runs.warm_up import WarmUp
from tests.app.routes import operations
from tests.loopback import listening

pytestmark = pytest.mark.usefixtures("either_database")

EXAMPLES = int(os.environ.get("TEST_FUZZ_EXAMPLES", 8))
BROKEN = ["a\0b", "a\ud800b"]
BODIES = {
    "ask": {"question": "Leave?", "collection": "default", "conversation_id": "a", "groups": ["a"]},
    "search": {
        "question": "Leave?",
        "filter": {"a": "b"},
        "history": [{"role": "user", "text": "a"}],
    },
    "explain_search": {"question": "Leave?", "document_id": "leave"},
    "check_answer": {"answer": "a", "context": "a", "question": "a"},
    "complete_chat": {"model": "default", "messages": [{"role": "user", "content": "a"}]},
    "ingest_documents": {"documents": [{"id": "a", "title": "a", "text": "a"}], "source": "a"},
    "erase_document": {"document_id": "a", "collection": "a"},
    "create_key": {"name": "a", "groups": ["a"], "collections": ["a"]},
    "decide": {
        "action": "edit",
        "answer": "a",
        "also": ["a"],
        "citations": [{"document_id": "leave", "quote": "a"}],
    },
    "audit_questions": {"questions": ["a"], "collection": "default"},
    "send_feedback": {"helpful": False, "comment": "a"},
    "answer_gap": {"answer": "a"},
}


def spoilt(value, text):
    """The value, with each of its strings and keys in turn replaced."""
    if isinstance(value, str):
        yield text
    elif isinstance(value, list):
        yield from ([variant] for variant in spoilt(value[0], text))
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: variant} for variant in spoilt(inner, text))
            yield value | {text: inner} if key == "a" else value | {key: text}


async def test_nul_lone_surrogates_and_deep_json_are_refused_with_a_cause(api, pending):
    async def refused(method, path, **sent):
        response = await api.request(
            method, path, headers={"Content-Type": "application/json"}, **sent
        )
        assert response.status_code == 422, (path, sent, response.text)
        return response.json()["cause"]

    for operation in await operations(api):
        path = re.sub(r"\{[^}]*\}", pending["review_id"], operation.path.replace("{step}", "0"))
        for parameter in operation.described.get("parameters", []):
            if parameter["in"] == "query":
                assert "NUL" in await refused(
                    operation.method, path, params={parameter["name"]: "a\0"}
                )
            elif parameter["in"] == "path":
                assert "NUL" in await refused(
                    operation.method, re.sub(r"\{[^}]*\}", "a%00", operation.path)
                )
        if "application/json" in operation.described.get("requestBody", {}).get("content", {}):
            deep = '{"a":' * 50_000 + "1" + "}" * 50_000
            assert "nested too deeply" in await refused(operation.method, path, content=deep)
        for body in (
            variant for text in BROKEN for variant in spoilt(BODIES.get(operation.name), text)
        ):
            await refused(operation.method, path, content=json.dumps(body))


@pytest.mark.filterwarnings("ignore:Do not use the `random` module")  # the server does, meanwhile
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
async def test_schemathesis_finds_no_server_error(api, services, pending):
    key = (await api.post("/keys", json={"name": "a", "role": "admin"})).json()["key"]
    services[RateLimit]._limit = 0
    known = {"/ask/": pending["id"], "/reviews/": pending["review_id"], "/documents/": "leave"}

    def fuzz(url, operation):
        cases = operation.as_strategy() | operation.as_strategy(
            generation_mode=GenerationMode.NEGATIVE
        )

        @settings(
            max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
        )
        @given(cases, st.booleans())
        def test(case, existing):
            for given_ in (case.query, case.body):
                if isinstance(given_, dict) and isinstance(given_.get("wait"), int | float):
                    given_["wait"] = min(given_["wait"], 0)
                if isinstance(given_, dict) and existing and "collection" in given_:
                    given_["collection"] = "default"
            for start, id_ in known.items():
                if existing and case.path.startswith(start) and "events" not in case.path:
                    case.path_parameters["id"] = id_
            response = case.call(url, headers={"Authorization": f"Bearer {key}"})
            assert response.status_code < 500, (case.as_curl_command(), response.text)

        test()

    schema = schemathesis.openapi.from_dict((await api.get("/openapi.json")).json())
    await services[WarmUp]()
    async with listening(services) as url:
        for found in sorted(
            schema.get_all_operations(), key=lambda result: result.ok().method == "delete"
        ):
            await asyncio.to_thread(fuzz, url, found.ok())


async def test_routes_outside_the_openapi_document_refuse_clearly_too(api):
    assert (await api.post("/mcp", content=b" " * 2**21)).status_code == 413
    early = await api.get("/console/runs", params={"before": "0001-01-01T00:00:00+10:00"})
    assert early.status_code == 422
