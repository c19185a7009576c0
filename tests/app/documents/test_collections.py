import asyncio
import threading

import pytest

from hintgate.corpus.chunking import chunk
from hintgate.errors import Conflict
from tests.standins import DOCUMENTS, QUESTION

pytestmark = pytest.mark.usefixtures("either_database")


async def texts(api):
    reply = await api.post("/search", json={"question": QUESTION, "k": 100})
    return {passage["document_id"]: passage["text"] for passage in reply.json()["passages"]}


async def test_documents_are_listed_page_by_page(api):
    await api.put("/documents/la%25.txt", content="")
    await api.get("/collections/default?wait=60")
    first = (await api.get("/documents?limit=4")).json()
    rest = (await api.get("/documents", params={"cursor": first["next_cursor"]})).json()
    assert [document["id"] for document in first["items"] + rest["items"]] == sorted(
        ["la%.txt", *(document.id for document in DOCUMENTS)]
    )
    assert rest["next_cursor"] is None
    for query in ("status=failed", "prefix=la%25"):
        (item,) = (await api.get(f"/documents?{query}")).json()["items"]
        assert "is empty" in item["error"]


async def test_a_collection_is_created_listed_and_deleted(api):
    await api.put("/collections/ja", json={"embedder": "multilingual"})
    await api.post("/documents?collection=ja", json={"documents": [{"id": "a", "text": "休暇"}]})
    listed = (await api.get("/collections")).json()["items"]
    assert [
        (collection["name"], collection["documents"], collection["embedder"])
        for collection in listed
    ] == [
        ("default", 5, "words"),
        ("ja", 1, "other words"),
    ]
    assert (await api.put("/collections/ja", json={"embedder": "english"})).status_code == 409
    assert (await api.put("/collections/ja", json={"embedder": "elvish"})).status_code == 422
    assert (await api.delete("/collections/ja")).status_code == 204
    assert (await api.get("/collections/ja")).status_code == 404
    await api.put("/collections/ja")
    reply = await api.post("/search", json={"question": "休暇", "collection": "ja"})
    assert reply.json()["passages"] == []


async def test_a_damaged_index_is_rebuilt_at_its_next_change(api, corpus, home):
    before = await texts(api)
    await api.get("/collections/default?wait=60")
    await asyncio.to_thread(corpus.index.optimize, "default")
    corpus.index.close()
    for file in (home / "index").rglob("*.json"):
        file.write_text("damaged")
    assert (await api.delete("/documents/leave")).status_code == 204
    await api.get("/collections/default?wait=60")
    assert (await texts(api)).keys() == before.keys() - {"leave"}


def test_an_index_refuses_the_vectors_of_another_model(corpus):
    corpus.add("c", DOCUMENTS)
    entries = corpus.prepare("other", [(DOCUMENTS[0], chunk(DOCUMENTS[0]))], "other words")
    with pytest.raises(Conflict, match="vectors of words, not of other words"):
        corpus.index.replace("c", [DOCUMENTS[0].id], entries)
    assert corpus.search("c", QUESTION, 1)[0].chunk_id == entries[0].chunk.id


async def test_the_old_index_serves_and_takes_changes_until_the_new_one_is_done(api, corpus):
    before, other = await texts(api), corpus.model("other words")
    embedding, go_on, embed = threading.Event(), threading.Event(), other.embed

    def slowly(some):
        if len(some) > 1:
            embedding.set()
            go_on.wait(30)
        return embed(some)

    other.embed = slowly
    await api.post("/collections/default/reindex", json={"embedder": "multilingual"})
    await asyncio.to_thread(embedding.wait, 30)
    assert await texts(api) == before
    await api.delete("/documents/laptops")
    await api.put("/documents/leave", content="Leave is now 30 days.")
    go_on.set()
    done = (await api.get("/collections/default?wait=60")).json()
    assert (done["embedder"], done["rebuilding_with"], done["indexing"]) == ("other words", None, 0)
    del before["laptops"]
    assert await texts(api) == before | {"leave": "Leave is now 30 days."}
    assert QUESTION in other.embedded


async def test_a_reader_sees_the_old_text_or_the_new_and_never_both_or_neither(api):
    async def write(version):
        text = "\n\n".join(
            f"# Part {number}\n\nAnnual leave, version {version}." for number in range(3)
        )
        document = {"id": "a", "text": text, "markup": "markdown"}
        await api.post("/documents?collection=c", json={"documents": [document]})

    async def keep_writing():
        for version in range(1, 12):
            await write(version)
            await asyncio.sleep(0.05)

    await write(0)
    writing = asyncio.create_task(keep_writing())
    while not writing.done():
        reply = await api.post("/search", json={"question": "Annual leave?", "collection": "c"})
        seen = [passage["text"] for passage in reply.json()["passages"]]
        assert (len(seen), len(set(seen))) == (3, 1)


@pytest.mark.parametrize(
    ("document", "more", "stage", "reason"),
    [
        ("leave", {}, "found", "passage 1"),
        ("sabbatical", {"k": 1}, "ranked_low", "lacks: annual, leave, employees, get"),
        ("far.txt", {}, "not_retrieved", "another script"),
        ("leave", {"filter": {"site": "Oslo"}}, "out_of_scope", "filter on site"),
        ("empty.txt", {}, "failed", "is empty"),
        ("nothing", {}, "missing", "no document 'nothing'"),
    ],
)
async def test_why_a_document_was_not_found(api, document, more, stage, reason):
    if stage == "not_retrieved":
        rows = [
            {"id": str(number), "text": f"Employees get leave, note {number}."}
            for number in range(20)
        ]
        await api.post("/documents", json={"documents": rows})
    await api.put("/documents/far.txt", content="休")
    await api.put("/documents/empty.txt", content=" ")
    await api.get("/collections/default?wait=60")
    body = {"question": QUESTION, "document_id": document, **more}
    found = (await api.post("/search/explain", json=body)).json()
    assert (found["stage"], reason in found["reason"]) == (stage, True), found
