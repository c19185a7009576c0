"""`hintgate migrate`, on real PostgreSQL."""

import hashlib
import json
import sqlite3
import tarfile
from contextlib import closing
from datetime import datetime

import psycopg
import pytest
from sqlalchemy import select

from hintgate.app.auth.principal import LOCAL
from hintgate.app.bootstrap.index_choice import choose_index
from hintgate.app.bootstrap.moving import move
from hintgate.app.calibration.certificates.service import Certificates
from hintgate.app.cli import migrate as command
from hintgate.app.cli.client import local_services
from hintgate.app.config.home import Home, HomeLocked
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Base, Database, as_utc
from hintgate.app.db.tables import CertificateRow, CheckpointRow, CollectionRow, SourceRow
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.schemas import PutOptions
from hintgate.app.documents.service import Documents
from hintgate.app.maintenance.moving import vectors
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.sources.addresses import Credentials
from hintgate.app.sources.service import Sources
from hintgate.app.sources.vault import Vault
from hintgate.errors import Conflict, InvalidInput, NotFound
from tests import standin_cli
from tests.app.reviewing import ask
from tests.formats.test_samples import SAMPLES, assert_goes_on
from tests.processes import cli
from tests.standins import DOCUMENTS, QUESTION

SITE = "https://wiki.example/"


def unpack(sample, home):
    with tarfile.open(sample / "home.tar.xz") as archive:
        archive.extractall(home.parent, filter="data")
    return json.loads((sample / "expected.json").read_text())


@pytest.fixture
def expected(home):
    return unpack(SAMPLES[-1], home)


@pytest.fixture
def target(pgvector, migrated, monkeypatch):
    monkeypatch.setenv("HINTGATE_DATABASE_URL", url := pgvector.new_database(migrated))
    return url


@pytest.fixture
def stand_ins(monkeypatch):
    monkeypatch.setattr("hintgate.app.bootstrap.engine.open_engine", standin_cli.open_engine)


async def migrate(skip_refused=False, index_only=False, **settings):
    return await move(Settings(**settings), index_only, skip_refused, lambda *_: None)


def contents(place):
    def plain(value):
        return as_utc(value) if isinstance(value, datetime) else value

    def read(session, table):
        columns = [column for column in table.columns if column.name != "leased_until"]
        return sorted(repr([*map(plain, row)]) for row in session.execute(select(*columns)))

    tables = [table for table in Base.metadata.sorted_tables if table.name != "facts"]
    with closing(Database(place)) as database:
        return database.transaction(lambda db: {one.name: read(db, one) for one in tables}, "read")


def files(home):
    found = (path for path in home.rglob("*") if path.is_file() and path.name != "lock")
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in found}


def in_sqlite(home, *statements):
    Database(Home(home).database).close()
    with closing(sqlite3.connect(Home(home).database)) as connection, connection:
        for statement in statements:
            connection.execute(*statement)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
async def test_a_home_of_any_format_moves_whole(sample, home, replica, in_postgresql, monkeypatch):
    expected = unpack(sample, home)
    (home / "server.url").unlink(missing_ok=True)
    before = files(home)
    moved = await migrate()
    assert files(home) == before
    assert contents(in_postgresql) == contents(Home(home).database)
    assert (moved.index, moved.filled.documents_to_embed) == ("pgvector", 0)

    api = await replica(reuse_days=36_500)
    api.headers["Authorization"] = f"Bearer {expected['key']}"
    await assert_goes_on(api, api.services, expected)


async def test_a_certificate_and_a_promotion_still_apply(home, replica, stand_ins):
    async with local_services(Settings(database_url=None)) as services:
        await services[Documents].put(LOCAL, "a.txt", DOCUMENTS[0].text.encode(), PutOptions())
        await services[Documents].wait_until_indexed("default")
        gatekeeper, new = services[Gatekeeper], services[PromotedCheckpoint].base
        start = await gatekeeper.first_state("", "default")
        marks = {"threshold": 0.5, "max_error": 0.1, "released": 30, "wrong": 0, "issued_by": "a"}
        packed = {"manifest": new.manifest.model_dump_json(), "arrays": new.arrays}
        rows = [
            CertificateRow(key=start.gates.setup, setup=await gatekeeper.setup_of(start), **marks),
            CheckpointRow(
                version=new.version, base=new.version, promoted_by="a", comparisons=[], **packed
            ),
        ]
        await services[Database].write(lambda session: session.add_all(rows))
        listed = await services[Certificates].all(LOCAL)
    await migrate()
    api = await replica()
    assert (await ask(api))["calibrated"]
    assert await api.services[Certificates].all(LOCAL) == listed
    assert [checkpoint.version for checkpoint in api.adopted] == [new.version]


async def test_the_command_reports_and_can_be_repeated(expected, target):
    with pytest.raises(InvalidInput, match="HINTGATE_DATABASE_URL"):
        await command.migrate(Settings(database_url=None), False, False, False)
    first = cli("migrate", "--to", target, "--json", HINTGATE_DATABASE_URL="")
    assert "not-for-logs" not in first.stdout + first.stderr
    first, again = json.loads(first.stdout), await migrate()
    assert first["rows"]["documents"] == len(expected["said"]["/documents"]["items"])
    assert first["index"]["chunks"] >= first["rows"]["documents"]
    assert (again.copied, again.filled) == (None, None)


async def test_it_refuses_a_held_home_an_empty_one_and_a_filled_database(home, target):
    with pytest.raises(NotFound, match="no data to move"):
        await migrate()
    unpack(SAMPLES[-1], home)
    with Home(home).hold(), pytest.raises(HomeLocked):
        await migrate()
    with closing(Database(target)) as database:
        database.transaction(lambda db: db.add(CollectionRow(name="theirs", embedder="e")))
    with pytest.raises(Conflict, match=r"already has data \(collections\)"):
        await migrate()


async def test_a_move_that_stops_in_the_index_works_meanwhile_and_goes_on(
    expected, target, monkeypatch
):
    with monkeypatch.context() as patched:
        patched.setattr(vectors, "_queue", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await migrate()
    assert choose_index(Settings()).kind == "embedded"
    moved = await migrate()
    assert (moved.copied, moved.filled.documents_to_embed) == (None, 0)
    assert choose_index(Settings()).kind == "pgvector"


async def test_forbidden_values_are_repaired_and_refused_rows_are_named(home, expected, target):
    long = "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(200))
    run = expected["runs"]["abstained"]
    steps = '["a\\u0000b", "\\ud83d", NaN, "\\\\u0000"]'
    in_sqlite(
        home,
        ("UPDATE runs SET question = ?, history = ? WHERE id = ?", ("a\0b", steps, run)),
        ("INSERT INTO marks VALUES ('gone', 1, 1, NULL, 'ann')",),
        ("INSERT INTO litter VALUES (?, '2026-01-01 00:00:00')", (long,)),
    )
    with pytest.raises(Conflict, match=r"refuses 2 of the rows: .*marks gone/1: .*foreign key"):
        await migrate()
    assert not any(contents(target).values())
    copied = (await migrate(skip_refused=True)).copied
    assert {row.table for row in copied.refused} == {"litter", "marks"}
    assert copied.repaired == {"runs.question": 1, "runs.history": 1}
    with psycopg.connect(target) as connection:
        stored = connection.execute("SELECT question, history FROM runs WHERE id = %s", [run])
        assert stored.fetchone() == ("a\ufffdb", ["a\ufffdb", "\ufffd", None, "\\u0000"])


@pytest.mark.parametrize("setting", [None, "k" * 32])
async def test_credentials_open_with_the_homes_key_or_the_setting(home, replica, setting):
    secret, key_file = Credentials("ann", "hunter2"), Home(home).source_key
    fields = {"kind": "site", "address": SITE, "canonical": SITE, "every": "1d", "max_pages": 1}
    fields |= {"groups": [], "exclude": [], "from_command_line": False, "created_by": "ann"}
    with closing(Database(Home(home).database)) as database:
        database.transaction(lambda db: db.add(CollectionRow(name="c", embedder="e")))
        sealed = Vault(None, key_file).seal(secret, SITE)
        row = SourceRow(id="s", collection="c", credentials=sealed, **fields)
        database.transaction(lambda session: session.add(row))
    assert (await migrate(source_key=setting)).needs_source_key == (setting is None)
    elsewhere = {"source_key": setting or key_file.read_text()}
    for changed, opens in (({"home": home}, not setting), (elsewhere, True)):
        services = (await replica(works=False, **changed)).services
        sealed = await services[Database].read(lambda db: db.scalar(select(SourceRow.credentials)))
        assert services[Sources].vault.can_open(sealed, SITE) == opens


async def test_a_qdrant_server_is_filled_and_can_be_left(expected, replica, qdrant, pgvector):
    assert (await migrate()).index == "qdrant"
    moved = await migrate(index="pgvector")
    assert (moved.old_index, moved.filled.documents_to_embed) == ("qdrant", 0)
    api = await replica(works=False, qdrant_url=None)
    api.headers["Authorization"] = f"Bearer {expected['key']}"
    assert "27 days" in (await api.post("/search", json={"question": QUESTION})).text


async def test_without_the_extension_the_index_stays_until_there_is_one(
    home, expected, pgvector, stand_ins, caplog, capsys
):
    settings = Settings(database_url=(url := pgvector.new_plain_database()))
    before = files(Home(home).index)
    async with local_services(settings):
        assert "hintgate migrate` before" in caplog.text
    assert (files(Home(home).index), Home(home).identity_file.exists()) == (before, False)
    await command.migrate(settings, False, False, False)
    assert "The index stays in the home" in capsys.readouterr().out
    async with local_services(settings) as services:
        await services[Documents].delete(LOCAL, "default", "leave")
    assert "embedded again" not in caplog.text
    with psycopg.connect(pgvector.url(url.rpartition("/")[2])) as connection:
        connection.execute("CREATE EXTENSION vector")
    await command.migrate(settings, False, False, False)
    assert "chunks to pgvector" in capsys.readouterr().out
    async with local_services(Settings()) as services:  # SQLite still has the document
        await services[Indexer].wait_until_whole()
        assert services[Gatekeeper].agent.corpus.index.vectors("default", ["leave"])


async def test_an_index_that_another_database_has_used_is_not_taken_along(home, expected, target):
    Home(home).identity()
    assert (await migrate(index="embedded")).filled.documents_to_embed


async def test_going_back_does_not_trust_a_qdrant_server_that_was_taken_along(
    home, target, qdrant, stand_ins
):
    async with local_services(Settings(database_url=None), works=False):
        pass
    assert (await migrate()).filled is None
    assert Home(home).identity_file.exists()
