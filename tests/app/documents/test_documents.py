import asyncio
import json
import threading

import pytest

from hintgate.app.documents import indexer
from hintgate.app.documents.service import Documents
from hintgate.errors import ModelUnavailable

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.fixture
def put(api, services):
    async def put(document_id, content, collection="default"):
        path, params = f"/documents/{document_id}", {"collection": collection}
        assert (await api.put(path, content=content, params=params)).status_code == 202
        await services[Documents].wait_until_indexed(collection)
        return (await api.get(path, params=params)).json()

    return put


async def everything(api, collection="default"):
    body = {"question": "anything", "k": 100, "collection": collection}
    passages = (await api.post("/search", json=body)).json()["passages"]
    return {passage["document_id"]: passage["text"] for passage in passages}


def rows(**texts):
    return "\n".join(json.dumps({"id": id_, "text": text}) for id_, text in texts.items())


async def test_a_file_is_added_replaced_and_deleted(api, put):
    stored = await put("hr/休暇 2026.md", "# Leave\n\nTen days.", "人事")
    assert (stored["status"], stored["title"], stored["warnings"]) == ("ready", "Leave", [])
    await put("hr/休暇 2026.md", "Twelve days.", "人事")
    assert await everything(api, "人事") == {"hr/休暇 2026.md": "Twelve days."}
    path = "/documents/hr/休暇 2026.md?collection=人事"
    assert (await api.delete(path)).status_code == 204
    assert await everything(api, "人事") == {}
    assert [(await api.request(method, path)).status_code for method in ("GET", "DELETE")] == [
        404,
        404,
    ]
    asked = await api.post("/ask", json={"question": "Leave?", "collection": "人事"})
    assert asked.json()["status"] == "abstained"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a\0\0\0\0b!", "not text"),
        (b"", "empty"),
        (b"<!-- x -->", "no text"),
        (b"*" * 1500 + b"a" + b"*" * 1500, "nested too deeply"),
    ],
    ids=lambda value: ascii(value)[:20],
)
async def test_a_failed_upload_says_why_and_leaves_the_old_text(api, put, content, cause):
    await put("a.md", "The old text.")
    stored = await put("a.md", content)
    assert (stored["status"], stored["text"]) == ("failed", "The old text.")
    assert cause in stored["error"]
    assert (await everything(api))["a.md"] == "The old text."


async def test_an_unchanged_document_is_not_embedded_again(api, corpus):
    async def ingest(text):
        corpus.embedder.embedded.clear()
        response = await api.post("/documents", json={"documents": [{"id": "x", "text": text}]})
        return response.json()["documents"][0]["change"], len(corpus.embedder.embedded)

    outcomes = [await ingest(text) for text in ("One.", "One.", "Two.")]
    assert outcomes == [("added", 1), ("unchanged", 0), ("replaced", 1)]


async def test_a_json_lines_upload_is_a_document_a_row(api, put):
    stored = await put("faq.jsonl", rows(a="Apples.", b="Pears.") + "\n{broken", "c")
    assert (stored["status"], len(stored["warnings"])) == ("ready", 1)
    assert "line 3" in stored["warnings"][0]
    assert await everything(api, "c") == {"a": "Apples.", "b": "Pears."}
    await put("faq.jsonl", rows(b="Plums."), "c")
    assert await everything(api, "c") == {"b": "Plums."}
    await api.delete("/documents/faq.jsonl?collection=c")
    assert await everything(api, "c") == {}


async def test_uploading_a_file_again_restores_a_row_that_was_deleted(api, put):
    await put("faq.jsonl", rows(a="Apples.", b="Pears."), "c")
    await api.delete("/documents/a?collection=c")
    await put("faq.jsonl", rows(a="Apples.", b="Pears."), "c")
    assert await everything(api, "c") == {"a": "Apples.", "b": "Pears."}


@pytest.mark.parametrize(("method", "expected"), [("PUT", "Newer."), ("DELETE", None)])
async def test_a_change_during_indexing_wins(api, services, corpus, method, expected):
    embedding, go_on, embed = threading.Event(), threading.Event(), corpus.embedder.embed
    corpus.embedder.embed = lambda texts: (embedding.set(), go_on.wait(30), embed(texts))[-1]
    await api.put("/documents/a.txt", content="Older.")
    await asyncio.to_thread(embedding.wait, 30)
    await api.request(method, "/documents/a.txt", content="Newer.")
    go_on.set()
    await api.put("/documents/later.txt", content="Later.")
    await services[Documents].wait_until_indexed("default")
    assert (await everything(api)).get("a.txt") == expected


async def test_a_missing_model_is_reported_and_the_upload_is_kept(api, corpus, monkeypatch):
    def unavailable(texts):
        raise ModelUnavailable("The model could not be downloaded.", "Try again.")

    monkeypatch.setattr(indexer, "_POLL_SECONDS", 0.05)
    embed, corpus.embedder.embed = corpus.embedder.embed, unavailable
    response = await api.post("/documents", json={"documents": [{"id": "x", "text": "Kept."}]})
    assert (response.status_code, "could not be downloaded" in response.text) == (503, True)
    corpus.embedder.embed = embed
    async with asyncio.timeout(30):
        while (await api.get("/documents/x")).json()["status"] != "ready":
            await asyncio.sleep(0.02)
    assert (await everything(api))["x"] == "Kept."
