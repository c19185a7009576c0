"""The rows and columns that a sheet does not show. openpyxl's streaming reader does not tell."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from openpyxl.utils import get_column_letter

from hintgate.corpus.readers.tables.clues import Grid

_ROW_OR_COLUMNS = re.compile(rb"<(?:\w+:)?(row|col)(\s[^<>]*)?/?>")
_ATTRIBUTE = re.compile(rb"""\s([\w:]+)\s*=\s*["']([^"']*)""")
_LAST_COLUMN = 16_384
_MAX_LISTED = 10


@dataclass(frozen=True)
class HiddenCells:
    rows: set[int]
    columns: set[int]

    def remove_from(self, grid: Grid) -> Grid:
        def visible(row: Mapping[int, str]) -> dict[int, str]:
            return {column: text for column, text in row.items() if column not in self.columns}

        if not self.rows and not self.columns:
            return grid
        return {at: row for at in grid if at not in self.rows and (row := visible(grid[at]))}

    def describe(self, grid: Grid) -> str:
        """The hidden cells with a value, as in "rows 3, 4; column B". Empty if there is none."""
        columns = self.columns & {column for row in grid.values() for column in row}
        rows = _listed("row", self.rows & grid.keys(), str)
        return "; ".join(filter(None, [rows, _listed("column", columns, get_column_letter)]))


def hidden_cells(xml: bytes) -> HiddenCells:
    """The rows and columns of zero size or marked hidden, as filtered and collapsed rows are."""
    rows, spans, row = set(), set(), 0
    for tag in _ROW_OR_COLUMNS.finditer(xml):
        attrs = dict(_ATTRIBUTE.findall(tag[2] or b""))
        size = float(attrs.get(b"ht") or attrs.get(b"width") or 1)
        is_hidden = attrs.get(b"hidden") in (b"1", b"true") or size == 0
        if tag[1] == b"row":
            row = int(float(attrs.get(b"r", row + 1)))
            if is_hidden:
                rows.add(row)
        elif is_hidden:
            spans.add((int(attrs[b"min"]), int(attrs.get(b"max", attrs[b"min"]))))
    columns: set[int] = set()
    reached = 0
    for first, last in sorted(spans):
        columns.update(range(max(first, reached + 1), min(last, _LAST_COLUMN) + 1))
        reached = max(reached, last)
    return HiddenCells(rows, columns)


def _listed(noun: str, numbers: Iterable[int], name: Callable[[int], str]) -> str:
    ordered = sorted(numbers)
    names = ", ".join(map(name, ordered[:_MAX_LISTED]))
    more = f" and {len(ordered) - _MAX_LISTED:,} more" if len(ordered) > _MAX_LISTED else ""
    return names and f"{noun}{'s' * (len(ordered) > 1)} {names}{more}"
