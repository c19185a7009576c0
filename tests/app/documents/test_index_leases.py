"""What becomes of leases when a process dies or stops, and what the indexer costs the database."""

from contextlib import contextmanager
from datetime import timedelta

import httpx
import pytest
from sqlalchemy import event, select

from hintgate.app.bootstrap.services import open_services
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database
from hintgate.app.db.tables import DocumentRow, LeasedDocumentRow
from hintgate.app.documents import index_leases, repository
from hintgate.app.documents.index_writer import IndexWriter
from hintgate.app.documents.indexer import Indexer
from hintgate.corpus.attributes import Scope
from hintgate.errors import Unavailable
from hintgate.graph.policy import Citation
from tests.app.documents.indexing import catch_up, indexed, lapse, put
from tests.loopback import api_of


class Died(BaseException):
    pass


@pytest.fixture
async def api(engine):
    """It indexes only when it is told to."""
    async with open_services(Settings(), engine, works=False) as services:
        transport = httpx.ASGITransport(api_of(services))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as api:
            api.services = services
            yield api


@contextmanager
def statements(api):
    engine, seen = api.services[Database].engine, []

    def note(connection, cursor, sql, values, *_):
        seen.extend([] if sql.startswith("BEGIN") else [(sql, values)])

    event.listen(engine, "before_cursor_execute", note)
    yield seen
    event.remove(engine, "before_cursor_execute", note)


async def test_a_restart_does_not_wait_for_the_leases_of_its_dead_predecessor(api):
    await put(api, "a.txt", "Leave.")
    hour = timedelta(hours=1)
    await api.services[Database].write(lambda db: index_leases.take(db, "default", ["a.txt"], hour))
    await catch_up(api)
    assert await indexed(api) == []
    await api.services[Indexer].attach()
    await catch_up(api)
    assert await indexed(api) == ["Leave."]


async def test_a_stop_hands_the_batch_back(api, parser, monkeypatch):
    def stopped(item):
        raise Unavailable("Indexing was stopped.", "")

    await put(api, "a.txt", "Leave.")
    monkeypatch.setattr(parser, "parse", stopped)
    with pytest.raises(Unavailable):
        await catch_up(api)
    assert not await api.services[Database].read(lambda db: db.scalar(select(LeasedDocumentRow)))


@contextmanager
def never_handed_back(writer, lease):
    yield


async def test_a_document_that_kills_workers_as_they_write_it_fails_too(api, corpus, monkeypatch):
    def deadly(collection, ids, entries, fence):
        if entries:
            raise Died

    monkeypatch.setattr(corpus.index, "replace", deadly)
    monkeypatch.setattr(IndexWriter, "holding", never_handed_back)
    await put(api, "a.txt", "Poison.")
    for _ in range(5):
        with pytest.raises(Died):
            await catch_up(api)
        await lapse(api)
    await catch_up(api)
    assert "stopped several times" in (await api.get("/documents/a.txt")).json()["error"]


async def test_a_document_that_keeps_killing_workers_fails_and_the_others_go_first(
    either_database, api, corpus, monkeypatch
):
    def deadly(texts):
        if "Poison." in " ".join(texts):
            raise Died
        return embed(texts)

    embed = corpus.embedder.embed
    monkeypatch.setattr(corpus.embedder, "embed", deadly)
    monkeypatch.setattr(IndexWriter, "holding", never_handed_back)
    await put(api, "a.txt", "Poison.")
    await put(api, "b.txt", "Beside it.")
    for death in range(5):
        if death == 2:
            await put(api, "c.txt", "Later.")
        with pytest.raises(Died):
            await catch_up(api)
        assert ("Later." in await indexed(api)) == (death >= 2)
        await lapse(api)
    await catch_up(api)
    assert await indexed(api) == ["Beside it.", "Later."]
    assert "stopped several times" in (await api.get("/documents/a.txt")).json()["error"]


async def test_an_idle_indexer_polls_with_one_statement(api):
    await put(api, "a.txt", "Leave.")
    await catch_up(api)
    with statements(api) as seen:
        await catch_up(api)
    assert len(seen) == 1


async def test_no_change_of_one_document_goes_through_the_others(api):
    with statements(api) as seen:
        await put(api, "a.txt", "Leave.")
        await catch_up(api)
        await put(api, "a.txt", "More leave.", groups="hr")
        await catch_up(api)
        await api.delete("/documents/a.txt")
    with api.services[Database].engine.connect() as connection:
        for sql, values in seen:
            if not sql.startswith("INSERT"):
                plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all()
                steps = [step.detail for step in plan if " documents" in step.detail]
                assert not [
                    step for step in steps if "SCAN" in step or step.endswith("(collection=?)")
                ], sql


async def test_lists_take_no_more_statements_for_more_rows(api):
    async def counts():
        with statements(api) as seen:
            for path in ("/collections", "/documents", "/documents/faq.jsonl"):
                (await api.get(path)).raise_for_status()
        return len(seen)

    async def fill(number):
        rows = (f'{{"id": "{row}", "text": "Apples."}}' for row in range(number))
        await put(api, "faq.jsonl", "\n".join(rows))
        for name in range(number):
            await api.put(f"/collections/c{name}")
        await catch_up(api)

    await fill(1)
    few = await counts()
    await fill(5)
    assert await counts() == few


async def test_all_citations_and_their_files_are_checked_in_one_statement(api):
    await put(api, "faq.jsonl", '{"id": "a", "text": "Apples."}\n{"id": "b", "text": "Pears."}')
    await put(api, "c.txt", "Plums.")
    await catch_up(api)
    await put(api, "faq.jsonl", '{"id": "a", "text": "Figs."}')
    database, versions = api.services[Database], select(DocumentRow.id, DocumentRow.version)
    stored = dict(await database.read(lambda session: session.execute(versions).all()))
    cited = [
        Citation(document_id=id_, title="", location="", quote="", version=stored.get(id_, ""))
        for id_ in ("a", "b", "c.txt", "gone")
    ]
    with statements(api) as seen:
        found = await database.read(
            lambda db: [repository.outdated(db, "default", Scope(), cited) for _ in range(2)]
        )
    assert (found, len(seen)) == ([[cited[0], cited[1], cited[3]]] * 2, 1)
