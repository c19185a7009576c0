"""Copies every table from SQLite into one transaction of PostgreSQL."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Table,
    Text,
    delete,
    exc,
    exists,
    func,
    select,
    true,
    type_coerce,
)
from sqlalchemy.orm import Session

from hintgate.app.db.database import Base
from hintgate.app.db.tables import FactRow, SessionRow, SpendingRow, TallyRow, UntalliedRow
from hintgate.app.documents.index_use import USE_FACTS
from hintgate.app.maintenance.moving.values import converted, repaired
from hintgate.errors import Conflict, Unavailable
from hintgate.training.progress import Progress

Values = tuple[Any, ...]

# A service writes these even if nobody gives it anything, so they do not make a database filled.
_INCIDENTAL = {
    row.__tablename__ for row in (FactRow, SessionRow, SpendingRow, TallyRow, UntalliedRow)
}
_BATCH_ROWS = 1000
_BATCH_BYTES = 8 << 20
_REFUSALS = ("22", "23", "54")  # PostgreSQL's classes: bad data, a constraint, and a size limit
_NAMED_ROWS = 5


@dataclass(frozen=True)
class RefusedRow:
    table: str
    key: str
    cause: str

    def __str__(self) -> str:
        return f"{self.table} {self.key}: {self.cause}"


@dataclass
class Copied:
    rows: dict[str, int] = field(default_factory=dict)
    repaired: Counter[str] = field(default_factory=Counter)
    """For each column, how many values had a character or a number that PostgreSQL forbids."""
    refused: list[RefusedRow] = field(default_factory=list)


def filled_tables(session: Session) -> list[str]:
    tables = [table for table in Base.metadata.sorted_tables if table.name not in _INCIDENTAL]
    filled = session.execute(select(*(exists().select_from(table) for table in tables))).one()
    return [table.name for table, has_rows in zip(tables, filled, strict=True) if has_rows]


def require_empty(session: Session) -> None:
    if filled := filled_tables(session):
        raise Conflict(
            f"Nothing was moved, as the database already has data ({', '.join(filled)}).",
            "Name an empty database. To leave its data as it is and move only its index to "
            "pgvector, add --index-only.",
        )


def count_rows(session: Session) -> dict[str, int]:
    return {table.name: _count(session, table) for table in Base.metadata.sorted_tables}


def copy_tables(
    source: Connection,
    target: Session,
    totals: dict[str, int],
    skip_refused: bool,
    report: Progress,
) -> Copied:
    """`totals` are counted beforehand, since PostgreSQL ends a transaction that is kept waiting."""
    require_empty(target)
    copied = Copied()
    for table in Base.metadata.sorted_tables:
        if table.name in _INCIDENTAL:
            target.execute(delete(table).where(_data_of(table)))
        total, done, refused_before = totals[table.name], 0, len(copied.refused)
        for batch in _batches(source, table, copied.repaired):
            copied.refused += _insert(target, table, batch)
            report(table.name, done := done + len(batch), total)
        copied.rows[table.name] = arrived = _count(target, table)
        if arrived + len(copied.refused) - refused_before != total:
            raise Unavailable(
                f"PostgreSQL has {arrived} rows of {table.name}, not {total}. Nothing was moved.",
                "Stop whatever else writes to that database, and run this again.",
            )
        if arrived:
            _finish(target, table)
    if copied.refused and not skip_refused:
        named = "; ".join(map(str, copied.refused[:_NAMED_ROWS]))
        raise Conflict(
            f"Nothing was moved, as PostgreSQL refuses {len(copied.refused)} of the rows: {named}.",
            "Delete or correct them in the home, or add --skip-refused to move all the others.",
        )
    return copied


def _count(session: Session, table: Table) -> int:
    return session.scalars(select(func.count()).select_from(table).where(_data_of(table))).one()


def _data_of(table: Table) -> ColumnElement[bool]:
    """All its rows, but for the move's own lease."""
    return ~USE_FACTS if table.name == FactRow.__tablename__ else true()


def _batches(source: Connection, table: Table, repairs: Counter[str]) -> Iterator[list[Values]]:
    """JSON is passed on as its text, which keeps its null apart from SQL's."""
    columns = list(table.columns)
    shown = (type_coerce(one, Text) if isinstance(one.type, JSON) else one for one in columns)
    batch, size = list[Values](), 0
    for row in source.execute(select(*shown)):
        values = []
        for column, stored in zip(columns, row, strict=True):
            if isinstance(column.type, JSON) and isinstance(stored, int | float):
                stored = str(stored)  # SQLite keeps a bare number as one
            if (value := repaired(column, stored)) != stored:
                repairs[f"{table.name}.{column.name}"] += 1
            values.append(converted(column, value))
            size += len(value) if isinstance(value, str | bytes) else 0
        batch.append(tuple(values))
        if len(batch) == _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _insert(target: Session, table: Table, batch: list[Values]) -> list[RefusedRow]:
    """Insert what PostgreSQL accepts. A batch that it refuses is halved to find the rows."""
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    places = ", ".join(["%s"] * len(table.columns))
    try:
        with target.begin_nested():
            statement = f'INSERT INTO "{table.name}" ({names}) VALUES ({places})'
            target.connection().exec_driver_sql(statement, batch)
    except exc.DBAPIError as error:
        if not str(getattr(error.orig, "sqlstate", "")).startswith(_REFUSALS):
            raise
        if half := len(batch) // 2:
            return _insert(target, table, batch[:half]) + _insert(target, table, batch[half:])
        row = zip(table.columns, batch[0], strict=True)
        key = "/".join(str(value)[:80] for column, value in row if column.primary_key)
        return [RefusedRow(table.name, key, str(error.orig).partition("\n")[0])]
    return []


def _finish(target: Session, table: Table) -> None:
    """Have new rows numbered after the copied ones, and tell the planner of them."""
    if (numbers := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, numbers.name)
        target.execute(select(func.setval(sequence, func.max(numbers))))
    target.connection().exec_driver_sql(f'ANALYZE "{table.name}"')
