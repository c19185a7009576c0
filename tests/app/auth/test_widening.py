"""Access widens only when someone says so, and narrows at once."""

import asyncio
import json
import threading
from pathlib import Path

import httpx
import pytest

from hintgate.app.bootstrap.services import open_services
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.app.maintenance import backups
from tests.app.reviewing import ask, decide, items
from tests.loopback import api_of, serving_api
from tests.standins import DOUBTFUL, Script

TEXT = "The merger closes in May."


def stating(groups, text=TEXT):
    return f"---\ngroups: {groups}\n---\n{text}"


async def put(api, query="", content=TEXT, name="plan.md"):
    response = await api.put(f"/documents/{name}?{query}", content=content)
    await api.get("/collections/default?wait=60")
    return response


async def stored(api, *fields, name="plan.md"):
    document = (await api.get(f"/documents/{name}")).json()
    return [document[field] for field in fields] if fields else document["groups"]


async def finds(api, group="staff"):
    body = {"question": "When does the merger close?", "groups": [group]}
    return "merger" in str((await api.post("/search", json=body)).json()["passages"])


async def journalled(api):
    entries = await items(api, "/journal")
    return [(one["action"], one["detail"]["after"]) for one in entries if "after" in one["detail"]]


@pytest.mark.usefixtures("either_database")
async def test_silence_keeps_groups_and_dates_and_a_star_ends_them_on_record(api):
    await put(api, "groups=board&valid_until=2090-01-01")
    assert (await put(api)).json()["change"] == "unchanged"
    await put(api, content=f"{TEXT} Or June.")
    await api.post(
        "/documents", json={"documents": [{"id": "plan.md", "text": TEXT, "groups": []}]}
    )
    assert await stored(api, "groups", "valid_until") == [["board"], "2090-01-01"]
    assert (await finds(api), await journalled(api)) == (False, [])
    await put(api, "groups=*&valid_until=*")
    assert (await stored(api, "groups", "valid_until"), await finds(api)) == ([[], None], True)
    assert await journalled(api) == [("widen", {})]


async def test_a_file_that_loses_its_front_matter_stays_closed_under_a_wider_upload(api):
    for content in (stating("board"), TEXT):
        await put(api, "groups=board&groups=staff", content)
        assert await stored(api) == ["board"]
    assert "no longer states" in (await stored(api, "warnings"))[0][0]
    await put(api, content=stating("[board, staff, temps]"))
    assert await stored(api) == ["board", "staff"]


async def test_sources_of_which_neither_contains_the_other_are_refused(api):
    await put(api, "groups=board")
    for query in ("", "groups=board&groups=hr"):
        refused = await put(api, query, stating("[hr, staff]"))
        assert (refused.status_code, "neither contains" in refused.text) == (422, True)
    assert await stored(api, "groups", "text", "status") == [["board"], TEXT, "ready"]


async def test_an_upload_that_fails_opens_nothing_of_the_old_text(api):
    await put(api, "groups=board")
    await put(api, "groups=staff", content=b"\0\1\2")
    assert (await stored(api, "status"), await finds(api)) == (["failed"], False)
    await put(api, content="Nothing to see.")
    assert await stored(api) == ["staff"]


async def test_the_console_replaces_only_the_file(api):
    await put(
        api, "groups=board&groups=hr&url=https://a.example&metadata=k=v&valid_until=2090-01-01"
    )
    await api.get("/console/documents")
    fields = {"collection": "default", "csrf": api.cookies["hintgate_csrf"]}
    await api.post(
        "/console/documents", data=fields, files={"files": ("plan.md", stating("board"))}
    )
    await api.get("/collections/default?wait=60")
    kept = await stored(api, "groups", "url", "metadata", "valid_until")
    assert kept == [["board"], "https://a.example", {"k": ["v"]}, "2090-01-01"]
    assert "board, hr" in (await api.get("/console/journal")).text


async def test_a_parameter_is_honoured_or_refused(api):
    batch = {"documents": [{"id": "plan.md", "text": TEXT}]}
    for method, path, body in (
        ("POST", "/documents?group=board", {"json": batch}),
        ("POST", "/documents", {"json": {"documents": [batch["documents"][0] | {"Groups": "a"}]}}),
        ("PUT", "/documents/plan.md?Groups=board", {"content": TEXT}),
        ("PUT", "/documents/plan.md", {"data": {"groups": "board"}, "files": {"file": TEXT}}),
        ("DELETE", "/documents/leave?colection=other", {}),
        ("POST", "/erasures?collection=other", {"json": {"document_id": "leave"}}),
        ("POST", "/keys?collections=one", {"json": {"name": "ann"}}),
    ):
        assert (await api.request(method, path, **body)).status_code in (415, 422), path
    assert [(await api.get(f"/documents/{id_}")).status_code for id_ in ("plan.md", "leave")] == [
        404,
        200,
    ]
    await api.post("/documents?groups=board", json=batch)
    assert await stored(api) == ["board"]


def row(**more):
    return json.dumps({"id": "plan.md", "text": TEXT, **more})


async def test_front_matter_counts_in_a_posted_text_and_in_a_row(api):
    await api.post("/documents", json={"documents": [{"id": "a", "text": stating("board")}]})
    await put(api, "groups=board&groups=staff", row(text=stating("board")), "rows.jsonl")
    assert [await stored(api, name="a"), await stored(api)] == [["board"]] * 2


async def test_a_row_that_was_restricted_on_its_own_waits_for_a_word_on_its_file(api):
    await put(api, "groups=board&groups=staff", row(), "rows.jsonl")
    await api.post("/documents?groups=board", json={"documents": [json.loads(row())]})
    await put(api, "", row(text="June."), "rows.jsonl")
    assert await stored(api, "groups", "text") == [["board"], "June."]
    await put(api, "groups=board&groups=staff", row(), "rows.jsonl")
    assert await stored(api) == ["board", "staff"]


@pytest.mark.parametrize(("first", "content"), [("plan.md", TEXT), ("first.jsonl", row())])
async def test_a_row_overwrites_nothing_but_its_own_files_row(api, first, content):
    await put(api, content=content, name=first)
    await put(api, content=row(text="Another."), name="rows.jsonl")
    assert await stored(api, "text") == [TEXT]
    assert "has that id" in str(await stored(api, "warnings", name="rows.jsonl"))


@pytest.mark.parametrize(
    ("name", "before", "query", "content"),
    [
        ("plan.md", TEXT, "groups=board", TEXT),
        ("plan.md", TEXT, "valid_until=2020-01-01", TEXT),
        ("plan.md", stating("staff"), "", stating("board")),
        ("rows.jsonl", row(), "groups=board", row()),
        ("rows.jsonl", row(), "", row(groups=["board"])),
    ],
)
async def test_narrowing_does_not_wait_behind_other_uploads(
    api, as_key, corpus, monkeypatch, name, before, query, content
):
    await put(api, content=before, name=name)
    staff = await as_key("sam", groups=["staff"])
    assert await finds(staff)
    busy, held, prepare = threading.Event(), threading.Event(), corpus.prepare
    monkeypatch.setattr(
        corpus, "prepare", lambda *given: (busy.set() or held.wait(60)) and prepare(*given)
    )
    await api.put("/documents/slow.txt", content="A long book.")
    assert await asyncio.to_thread(busy.wait, 60)
    try:
        await api.put(f"/documents/{name}?{query}", content=content)
        assert not await finds(staff)
        assert "until" in query or (await staff.get("/documents/plan.md")).status_code == 404
    finally:
        held.set()
    await api.get("/collections/default?wait=60")
    assert (await finds(staff), await finds(api, "board")) == (False, "until" not in query)


@pytest.mark.parametrize("keys_at_backup", [True, False])
async def test_a_restore_reopens_nothing(api, as_key, home, engine, keys_at_backup):
    for name in ("plan.md", "gone.md"):
        await put(api, name=name)
    run = await ask(api)
    ann = await as_key("ann") if keys_at_backup else None
    backups.write(Home(home), old := Path("old.zip"))
    ann = ann or await as_key("ann")
    await api.delete(f"/keys/{ann.made['id']}")
    for name in ("plan.md", "gone.md"):
        await put(api, "groups=board", name=name)
    await api.delete("/documents/gone.md")
    await api.post("/erasures", json={"document_id": "leave"})
    backups.write(Home(home), present := Path("present.zip"))

    (other := Home(Path("other").absolute())).create()
    assert len(backups.restore(other, present, force=False).unchecked_keys) == 1
    assert backups.restore(other, old, force=True).unchecked_keys == []
    assert b"27 days" not in other.database.read_bytes()
    async with open_services(Settings(home=other.path), engine) as services:
        reach = {"transport": httpx.ASGITransport(api_of(services)), "base_url": api.base_url}
        admin, revoked, stranger = (
            httpx.AsyncClient(**reach, headers=headers)
            for headers in (api.headers, ann.headers, {})
        )
        assert [(await who.get("/documents")).status_code for who in (revoked, stranger)] == [
            401
        ] * 2
        assert [await stored(admin, name=name) for name in ("plan.md", "gone.md")] == [
            ["board"]
        ] * 2
        assert (await admin.get(f"/ask/{run['id']}")).json()["answer"] == "[erased]"


async def test_a_stream_ends_when_its_key_is_revoked(api, as_key, scorer):
    scorer.verdicts = Script(DOUBTFUL)
    run = await ask(ann := await as_key("ann"))
    async with (
        serving_api(api._transport.app) as url,
        httpx.AsyncClient(base_url=url, headers=ann.headers, trust_env=False) as client,
        client.stream("GET", f"/ask/{run['id']}/events") as stream,
    ):
        lines = stream.aiter_lines()
        while await anext(lines) != "event: pending_review":
            pass
        await api.delete(f"/keys/{ann.made['id']}")
        assert (await decide(api, run, action="approve")).json()["status"] == "answered"
        assert "event: result" not in [line async for line in lines]
