"""What a writer may keep others waiting for, on real PostgreSQL."""

import asyncio
import threading
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import func, select, text, update

from hintgate.app.db import locks, postgresql
from hintgate.app.db.database import Database
from hintgate.app.db.tables import SpendingRow
from hintgate.app.runs.spending import DailyLedger
from hintgate.errors import OverDailyCap, StorageFailure
from tests.races import held_before_commit


@pytest.fixture
def url(postgresql, migrated):
    return postgresql.new_database(migrated)


@pytest.fixture
def one(url):
    with closing(Database(url)) as database:
        database.transaction(lambda db: db.add_all(SpendingRow(day=day, usd=0) for day in "ab"))
        yield database


@pytest.fixture
def other(url):
    with closing(Database(url)) as database:
        yield database


def add_one(day):
    def add(session):
        row = session.get(SpendingRow, day)
        row.usd += 1
        return row.usd

    return add


async def test_a_writer_holds_up_only_those_who_want_its_rows(one, other):
    async with held_before_commit(one, "UPDATE spending") as held:
        first = await held.start(one.write(add_one("a"), "team"))
        assert await other.write(add_one("b"), "team") == 1
        second = await held.race(other.write(add_one("a"), "team"))
        assert not second.done()
    assert [await first, await second] == [1, 2]


async def test_a_sweeping_change_waits_for_its_own_collection_only(one, other):
    async with held_before_commit(one, "UPDATE spending") as held:
        first = await held.start(one.write(add_one("a"), "team"))
        await other.write(add_one("b"), "another", alone=True)
        seen = lambda session: session.scalar(select(SpendingRow.usd).filter_by(day="a"))  # noqa: E731
        sweep = await held.race(other.write(seen, "team", alone=True))
    assert [await first, await sweep] == [1, 1]


async def test_a_frozen_writer_loses_its_locks_and_writes_once_when_it_thaws(one, other):
    async with held_before_commit(one, "UPDATE spending", idle_seconds=0.2) as held:
        frozen = await held.start(one.write(add_one("a")))
        assert await other.write(add_one("a")) == 1
    assert await frozen == 2


async def test_a_writer_frozen_inside_a_statement_is_ended(one, url, monkeypatch):
    monkeypatch.setattr(postgresql, "LOCK_SECONDS", 0.3)
    with closing(psycopg.connect(url, application_name="hintgate")) as frozen:
        frozen.execute("UPDATE spending SET usd = 100")
        frozen.pgconn.send_query(b"SELECT repeat('x', 1000) FROM generate_series(1, 1000000)")
        assert await one.write(add_one("a")) == 1


async def test_two_writers_that_deadlock_both_get_through(one, other):
    both_have_one, first_tries = threading.Barrier(2), set()

    def add_both(days, session):
        add_one(days[0])(session)
        if days not in first_tries:
            first_tries.add(days)
            both_have_one.wait(30)
        return add_one(days[1])(session)

    await asyncio.gather(
        one.write(lambda db: add_both("ab", db)), other.write(lambda db: add_both("ba", db))
    )
    assert await one.read(lambda db: db.scalars(select(SpendingRow.usd)).all()) == [2, 2]


@pytest.mark.parametrize("mode", ["read", "write", "update"])
async def test_no_statement_waits_for_ever(one, url, monkeypatch, mode):
    monkeypatch.setattr(postgresql, "LOCK_SECONDS", 0.1)
    monkeypatch.setattr(postgresql, "STATEMENT_SECONDS", 0.3)
    run = getattr(one, mode)
    with pytest.raises(StorageFailure):
        await run(lambda session: session.scalar(select(func.pg_sleep(30))))
    with psycopg.connect(url) as outsider:
        outsider.execute("LOCK TABLE spending")
        with pytest.raises(StorageFailure, match="locked"):
            await run(lambda session: session.get(SpendingRow, "a"))


async def test_nothing_is_left_on_a_connection_for_its_next_user(one):
    await one.write(lambda session: locks.hold(session, "a name"), "team", alone=True)
    await one.update(lambda session: session.execute(update(SpendingRow).values(usd=1)))
    left = text(
        "SELECT (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
        " AND pid = pg_backend_pid()), current_setting('lock_timeout')"
    )
    with one.engine.connect() as connection:
        assert connection.execute(left).one() == (0, "0")


async def test_a_connection_that_was_cut_is_replaced_unnoticed(one, url):
    with psycopg.connect(url) as outsider:
        outsider.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE application_name = 'hintgate' AND datname = current_database()"
        )
    assert await one.write(add_one("a")) == 1


async def test_replicas_together_never_spend_more_than_the_cap(one, other):
    ledgers = [DailyLedger(database, cap=10) for database in (one, other)]
    calls = (ledger.reserve(1) for ledger in ledgers * 15)
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert sum(isinstance(result, OverDailyCap) for result in results) == 20
    assert await ledgers[0].today() == 10
