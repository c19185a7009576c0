"""Which index an installation on PostgreSQL uses, and that all its processes use the same."""

import threading
from contextlib import AsyncExitStack, closing
from datetime import timedelta

import httpx
import psycopg
import pytest
from sqlalchemy import update

from hintgate.app.bootstrap.index_choice import choose_index
from hintgate.app.bootstrap.services import open_services
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.cli.doctor import _index
from hintgate.app.cli.findings import CheckWarning
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import FactRow
from hintgate.app.documents import index_use
from hintgate.app.documents.index_use import using_index
from hintgate.app.web.application import create_api
from hintgate.errors import Conflict, InvalidInput, Unavailable
from tests.app.reviewing import ask
from tests.processes import cli, server

LEAVE = {"documents": [{"id": "leave", "text": "Employees get 27 days of annual leave."}]}


@pytest.fixture
def database(postgresql, migrated):
    with closing(Database(postgresql.new_database(migrated))) as database:
        yield database


@pytest.mark.parametrize(
    ("named", "settings", "kind"),
    [
        (None, {}, "pgvector"),
        ("edge-1", {}, "embedded"),
        ("pgvector-1", {}, "pgvector"),
        ("hintgate-1", {}, "pgvector"),
        ("pgvector-1", {"qdrant_url": "http://127.0.0.1:9"}, "qdrant"),
        ("edge-1", {"index": "pgvector"}, "pgvector"),
    ],
)
def test_an_installation_keeps_its_index_unless_the_settings_name_another(
    pgvector, database, named, settings, kind
):
    if named:
        database.transaction(lambda session: session.add(FactRow(name="index", value=named)))
    assert choose_index(Settings(database_url=database.place, **settings)).kind == kind


def test_an_index_needs_its_server():
    for kind, needed in (("pgvector", "DATABASE_URL"), ("qdrant", "QDRANT_URL")):
        with pytest.raises(InvalidInput, match=f"INDEX={kind} needs HINTGATE_{needed}"):
            Settings(index=kind)


def test_without_the_extension_one_server_works_and_says_why(postgresql, monkeypatch):
    monkeypatch.setenv("HINTGATE_DATABASE_URL", postgresql.new_plain_database())
    monkeypatch.setenv("HINTGATE_LEASE_SECONDS", "3600")
    assert "extension" in cli("worker", status=1).stderr.lower()
    with pytest.raises(CheckWarning, match=r"(?i)^embedded.*extension"):
        _index(Settings())
    with server() as api:
        api.post("/documents", json=LEAVE)
    # It was killed, and its lease has an hour to run.
    assert "27 days" in cli("ask", "How many days of annual leave do employees get?").stdout


async def test_an_installation_on_pgvector_never_falls_back(postgresql):
    settings = Settings(database_url=postgresql.new_plain_database())
    with closing(Database(settings.database)) as database:
        database.transaction(lambda session: session.add(FactRow(name="index", value="pgvector-1")))
    async with AsyncExitStack() as stack:
        with pytest.raises(Unavailable, match="CREATE EXTENSION"):
            Stores(settings, stack).index(settings.home).attach("pgvector-1")
    with pytest.raises(Unavailable, match=r"(?i)extension"):
        _index(settings)


async def test_an_embedded_index_is_not_shared_and_is_rebuilt_on_a_move(replica, engine, caplog):
    async with open_services(Settings(lease_seconds=1), engine) as first:
        api = httpx.AsyncClient(transport=httpx.ASGITransport(create_api(first)))
        await api.post("http://127.0.0.1/documents", json=LEAVE)
        for other in ({}, {"index": "pgvector"}):
            with pytest.raises(Conflict, match="would not share an index"):
                await replica(**other)
    assert (await ask(await replica(index="pgvector", lease_seconds=1)))["answer"]
    assert "embedded again" in caplog.text
    with pytest.raises(Conflict, match="would not share an index"):
        await replica(index="embedded")


@pytest.mark.parametrize(("successor", "lost"), [("another home", True), ("a home", False)])
def test_a_lapsed_lease_is_lost_only_if_another_index_was_used(database, successor, lost):
    frozen = index_use._Lease(database, "a home", 3600)
    frozen.take()
    lapse = update(FactRow).where(FactRow.name.startswith("index use by"))
    past = (now() - timedelta(seconds=1)).isoformat()
    database.transaction(lambda session: session.execute(lapse.values(value=past)))
    with using_index(database, successor, 3600):
        pass
    assert frozen.renew() != lost


def test_a_process_that_finds_its_index_replaced_is_ended(database):
    ended = threading.Event()
    with using_index(database, "a home", 0.3, ended.set):
        with psycopg.connect(database.place) as connection:
            connection.execute("DELETE FROM facts")
        assert ended.wait(60)
