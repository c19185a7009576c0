import asyncio
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Base, Database
from hintgate.app.db.tables import SpendingRow
from hintgate.errors import Unavailable


@pytest.fixture
def place(either_database):
    return Settings().database


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(place):
    with closing(Database(place)) as database, database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_data_from_a_newer_version_is_refused(place):
    with closing(Database(place)) as database:
        database.transaction(
            lambda session: session.execute(text("UPDATE alembic_version SET version_num = '9'"))
        )
    with pytest.raises(Unavailable, match="newer Hintgate"):
        Database(place)


async def test_what_a_writer_has_read_stays_true_among_replicas(place):
    def count(session):
        row = session.get(SpendingRow, "day") or SpendingRow(day="day", usd=0)
        row.usd += 1
        session.add(row)
        return row.usd

    with closing(Database(place)) as one, closing(Database(place)) as other:
        counted = await asyncio.gather(*(database.write(count) for database in [one, other] * 20))
    assert sorted(counted) == list(range(1, 41))


def test_a_damaged_database_is_reported_and_left_alone(tmp_path):
    (tmp_path / "db").write_bytes(b"not a database" * 100)
    with pytest.raises(Unavailable, match="cannot be opened"):
        Database(tmp_path / "db")
    assert (tmp_path / "db").read_bytes() == b"not a database" * 100
