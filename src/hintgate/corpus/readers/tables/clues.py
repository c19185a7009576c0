"""What a spreadsheet says about its tables besides the text of their cells."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Grid = Mapping[int, Mapping[int, str]]
"""Row to column to text. A cell that spans several holds its text in each."""

Cells = dict[int, str]
"""A row's filled cells by column, from left to right."""

_HEADER_ROWS = 5


class Row(NamedTuple):
    number: int
    cells: Cells


class Area(NamedTuple):
    """A rectangle of cells, with its edges included."""

    left: int
    top: int
    right: int
    bottom: int


class Look(NamedTuple):
    """How a cell is set off. A fill and a bottom border are only compared with others."""

    bold: bool = False
    fill: str = ""
    border: str = ""


class DefinedTable(NamedTuple):
    area: Area
    has_header: bool


class Note(NamedTuple):
    """A note on a cell, or a text box that floats over it."""

    column: int
    text: str
    floats: bool = False


PLAIN = Look()


@dataclass
class Clues:
    """Everything is keyed by row. A pinned row ends the frozen, filtered or repeated header."""

    looks: dict[int, Mapping[int, Look]] = field(default_factory=dict)
    pinned_rows: set[int] = field(default_factory=set)
    tables: dict[int, list[DefinedTable]] = field(default_factory=dict)
    notes: dict[int, list[Note]] = field(default_factory=dict)
    hidden_columns: Container[int] = ()
    merged_rows: Container[int] | None = None
    """The rows in which a cell spans columns, or None where only equal texts can tell."""

    def table_from(self, row: Row) -> DefinedTable | None:
        """The defined table whose first row this is."""
        for table in self.tables.get(row.number, ()):
            if any(table.area.left <= column <= table.area.right for column in row.cells):
                return table
        return None

    def stressed_columns(self, row: Row) -> set[int]:
        looks = self.looks.get(row.number, {})
        bold = {column for column in row.cells if looks.get(column, PLAIN).bold}
        return bold or {column for column in row.cells if looks.get(column, PLAIN).fill}

    def marks(self, rows: Sequence[Row]) -> list[bool]:
        """For each row, whether it is pinned, or set off from the rows below as a header is."""
        looks = list(map(self._look, rows)) if self.looks else []
        marks = [_stands_out(looks[at : at + _HEADER_ROWS + 1]) for at in range(len(rows))]
        for at, row in enumerate(rows[:-1]):
            follows_its_like = at and _is_below_its_like(rows[at - 1], row)
            if marks[at] and follows_its_like and not (looks[at].bold or looks[at].border):
                marks[at] = False  # a record that is highlighted
            frozen_title = marks[at + 1] or rows[at + 1].number > row.number + 1
            marks[at] |= row.number in self.pinned_rows and not frozen_title
        return marks

    def _look(self, row: Row) -> Look:
        looks = self.looks.get(row.number, {})
        bold, fills, borders = zip(*(looks.get(column, PLAIN) for column in row.cells), strict=True)
        return Look(all(bold), fills[-1] if all(fills) else "", borders[-1] if all(borders) else "")


def _is_below_its_like(upper: Row, row: Row) -> bool:
    unmerged = len(set(upper.cells.values())) > 1
    return upper.number + 1 == row.number and upper.cells.keys() == row.cells.keys() and unmerged


def _stands_out(looks: Sequence[Look]) -> bool:
    if len(looks) < 2:
        return False
    look, below, *_ = looks
    if look.bold and not all(other.bold for other in looks):
        return True
    differs = look.fill not in ("", below.fill) or look.border not in ("", below.border)
    return differs and not below.bold and look not in looks[1:3]  # as stripes would be


def runs(rows: Sequence[Row], hidden_rows: Container[int]) -> list[list[Row]]:
    """The rows in groups, which blank rows part."""
    groups: list[list[Row]] = []
    for row in rows:
        if not groups or is_gap(groups[-1][-1], row, hidden_rows):
            groups.append([])
        groups[-1].append(row)
    return groups


def is_gap(upper: Row, lower: Row, hidden_rows: Container[int]) -> bool:
    between = range(upper.number + 1, lower.number)
    return bool(between) and any(number not in hidden_rows for number in between)
