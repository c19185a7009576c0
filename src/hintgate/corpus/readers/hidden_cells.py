"""The rows and columns that a sheet does not show. openpyxl's streaming reader does not tell."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from openpyxl.utils import get_column_letter

from hintgate.corpus.readers.tables import Grid

_ROW_OR_COLUMNS = re.compile(rb"<(?:\w+:)?(row|col)(\s[^<>]*)?/?>")
_ATTRIBUTE = re.compile(rb"""\s([\w:]+)\s*=\s*["']([^"']*)""")
_LAST_COLUMN = 16_384
_NAMED = 10


@dataclass(frozen=True)
class HiddenCells:
    rows: set[int]
    columns: set[int]

    def remove_from(self, grid: Grid) -> Grid:
        rows = (
            (at, {column: text for column, text in row.items() if column not in self.columns})
            for at, row in grid.items()
            if at not in self.rows
        )
        return {at: row for at, row in rows if row}

    def describe(self, grid: Grid) -> str:
        """Those that hold a value, as in "rows 3, 4; column B". Empty if none does."""
        columns = self.columns & {column for row in grid.values() for column in row}
        parts = (
            _listed("row", self.rows & grid.keys(), str),
            _listed("column", columns, get_column_letter),
        )
        return "; ".join(filter(None, parts))


def hidden_cells(xml: bytes) -> HiddenCells:
    """A size of zero hides too. Rows that a filter or an outline folds away are marked hidden."""
    rows, spans, row = set(), set(), 0
    for found in _ROW_OR_COLUMNS.finditer(xml):
        stated = dict(_ATTRIBUTE.findall(found[2] or b""))
        size = float(stated.get(b"ht") or stated.get(b"width") or 1)
        is_hidden = stated.get(b"hidden") in (b"1", b"true") or size == 0
        if found[1] == b"row":
            row = int(float(stated.get(b"r", row + 1)))
            if is_hidden:
                rows.add(row)
        elif is_hidden:
            spans.add((int(stated[b"min"]), int(stated.get(b"max", stated[b"min"]))))
    columns: set[int] = set()
    reached = 0
    for first, last in sorted(spans):
        columns.update(range(max(first, reached + 1), min(last, _LAST_COLUMN) + 1))
        reached = max(reached, last)
    return HiddenCells(rows, columns)


def _listed(noun: str, numbers: Iterable[int], name: Callable[[int], str]) -> str:
    ordered = sorted(numbers)
    names = ", ".join(map(name, ordered[:_NAMED]))
    more = f" and {len(ordered) - _NAMED:,} more" if len(ordered) > _NAMED else ""
    return names and f"{noun}{'s' * (len(ordered) > 1)} {names}{more}"
