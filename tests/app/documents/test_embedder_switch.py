"""A collection whose embedder nobody chose gets the multilingual one when its documents need it."""

import asyncio
import json
import tarfile
import threading
from contextlib import asynccontextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from hintgate.app.auth.principal import LOCAL
from hintgate.app.bootstrap.services import open_services
from hintgate.app.cli import ingest
from hintgate.app.config.settings import Settings
from hintgate.app.documents import embedder_switch
from hintgate.app.documents.collections import Collections
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.rebuilds import index_name
from hintgate.app.web.client import Client
from hintgate.errors import ModelUnavailable
from tests.loopback import api_of
from tests.processes import cli

ENGLISH = "Employees get 27 days of annual leave."  # 38 bytes
JAPANESE = "年次有給休暇は二十七日です。"  # 42 bytes
DEFAULT, SWITCHED = ("words", "default"), ("other words", "switched")


@pytest.fixture(autouse=True)
def short_pause(monkeypatch):
    monkeypatch.setattr(embedder_switch, "QUIET", timedelta(seconds=0.05))


async def add(api, **texts):
    documents = [{"id": id_, "text": text} for id_, text in texts.items()]
    reply = await api.post("/documents?collection=c", json={"documents": documents})
    assert {document["status"] for document in reply.json()["documents"]} == {"ready"}


async def embedder(api):
    state = (await api.get("/collections/c?wait=60")).json()
    assert (state["rebuilding_with"], state["indexing"]) == (None, 0)
    return state["embedder"], state["embedder_status"]


async def found(api):
    reply = await api.post("/search", json={"question": "有給休暇", "collection": "c", "k": 100})
    return {passage["document_id"] for passage in reply.json()["passages"]}


@asynccontextmanager
async def opened(engine, works=True):
    async with open_services(Settings(), engine, works) as services:
        transport = httpx.ASGITransport(api_of(services))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as api:
            yield api, services


def hold(model, when):
    """Returns an event for when the model is at such texts, and one that lets it go on."""
    reached, go_on, embed = threading.Event(), threading.Event(), model.embed

    def held(texts):
        if when(texts):
            reached.set()
            go_on.wait(30)
        return embed(texts)

    model.embed = held
    return reached, go_on


@pytest.fixture
def offline(corpus, monkeypatch):
    """The attempts to load the multilingual model."""
    attempts = []

    def embed(texts):
        attempts.append(texts)
        raise ModelUnavailable("The model could not be downloaded.", "Check the connection.")

    monkeypatch.setattr(corpus.model("other words"), "embed", embed)
    return attempts


@pytest.fixture
def docs():
    Path("docs").mkdir()
    for name, text in (("README.md", ENGLISH), ("休暇.md", JAPANESE)):
        Path("docs", name).write_text(text, "utf-8")
    return "docs"


async def test_an_english_first_file_does_not_decide(either_database, api, corpus):
    await add(api, readme=ENGLISH)
    assert await embedder(api) == DEFAULT
    await add(api, leave=JAPANESE)
    assert await embedder(api) == SWITCHED
    assert (corpus.embedder_of("c"), corpus.embedder_of("default")) == ("other words", "words")
    assert await found(api) == {"readme", "leave"}


async def test_a_japanese_first_file_does_not_decide_while_uploads_go_on(api, corpus, monkeypatch):
    monkeypatch.setattr(embedder_switch, "QUIET", timedelta(seconds=60))
    await add(api, leave=JAPANESE)
    state = (await api.get("/collections/c?wait=0.3")).json()
    assert (state["embedder_status"], state["rebuilding_with"]) == ("switching", None)
    await add(api, a=ENGLISH, b=ENGLISH, c=ENGLISH)
    assert await embedder(api) == DEFAULT
    assert corpus.model("other words").embedded == []


@pytest.mark.parametrize(("latin", "expected"), [(84, SWITCHED), (85, DEFAULT)])
async def test_it_takes_a_third_of_the_text(api, latin, expected):
    await add(api, english="a" * latin, leave=JAPANESE)
    assert await embedder(api) == expected


async def test_replaced_and_deleted_text_no_longer_counts(either_database, api):
    await add(api, a=ENGLISH * 9, b=ENGLISH * 3, leave=JAPANESE)
    await add(api, a=ENGLISH)
    assert await embedder(api) == DEFAULT
    await api.delete("/documents/b?collection=c")
    assert await embedder(api) == SWITCHED


async def test_it_never_switches_back_or_rebuilds_twice(api, corpus):
    await add(api, leave=JAPANESE)
    assert await embedder(api) == SWITCHED
    (embedded := corpus.model("other words").embedded).clear()
    await add(api, pay="給与は毎月です。")
    assert await embedder(api) == SWITCHED
    await add(api, a=ENGLISH * 9)
    await api.delete("/documents/leave?collection=c")
    assert await embedder(api) == SWITCHED
    assert embedded == ["給与は毎月です。", ENGLISH * 9]


@pytest.mark.parametrize("exists", [False, True])
async def test_a_choice_holds_even_if_it_is_the_default(api, exists):
    if exists:
        await add(api, readme=ENGLISH)
    await api.put("/collections/c", json={"embedder": "english"})
    await add(api, leave=JAPANESE)
    assert await embedder(api) == ("words", "chosen")


async def test_only_naming_an_embedder_is_a_choice(api):
    await api.put("/collections/c")
    await add(api, readme=ENGLISH)
    await api.post("/collections/c/reindex")
    await add(api, leave=JAPANESE)
    assert await embedder(api) == SWITCHED
    await api.post("/collections/c/reindex", json={"embedder": "english"})
    await add(api, more=JAPANESE)
    assert await embedder(api) == ("words", "chosen")


@pytest.mark.parametrize("moment", ["fetching", "rebuilding"])
@pytest.mark.parametrize("route", ["PUT /collections/c", "POST /collections/c/reindex"])
async def test_a_choice_ends_a_switch_that_is_under_way(api, corpus, moment, route):
    rebuilding = moment == "rebuilding"
    reached, go_on = hold(
        corpus.model("other words"), lambda texts: (JAPANESE in texts) == rebuilding
    )
    await add(api, leave=JAPANESE)
    assert await asyncio.to_thread(reached.wait, 30)
    assert await found(api) == {"leave"}
    assert (await api.request(*route.split(), json={"embedder": "english"})).is_success
    go_on.set()
    await add(api, more=JAPANESE)
    assert await embedder(api) == ("words", "chosen")
    assert (await found(api), corpus.index.embedder(index_name("c", "rebuilt"))) == (
        {"leave", "more"},
        None,
    )


async def test_the_setting_is_a_choice_that_outlasts_it(engine, monkeypatch):
    monkeypatch.setenv("HINTGATE_EMBEDDER", "english")
    async with opened(engine) as (api, _):
        await add(api, leave=JAPANESE)
    monkeypatch.delenv("HINTGATE_EMBEDDER")
    async with opened(engine) as (api, _):
        assert await embedder(api) == ("words", "chosen")


async def test_the_setting_also_holds_for_a_collection_made_without_it(engine, monkeypatch):
    async with opened(engine) as (api, _):
        await add(api, readme=ENGLISH)
    monkeypatch.setenv("HINTGATE_EMBEDDER", "english")
    async with opened(engine) as (api, _):
        await add(api, leave=JAPANESE)
        assert await embedder(api) == ("words", "chosen")


async def test_a_collection_of_the_last_release_keeps_its_embedder(engine, home):
    sample = Path(__file__).parents[2] / "formats" / "1"
    with tarfile.open(sample / "home.tar.xz") as archive:
        archive.extractall(home.parent, filter="data")
    async with opened(engine) as (api, services):
        key = json.loads((sample / "expected.json").read_text("utf-8"))["key"]
        api.headers["Authorization"] = f"Bearer {key}"
        (await api.put("/documents/ja.txt", content=JAPANESE * 500)).raise_for_status()
        state = await services[Collections].get(LOCAL, "default", wait=60)
    assert (state.embedder, state.embedder_status, state.indexing) == ("words", "chosen", 0)


async def test_a_worker_that_stops_when_idle_stays_for_the_switch(engine, monkeypatch):
    monkeypatch.setattr(embedder_switch, "QUIET", timedelta(seconds=1))
    async with opened(engine, works=False) as (api, services):
        await api.put("/documents/leave.txt?collection=c", content=JAPANESE)
        await services[Indexer].catch_up()
        state = await services[Collections].get(LOCAL, "c")
    assert (state.embedder, state.embedder_status) == SWITCHED


async def test_without_the_model_it_works_on_and_does_not_try_at_every_upload(api, offline, caplog):
    for name in ("leave", "more"):
        await add(api, **{name: JAPANESE})
        assert await embedder(api) == ("words", "unavailable")
    assert await found(api) == {"leave", "more"}
    assert len(offline) == 1
    [warning] = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert "'c' keeps words: The model could not be downloaded." in warning


async def test_a_later_upload_tries_the_model_again(api, corpus, offline, monkeypatch):
    monkeypatch.setattr(embedder_switch, "_RETRY_SECONDS", 0)
    await add(api, leave=JAPANESE)
    assert await embedder(api) == ("words", "unavailable")
    monkeypatch.setattr(corpus.model("other words"), "embed", corpus.embedder.embed)
    await add(api, more=JAPANESE)
    assert await embedder(api) == SWITCHED


def test_ingest_ends_with_the_right_embedder_and_says_so(docs):
    assert "indexed with other words" in cli("ingest", docs).stdout
    [state] = json.loads(cli("collections", "list", "--json").stdout)["items"]
    assert (state["embedder"], state["rebuilding_with"]) == ("other words", None)
    chosen = cli("ingest", docs, "--collection", "en", "--embedder", "english", "--json")
    assert json.loads(chosen.stdout)["embedder"] == "words"


async def test_ingest_succeeds_without_the_model_and_warns(api, docs, offline, monkeypatch, capsys):
    monkeypatch.setattr(ingest, "connect", lambda settings: nullcontext(Client(api)))
    assert await ingest.ingest(Settings(), ingest.Options([docs], "c"), as_json=True)
    report = json.loads(capsys.readouterr().out)
    assert (report["added"], report["embedder"]) == (2, "words")
    assert "`hintgate reindex --collection c --multilingual`" in report["warnings"][0]
