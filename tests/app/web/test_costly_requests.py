"""No request costs far more than its size. The server runs under a cap on memory and CPU time."""

import json
import math
import resource
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.app.web.middleware.json_shape import Shape, ShapeCheck
from hintgate.app.web.scorer import create_scorer_api
from hintgate.corpus.readers.files import read
from hintgate.errors import TooLarge
from hintgate.reward import checkpoint
from tests.processes import server

MORE_MEMORY = 300 * 2**20
MORE_SECONDS = 5  # for each request
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps another process")


def unknown_keys(count):
    return "{" + ",".join(f'"{number:x}":0' for number in range(count)) + "}"


def repeated(item, count):
    return "[" + ",".join([item] * count) + "]"


@contextmanager
def capped_server():
    """Returns a function that sends a request. Past either cap, the server fails or is killed."""
    with server() as client:
        client.post("/mcp", json={})  # its library is imported on first use
        client.get("/console/reviews")
        process = psutil.Process(client.process.pid)
        memory = process.memory_info().data + MORE_MEMORY
        process.rlimit(resource.RLIMIT_DATA, (memory, memory))

        def send(method, path, body=None, headers=JSON):
            seconds = math.ceil(sum(process.cpu_times()[:2])) + MORE_SECONDS
            process.rlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
            response = client.request(method, path, content=body, headers=headers)
            assert len(response.content) < 10_000, path
            return response

        send.client = client
        yield send


def test_every_route_refuses_what_would_be_costly_to_parse_or_to_report():
    nulls = repeated("null", 200)
    metadata = "{" + ",".join(f'"{key}":{nulls}' for key in range(50)) + "}"
    with capped_server() as send:
        paths = send.client.get("/openapi.json").json()["paths"]
        routes = [
            (method, path.replace("{step}", "0"))
            for path, methods in paths.items()
            for method, described in methods.items()
            if "application/json" in described.get("requestBody", {}).get("content", {})
        ]
        for body in (unknown_keys(90_000), repeated("[]", 300_000)):
            for method, path in (*routes, ("POST", "/mcp")):
                assert send(method, path, body).status_code == 413, path

        many_keys = unknown_keys(2_700_000)  # 29 MB
        for path, body in (
            ("/check", many_keys),
            ("/documents", f'{{"documents":[{{"metadata":{many_keys}}}]}}'),
            ("/hint-batches", f'{{"questions":[{many_keys}]}}'),
            ("/documents", repeated(repeated("{}", 90_000), 100)),
            ("/check", repeated(repeated('"ab"', 90_000), 60)),
            ("/mcp", f'{{"params":{{"icons":{repeated("0", 90_000)}}}}}'),
        ):
            assert send("POST", path, body).status_code == 413, path

        wrong_document = f'{{"id":"a","text":"a","metadata":{metadata}}}'
        wrong_parts = f'{{"role":"user","content":{repeated("0", 90_000)}}}'
        for path, body in (
            ("/documents", f'{{"documents":{repeated(wrong_document, 200)}}}'),
            ("/documents", f'{{"documents":{repeated(unknown_keys(1000), 500)}}}'),
            ("/hint-batches", f'{{"questions":{repeated(unknown_keys(100), 10_000)}}}'),
            ("/v1/chat/completions", f'{{"model":"a","messages":{repeated(wrong_parts, 2)}}}'),
            ("/check", many_keys[: 2**23].encode("utf-16")),
            ("/check", "[" * 2**24),
            ("/check", json.dumps({"answer": "a", "context": "- a\n" * 1_249_000})),
            ("/check", json.dumps({"answer": "a", "context": "あ。" * 2_000_000})),
            ("/check", f'{{"answer":"{" " * 2**24}a","context":"a"}}'),
            ("/check", f'{{"{"k" * 2**24}":0}}'),
            ("/check", f'{{"answer":"a","context":"{" " * 30_000_000}"}}'),
        ):
            assert send("POST", path, body).status_code == 422, (path, body[:50])

        query = "&".join(f"{number:x}" for number in range(12_000))
        assert send("PUT", f"/documents/a.md?{query}", b"Text.").status_code == 422
        csrf = f"csrf={send.client.cookies['hintgate_csrf']}"
        quotes = f"{csrf}&action=edit&citations={unknown_keys(90_000)}"
        assert send("POST", "/console/reviews/a/decision", quotes, FORM).status_code == 413
        assert send("POST", "/console/documents", "&" * 2**25, FORM).status_code == 413
        assert "form is damaged" in send("POST", "/console/sign-in", "a=1&" * 2000, FORM).text


async def test_the_documented_limits_are_still_taken(api):
    words = [str(number) for number in range(200)]
    attributes = {"groups": words, "metadata": dict.fromkeys(words[:50], words)}
    document = {"id": "a", "text": '{"a": [1, 2]}, \\" ' * 2000, **attributes}
    assert (await api.post("/documents", json={"documents": [document]})).status_code == 200

    turns = [{"role": "user", "text": "a"}] * 50
    for path, field, items in (
        ("/hint-batches", "questions", [{"question": "a", "history": turns}] * 9999),
        ("/documents", "documents", [document | {"text": "a"}] * 499),
    ):
        # The whole is counted before the first is found wrong, which spares the work on the rest.
        refused = await api.post(path, json={field: [{}, *items]})
        assert refused.json()["cause"].startswith(f"{field}.0."), path


async def test_the_scorer_refuses_in_the_same_way():
    transport = httpx.ASGITransport(create_scorer_api(None, None))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as scorer:

        async def score(calls):
            body = f'{{"format":1,"calls":{calls}}}'
            return await scorer.post("/score", content=body, headers=JSON)

        assert (await score(f"[{unknown_keys(200_000)}]")).status_code == 413
        call = f'{{"kind":"trained_on","request":{repeated("0", 90_000)}}}'
        assert (await score(repeated(call, 10))).json()["cause"].count("valid string") == 1
        assert len((await score(f'[{{"kind":"{"k" * 100_000}"}}]')).content) < 2000


def test_a_checkpoint_that_would_unpack_to_too_much_is_refused(monkeypatch):
    manifest, arrays = (
        checkpoint.SHIPPED / name for name in (checkpoint.MANIFEST, checkpoint.TREES)
    )
    monkeypatch.setattr(checkpoint, "_MAX_UNPACKED", arrays.stat().st_size)
    with pytest.raises(ValueError, match="unpacks to more"):
        checkpoint.unpack(manifest.read_bytes(), arrays.read_bytes())


def test_broken_rows_count_towards_the_limit_on_rows(monkeypatch):
    monkeypatch.setattr("hintgate.corpus.limits.MAX_ROWS", 10)
    with pytest.raises(TooLarge, match="10 rows"):
        read("a.jsonl", b"0\n" * 11)


def parts_of(value):
    if not isinstance(value, list | dict):
        return 0
    inner = list(value.values()) if isinstance(value, dict) else value
    return max(len(inner), 1) + sum(map(parts_of, inner))


TEXT = st.text('\\",[]{}a休')


@given(
    st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner)),
    st.integers(1, 9),
)
def test_what_is_in_strings_is_not_counted_wherever_the_body_is_cut(value, size):
    body, check = json.dumps(value, ensure_ascii=False).encode(), ShapeCheck(Shape())
    for start in range(0, len(body), size):
        check.feed(body[start : start + size])
    assert check.values == parts_of(value)
