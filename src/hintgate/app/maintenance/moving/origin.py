"""The home that is moved. Opening a database or an index changes it, so copies are opened."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.config.home import Home
from hintgate.app.db.database import Database
from hintgate.app.db.tables import SourceRow
from hintgate.app.maintenance.moving.rows import filled_tables
from hintgate.app.sources.vault import Vault

_BLOCK = 1 << 16


@contextmanager
def scratch_in(home: Home) -> Iterator[Home]:
    """An empty home for the copies. Its name is fixed, so that a killed move's is removed too."""
    scratch = Home(home.path / "migrating")
    shutil.rmtree(scratch.path, ignore_errors=True)
    scratch.create()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch.path, ignore_errors=True)


def copy_database(home: Home, scratch: Home) -> None:
    for path in _database_files(home):
        shutil.copyfile(path, scratch.path / path.name)


def copy_index(home: Home, scratch: Home) -> None:
    if home.index.is_dir():
        shutil.copytree(home.index, scratch.index, copy_function=_copy_with_holes)


def fingerprint(home: Home) -> str:
    """Changes whenever the database is written to."""
    stats = map(Path.stat, _database_files(home))
    return " ".join(f"{stat.st_size}:{stat.st_mtime_ns}" for stat in stats)


def reseal_credentials(session: Session, vault: Vault) -> None:
    """Encrypt with HINTGATE_SOURCE_KEY what the home's key had, since replicas lack that."""
    for row in session.scalars(select(SourceRow).where(SourceRow.credentials.is_not(None))):
        if vault.can_open(row.credentials, row.address):
            row.credentials = vault.seal(vault.open(row.credentials, row.address), row.address)


def left_behind(home: Home, database: Database) -> str | None:
    """A warning, if PostgreSQL is empty while the home has data of its own."""
    if not (database.shared and home.database.exists() and _has_data(home.database)):
        return None
    if database.transaction(filled_tables, "read"):
        return None
    return (
        f"PostgreSQL is empty, and the data in {home.path} is not used while "
        "HINTGATE_DATABASE_URL is set. To take it along, run `hintgate migrate` before anything "
        "is stored there."
    )


def _has_data(file: Path) -> bool:
    # Without a log there is nothing to recover, and `immutable` then leaves no file behind.
    how = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
    query = "SELECT EXISTS (SELECT 1 FROM collections) OR EXISTS (SELECT 1 FROM keys)"
    address = f"{file.as_uri()}?{how}"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return bool(connection.execute(query).fetchone()[0])
    return False


def _database_files(home: Home) -> list[Path]:
    log = Path(f"{home.database}-wal")
    return [home.database, *([log] if log.exists() and log.stat().st_size else [])]


def _copy_with_holes(source: str, target: str) -> None:
    """The index's files are mostly holes, which a plain copy would fill."""
    with Path(source).open("rb") as old, Path(target).open("wb") as new:
        zeros = bytes(_BLOCK)
        while block := old.read(_BLOCK):
            if block == zeros:
                new.seek(_BLOCK, os.SEEK_CUR)
            else:
                new.write(block)
        new.truncate()
