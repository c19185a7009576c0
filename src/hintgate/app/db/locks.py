"""The locks that a writer takes on PostgreSQL. On SQLite writers take turns, so these do nothing.

- A row that a writer loads as an object is locked until it commits, as its table's `row_lock` says.
  A query for columns locks nothing, unless it goes through `shared`, `exclusive` or `skip_locked`.
- That a row is absent is guarded by a unique constraint, or else by `hold`.
- Whoever writes about a collection shares its lock. The rare change that must find every row of
  some kind, such as an erasure, holds it alone.

All of them end with the transaction. Locks taken in different orders may deadlock, which costs a
second and another attempt.
"""

import hashlib
from typing import Any, Literal, TypeVar

from sqlalchemy import Select, event, func, select
from sqlalchemy.orm import ORMExecuteState, Session

Query = TypeVar("Query", bound=Select[*tuple[Any, ...]])
RowLock = Literal["exclusive", "shared"] | None


class LockingSession(Session):
    """A writer's session on PostgreSQL."""


def shared(query: Query, of: Any) -> Query:
    """Keep the table's rows from changing."""
    return _locking(query, of=of, read=True)


def exclusive(query: Query, of: Any) -> Query:
    """Lock the table's rows in order to change them."""
    return _locking(query, of=of, key_share=True)  # which lets other rows refer to them


def skip_locked(query: Query, of: Any) -> Query:
    """Lock the table's rows, and leave out those that another transaction has locked."""
    return _locking(query, of=of, key_share=True, skip_locked=True)


def unlocked(query: Query) -> Query:
    return query.execution_options(lock_chosen=True)


def will_change(session: Session, *tables: type) -> None:
    """Have these tables' rows locked exclusively from now on, where they would be shared."""
    session.info.setdefault("changed tables", set()).update(tables)


def hold(session: Session, *names: str) -> None:
    """Lock what has no row. Whoever else holds one of these names waits."""
    if isinstance(session, LockingSession) and names:
        session.execute(select(*map(func.pg_advisory_xact_lock, sorted(set(map(key_of, names))))))


def collection_call(collection: str, alone: bool) -> str:
    """Return the SQL call that takes the collection's lock."""
    key = key_of(f"collection {collection}")
    return f"pg_advisory_xact_lock({key})" if alone else f"pg_advisory_xact_lock_shared({key})"


def key_of(name: str) -> int:
    hashed = hashlib.blake2b(f"hintgate {name}".encode(errors="replace"), digest_size=8)
    return int.from_bytes(hashed.digest()) >> 1


def _locking(query: Query, **how: Any) -> Query:
    return unlocked(query).with_for_update(**how)


@event.listens_for(LockingSession, "do_orm_execute")
def _lock_loaded_rows(state: ORMExecuteState) -> None:
    query = state.statement
    if not isinstance(query, Select) or state.is_column_load:
        return
    if state.execution_options.get("lock_chosen"):
        return
    loaded = (column["expr"] for column in query.column_descriptions)
    if tables := [table for table in loaded if getattr(table, "row_lock", None)]:
        changed = state.session.info.get("changed tables", ())
        only_read = all(table.row_lock == "shared" and table not in changed for table in tables)
        state.statement = (shared if only_read else exclusive)(query, tables)
