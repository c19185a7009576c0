"""`benchmarks/statements.py --show TEXT` prints the statements that are counted here."""

import httpx
import psycopg
import pytest

from hintgate.app.bootstrap.services import open_services
from hintgate.app.config.settings import Settings
from hintgate.app.maintenance.background import BackgroundWork
from tests import standin_cli
from tests.counting import routes
from tests.counting.quiet import Quiet
from tests.counting.wire import Wire
from tests.loopback import api_of


@pytest.fixture
async def counted(postgresql, migrated, home, monkeypatch):
    """A service that has one round of rows."""
    wire = Wire()
    monkeypatch.setattr("hintgate.app.runs.service._QUIET_SECONDS", 60)  # on any machine, no steps
    with wire.before(postgresql.new_database(migrated)) as url, Quiet(wire).watching() as quiet:
        for name, value in routes.settings(url).items():
            monkeypatch.setenv(name, value)
        async with (
            standin_cli.open_engine(settings := Settings(), home / "index", print) as engine,
            open_services(settings, engine) as services,
            services[BackgroundWork].running(),
        ):
            await services[BackgroundWork].get_ready()
            transport = httpx.ASGITransport(api_of(services))
            http = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
            counted = routes.Routes(http, wire, quiet)
            await counted.prepare()
            await counted.add_rows()
            yield counted


async def test_no_list_takes_more_statements_for_more_rows(counted):
    await counted.count_lists("few")
    await counted.add_rows()
    await counted.count_lists("many")

    def grown(figures):
        return [
            path
            for path in (*routes.LISTS, *routes.SUMMARIES)
            if figures[f"GET {path}, many"] > figures[f"GET {path}, few"]
        ]

    assert set(routes.LISTS) - set(grown(counted.sizes)) == set()
    assert grown({name: count.statements() for name, count in counted.counts.items()}) == []


async def test_a_simple_question_and_an_approval_take_few_statements(counted):
    await counted.count_question()
    await counted.count_decision("approve")
    question, approval = (counted.counts[name] for name in ("ask: answered", "decide: approve"))
    assert 0 < question.statements() <= 25, f"\n{question}"
    assert question.transactions() <= 7, f"\n{question}"
    assert 0 < approval.statements() <= 25, f"\n{approval}"


def test_the_count_misses_nothing_however_a_statement_is_sent(postgresql):
    wire = Wire()
    with (
        wire.before(postgresql.new_database()) as url,
        psycopg.connect(url, autocommit=True) as connection,
    ):
        wire.take()
        connection.execute("CREATE TABLE runs (id text); CREATE TABLE checkpoints (id text)")
        connection.execute("BEGIN; SELECT set_config('lock_timeout', '1', true)")
        connection.execute("INSERT INTO runs VALUES ('a; b')")
        connection.execute("SELECT id FROM runs WHERE id = %s", ["a"])
        connection.execute("COMMIT")
        assert wire.count.round_trips == 5
        for _ in range(2):
            connection.execute("SELECT id FROM checkpoints", prepare=True)
        connection.cursor().executemany("INSERT INTO runs VALUES (%s)", [["a"], ["b"], ["c"]])
    assert (wire.count.statements(), wire.count.transactions()) == (7, 3)
    assert (wire.count.statements("checkpoints"), wire.count.transactions("checkpoints")) == (2, 2)
