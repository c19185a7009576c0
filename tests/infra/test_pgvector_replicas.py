"""Replicas that share the pgvector index, while some of them freeze or lose their server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from psycopg.errors import QueryCanceled

from hintgate.errors import DamagedIndex, StorageFailure, Unavailable
from hintgate.infra.pgvector import connections, maintenance
from hintgate.infra.pgvector.extension import unusable
from hintgate.infra.pgvector.index import PgVectorIndex
from tests.counting.wire import Wire
from tests.infra.pgvector_setup import attached, entry, sql, texts, with_pgvector
from tests.processes import eventually
from tests.servers import free_port

WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
TABLES = "SELECT tablename FROM pg_tables WHERE tablename LIKE 'hintgate_index_%_chunks'"


class LeaseLost(Exception):
    pass


def lost():
    raise LeaseLost


@pytest.fixture
def url(postgresql):
    return with_pgvector(postgresql)


@pytest.fixture
def one(url):
    with attached(url) as index:
        yield index


@pytest.fixture
def other(url, one):
    with attached(url, one.identity) as index:
        one.replace("c", [], [entry("first")])
        yield index


@contextmanager
def frozen(write):
    """Stop the write just after its fence has let it pass. It has no lease when it thaws."""
    reached, thawed = threading.Event(), threading.Event()

    def fence():
        if reached.is_set():
            lost()
        reached.set()
        thawed.wait(60)

    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(write, fence)
        try:
            assert reached.wait(60)
            yield outcome, threads
        finally:
            thawed.set()


def test_a_lost_lease_changes_nothing(one, other):
    one.replace("new", [], [entry("first", "Rebuilt.")])
    for write in (
        lambda: one.replace("c", ["first"], [entry("first", "Stale.", {2: 1.0})], lost),
        lambda: one.replace("absent", ["first"], [entry("first")], lost),
        lambda: one.drop("c", lost),
        lambda: one.promote("new", "c", lost),
    ):
        with pytest.raises(LeaseLost):
            write()
    assert (texts(other, "first"), other.rarity("c", [2])) == (["Text."], [1])
    assert (other.embedder("absent"), other.embedder("new")) == (None, "model")


def test_a_writer_past_its_fence_holds_up_only_writers_of_its_documents(
    one, other, url, monkeypatch
):
    monkeypatch.setattr(connections, "IDLE_SECONDS", (60, 61))
    stale = [entry("new", "Stale.")]
    with frozen(lambda fence: one.replace("c", ["new"], stale, fence)) as (outcome, threads):
        other.replace("c", ["first"], [entry("first", "Changed.")])  # with the same term
        assert len(other.nearest("c", {1: 1.0}, 5)) == 1
        newer = threads.submit(other.replace, "c", ["new"], [entry("new", "Newer.")])
        eventually(lambda: sql(url, WAITING))
        assert not newer.done()
    assert (outcome.result(), newer.result(), texts(one, "new")) == (None, None, ["Newer."])


@pytest.mark.parametrize("kind", ["replace", "drop"])
def test_a_frozen_writer_is_ended_and_cannot_undo_its_successor(one, other, kind, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", (0.2, 60))
    given = {"replace": ("c", ["new"], [entry("new", "Stale.")]), "drop": ("c",)}[kind]
    with frozen(lambda fence: getattr(one, kind)(*given, fence)) as (outcome, _):
        other.replace("c", ["new"], [entry("new", "Newer.")])
    assert isinstance(outcome.exception(), LeaseLost)
    assert texts(one, "new") == ["Newer."]


def test_writers_at_once_leave_one_version_of_each_document_and_true_counts(one, other):
    def write(n):
        made = [entry(name, f"{n}", {1: 1.0, 100 + n: 1.0}) for name in (f"own {n}", "a", "b")]
        (one, other)[n % 2].replace("new", ["b", "a"], made[:: (-1) ** n])

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(write, range(12)))
    [last] = texts(one, "a", "new")
    assert texts(one, "b", "new") == [last]
    [counts] = {one._catalogue.current("new").counts}
    expected = {1: 14, 2**32: 14} | {100 + n: 3 if n == int(last) else 1 for n in range(12)}
    assert dict(one._connections.query(f"SELECT * FROM {counts}")) == expected


@pytest.mark.parametrize("tables_stay", [False, True])
def test_a_promotion_or_drop_is_seen_at_once_by_another_replica(
    one, other, url, tables_stay, monkeypatch
):
    if tables_stay:
        monkeypatch.setattr(maintenance, "drop_unused", lambda _: None)
    rebuilt = entry("first", "Rebuilt.", width=16, embedder="wider")
    one.replace("new", [], [rebuilt])
    assert other.embedder("c") == "model"
    one.promote("new", "c")
    assert list(other.nearest("c", rebuilt.vector, 5)) == [rebuilt.chunk.id]
    assert other.embedder("c") == "wider"
    one.drop("c")
    assert other.embedder("c") is None
    for reader in (one, other):
        other.replace("c", ["first"], [entry("first", "Again.")])
        assert texts(reader, "first") == ["Again."]
        other.drop("c")
        assert texts(one, "first") == []
    assert bool(sql(url, TABLES)) == tables_stay


def test_a_lost_table_is_damage_that_a_drop_mends(one, other, url):
    sql(url, f"DROP TABLE {sql(url, TABLES)[0][0]}")
    with pytest.raises(DamagedIndex):
        one.fetch("c", [])
    one.drop("c")
    assert one.fetch("c", []) == {}


def test_no_call_fails_for_connections_that_the_server_has_closed(one, other, url):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda _: one._connections.query("SELECT pg_sleep(0.1)"), range(6)))
    ours = "application_name = 'hintgate' AND datname = current_database()"
    sql(url, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {ours}")
    assert texts(one, "first") == ["Text."]
    one.replace("c", ["first"], [])
    assert texts(other, "first") == []


def test_a_read_is_one_round_trip_under_a_time_limit(one, other, url):
    with (wire := Wire()).before(url) as address, attached(address, one.identity) as index:
        [first] = index.vectors("c", ["first"])
        wire.take()
        index.nearest("c", first[1], 5)
        index.nearest("c", {1: 1.0}, 5)
        index.nearest("c", {1: 1.0}, 5, among=[first[0].id])
        index.fetch("c", [first[0].id])
        index.between("c", "first", 0, 9)
        index.rarity("c", [1])
        assert wire.take().round_trips == 6
    with pytest.raises(QueryCanceled):
        one._connections.query("SELECT pg_sleep(60)", settings={"statement_timeout": 10})


def test_a_server_out_of_reach_is_not_taken_for_an_empty_one():
    url = f"postgresql+psycopg://test:secret@127.0.0.1:{free_port()}/test"
    with closing(PgVectorIndex(url)) as index:
        for call in (unusable, index.attach, index.embedder, index.drop):
            with pytest.raises(StorageFailure, match="cannot be reached"):
                call(url)


def test_it_works_through_a_transaction_pooler(url, pgbouncer, monkeypatch):
    monkeypatch.setattr(maintenance, "GRAPH_FROM", 1)
    with attached(pooled := pgbouncer.url(url.rpartition("/")[2])) as index:
        index.replace("new", [], made := [entry(str(n)) for n in range(9)])
        index.optimize("new")
        index.promote("new", "c")
        index.purge_deleted("c")
        assert index._catalogue.current("c").has_graph
        for one in made:
            assert list(index.nearest("c", one.vector, 1)) == [one.chunk.id]
            assert sql(pooled, "SHOW enable_seqscan") == [("on",)]


def test_replicas_that_start_together_attach_one_index(url, postgresql):
    def start(_):
        with attached(fresh) as index:
            return index.identity

    fresh = postgresql.new_database()
    with closing(PgVectorIndex(fresh)) as unattached:
        assert unattached.embedder("c") is None
    with ThreadPoolExecutor(4) as threads:
        [identity] = set(threads.map(start, range(4)))
    assert identity.startswith("pgvector")


def test_a_plain_user_needs_the_extension_made_for_them_in_any_schema(url, postgresql):
    admin = postgresql.new_database()
    sql(admin, "CREATE ROLE index_user LOGIN; GRANT CREATE ON SCHEMA public TO index_user")
    plain = admin.replace("//test:", "//index_user:")
    assert "may not run `CREATE EXTENSION vector`" in unusable(plain)
    with pytest.raises(Unavailable, match="may not run"), attached(plain):
        pass
    sql(admin, 'CREATE SCHEMA "Odd %s"; CREATE EXTENSION vector SCHEMA "Odd %s"')
    assert "may not use the schema" in unusable(plain)
    sql(admin, 'GRANT USAGE ON SCHEMA "Odd %s" TO index_user')
    assert unusable(plain) is None
    with attached(plain) as index, pytest.MonkeyPatch.context() as patch:
        patch.setattr(maintenance, "GRAPH_FROM", 1)
        index.replace("c", [], [made := entry("first")])
        index.optimize("c")
        assert index._catalogue.current("c").has_graph
        assert index.nearest("c", made.vector, 1).keys() == index.nearest("c", {1: 1.0}, 1).keys()
