"""Writes a PDF's tables, and keeps the header of one that goes on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.pdf.headers import header_rows, is_marked, marked_header_rows
from hintgate.corpus.readers.pdf.labels import labelled_values
from hintgate.corpus.readers.pdf.lines import is_figure, is_label
from hintgate.corpus.readers.pdf.rows import Row, Span, Table
from hintgate.corpus.readers.tables.clues import Clues
from hintgate.corpus.readers.tables.grid import add_table


class TableWriter:
    def __init__(self, outline: Outline, unwrap: Callable[[str], str]) -> None:
        self._outline, self._unwrap = outline, unwrap
        self._header: dict[int, str] = {}
        self._columns: Sequence[Span] = ()
        self._last_row: Row = {}

    def end_table(self) -> None:
        self._header = {}

    def continues(self, table: Table) -> bool:
        """Whether these rows stand in the open table's columns, with no header of their own."""
        if not self._header or not self._places(table):
            return False
        first = table.rows[0]
        figures = [
            any(is_figure(cell.text) for cell in row.values())
            for row in (self._last_row, *table.rows[:2])
        ]
        repeated = sum(self._unwrap(cell.text) in self._header.values() for cell in first.values())
        worded = len(first) == len(self._columns) and figures == [True, False, True]
        marked = len(table.rows) > 1 and is_marked(table.rows)
        return not (marked_header_rows(table) or marked or worded or 2 * repeated > len(first))

    def add(self, table: Table) -> None:
        if self.continues(table):
            places = self._places(table)
            self._write([{places[at]: cell for at, cell in row.items()} for row in table.rows])
        elif lines := labelled_values(table):
            self.end_table()
            for line in lines:
                self._outline.add("row", self._unwrap(line))
        else:
            self._start(table)
        for note in dict.fromkeys(
            n for row in table.rows for cell in row.values() for n in cell.notes
        ):
            self._outline.add("paragraph", note)

    def _start(self, table: Table) -> None:
        rows = table.rows
        while (
            len(rows) > 1 and len(set(rows[0].values())) == 1 and len(rows[0]) == len(table.columns)
        ):
            self._outline.add("paragraph", self._unwrap(rows[0][0].text))
            rows = rows[1:]
        depth = header_rows(replace(table, rows=rows))
        names = _names(rows[:depth])
        self._header = {column: self._unwrap(name) for column, name in names.items()}
        self._columns = table.columns
        self._write(rows[depth:])

    def _write(self, rows: Sequence[Row]) -> None:
        end = _sums_start(rows)
        grid = [self._header] * bool(self._header)
        merged_rows: set[int] = set()
        for row in rows[:end]:
            texts = self._texts(row)
            if self._header and list(row) == [0] and row[0].stressed:  # the name of a group
                texts = dict.fromkeys(range(len(self._columns)), texts[0])
            if len(set(row.values())) < len(texts):
                merged_rows.add(len(grid))
            grid.append(texts)
        if end or not rows:
            clues = Clues(merged_rows=merged_rows)
            add_table(self._outline, dict(enumerate(grid)), int(bool(self._header)), clues=clues)
        for row in rows[end:]:
            label, amount = self._texts(row).values()
            self._outline.add("row", f"{label.rstrip(':：')}: {amount}")
        self._last_row = rows[-1] if rows else {}

    def _texts(self, row: Row) -> dict[int, str]:
        return {column: self._unwrap(cell.text) for column, cell in row.items()}

    def _places(self, table: Table) -> list[int]:
        """The open table's column for each of these, if each has one. Margins may be mirrored."""
        known = self._columns
        shift = table.columns[0][0] - known[0][0] if len(known) == len(table.columns) else 0
        for offset in (0, shift):
            over = [
                [
                    at
                    for at, (start, end) in enumerate(known)
                    if min(end, right - offset) - max(start, left - offset) > 2
                ]
                for left, right in table.columns
            ]
            places = [columns[0] for columns in over if len(columns) == 1]
            if len(set(places)) == len(over):
                return places
        return []


def _sums_start(rows: Sequence[Row]) -> int:
    """Where the closing sums begin. Plain words in a column of words are a record's."""
    start = len(rows)
    while start and _is_sum(rows[start - 1]):
        start -= 1
    if 0 < start < len(rows):
        column, label = next(iter(rows[start].items()))
        above = rows[start - 1].get(column)
        worded = above and not any(map(str.isdigit, above.text))
        if worded and not (is_label(label) or any(row[min(row)].stressed for row in rows[start:])):
            return len(rows)
    return start


def _is_sum(row: Row) -> bool:
    """Whether the row is only a label and an amount far to the right, as under an invoice."""
    if len(row) != 2 or min(row) < 2 or max(row) - min(row) > 1:
        return False
    label, amount = row.values()
    return label.text[0].isalpha() and is_figure(amount.text)


def _names(rows: Sequence[Row]) -> dict[int, str]:
    spread = [_spread(row, rows[-1]) for row in rows]
    columns = sorted({column for row in spread for column in row})
    cells = {at: dict.fromkeys(row[at] for row in spread if at in row) for at in columns}
    return {at: "\n".join(cell.text for cell in stack) for at, stack in cells.items()}


def _spread(row: Row, lowest: Row) -> Row:
    """The row, with each cell over its whole group of columns if the groups repeat below."""
    counts = Counter(cell.text for cell in lowest.values())
    grouped = [column for column, cell in lowest.items() if counts[cell.text] > 1]
    over = [column for column in row if grouped and grouped[0] <= column <= grouped[-1]]
    if row is lowest or len(over) < 2 or {counts[lowest[at].text] for at in grouped} != {len(over)}:
        return row
    size = len(grouped) // len(over)
    return row | {column: row[over[at // size]] for at, column in enumerate(grouped)}
