"""Opens the old and the new stores for `hintgate migrate`, and takes its two steps.

After the first, the rows, PostgreSQL is a whole installation that uses the home's index. So a move
that is stopped at any point can be run again.
"""

import shutil
import socket
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from functools import partial

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from hintgate.app.bootstrap.index_choice import index_for_new, index_home, kind_of
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.home import Home
from hintgate.app.config.settings import IndexKind, Settings, secret_value
from hintgate.app.db.database import Database
from hintgate.app.db.tables import CollectionRow, FactRow, SourceRow
from hintgate.app.documents.index_use import INDEX_FACT, using_index
from hintgate.app.maintenance.moving import origin, rows
from hintgate.app.maintenance.moving.vectors import Filled, switch_index
from hintgate.app.sources.vault import Vault
from hintgate.corpus.index import Index
from hintgate.errors import Conflict, NotFound, Unavailable
from hintgate.training.progress import Progress

_MOVED_FROM = "moved from"


@dataclass(frozen=True)
class Moved:
    copied: rows.Copied | None
    """None if the rows were in PostgreSQL already."""
    filled: Filled | None
    """None if the index stays where it is."""
    old_index: IndexKind | None
    index: IndexKind
    index_reason: str
    needs_source_key: bool


async def move(settings: Settings, index_only: bool, skip_refused: bool, report: Progress) -> Moved:
    home = Home(settings.home)
    async with AsyncExitStack() as stack:
        stack.enter_context(home.hold())
        target = stack.enter_context(closing(Database(settings.database)))
        has_rows = home.database.exists() and not index_only
        if not (has_rows or _fact(target, INDEX_FACT)):
            raise NotFound(f"{home.path} holds no data to move.", "Check HINTGATE_HOME.")
        pending = has_rows and _fact(target, _MOVED_FROM) != origin.fingerprint(home)
        if pending:
            target.transaction(rows.require_empty, "read")
        wanted, scratch = index_for_new(settings), stack.enter_context(origin.scratch_in(home))
        if pending or _index_kind(target) != wanted.kind:
            this_move = f"the move of {home.path} on {socket.gethostname()}"
            stack.enter_context(using_index(target, this_move, settings.lease_seconds))
        copied = None
        if pending:
            copied = _move_rows(settings, scratch, target, wanted.kind, skip_refused, report)
            shutil.rmtree(home.for_postgresql().path, ignore_errors=True)  # from when it was empty
        old, filled = _index_kind(target), None
        if wanted.remedy and not has_rows:  # the index was all that there was to move
            raise Unavailable(wanted.reason, wanted.remedy)
        if old != wanted.kind:
            source = _old_index(settings, scratch, target, stack)
            if source is None and old == "embedded" and not (has_rows or settings.index):
                raise Conflict(
                    f"This database's index is not in {home.path}.",
                    "Run this with the home that has it, or set HINTGATE_INDEX=pgvector to embed "
                    "the documents again.",
                )
            new = Stores(settings.with_index(wanted.kind), stack).index(index_home(settings).index)
            filled = switch_index(target, source, new, report)
            if source and old == "pgvector":  # where no erasure would reach it
                source.attach(None)
        elif copied:
            home.identity()  # which tells the home's own database that the index has been taken
        sealed = select(func.count(SourceRow.credentials))
        has_credentials = target.transaction(lambda session: session.scalar(sealed), "read")
        needs_key = bool(has_credentials) and home.source_key.exists() and not settings.source_key
        return Moved(copied, filled, old, wanted.kind, str(wanted), needs_key)


def _move_rows(
    settings: Settings,
    scratch: Home,
    target: Database,
    index: IndexKind,
    skip_refused: bool,
    report: Progress,
) -> rows.Copied:
    home = Home(settings.home)
    before = origin.fingerprint(home)
    origin.copy_database(home, scratch)
    with closing(Database(scratch.database)) as source:  # which brings it to the present format
        if key := secret_value(settings.source_key):
            vault = Vault(key, home.source_key)
            source.transaction(partial(origin.reseal_credentials, vault=vault))
        if home.identity_file.exists() and _index_kind(source) == index:
            forget = delete(FactRow).filter_by(name=INDEX_FACT)  # another database has changed it
            source.transaction(lambda session: session.execute(forget))
        totals = source.transaction(rows.count_rows, "read")

        def copy(new: Session) -> rows.Copied:
            with source.engine.connect() as old:
                copied = rows.copy_tables(old, new, totals, skip_refused, report)
            if origin.fingerprint(home) != before:  # `hintgate keys` does not wait for the home
                raise Conflict(f"Nothing was moved, as {home.database} changed.", "Run this again.")
            new.merge(FactRow(name=_MOVED_FROM, value=before))
            return copied

        return target.transaction(copy, "migrate")


def _old_index(
    settings: Settings, scratch: Home, target: Database, stack: AsyncExitStack
) -> Index | None:
    """The index that the database names, if it is within reach."""
    identity = _fact(target, INDEX_FACT)
    if identity is None or (kind_of(identity) == "qdrant" and not settings.qdrant_url):
        return None
    if kind_of(identity) == "embedded":
        origin.copy_index(index_home(settings), scratch)
    index = Stores(settings.with_index(kind_of(identity)), stack).index(scratch.index)
    is_empty = not target.transaction(lambda db: db.scalar(select(CollectionRow.name)), "read")
    return index if index.attach(identity) == identity or is_empty else None


def _index_kind(database: Database) -> IndexKind | None:
    return kind_of(identity) if (identity := _fact(database, INDEX_FACT)) else None


def _fact(database: Database, name: str) -> str | None:
    query = select(FactRow.value).filter_by(name=name)
    return database.transaction(lambda session: session.scalar(query), "read")
