import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import hintgate.app.service  # noqa: F401  (defines every table)
from hintgate.app.database import Base, Database
from hintgate.errors import Unavailable


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(tmp_path):
    with closing(Database(tmp_path / "db")) as database, database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_data_from_a_newer_version_is_refused(tmp_path):
    Database(tmp_path / "db").close()
    with closing(sqlite3.connect(tmp_path / "db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="newer Hintgate"):
        Database(tmp_path / "db")


def test_a_damaged_database_is_reported_and_left_alone(tmp_path):
    (tmp_path / "db").write_bytes(b"not a database" * 100)
    with pytest.raises(Unavailable, match="cannot be opened"):
        Database(tmp_path / "db")
    assert (tmp_path / "db").read_bytes() == b"not a database" * 100
