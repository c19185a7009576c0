"""Writes a PDF's tables, and keeps the header of one that goes on."""

from collections import Counter
from collections.abc import Callable, Sequence

from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.pdf.labels import labelled_values
from hintgate.corpus.readers.pdf.lines import is_figure
from hintgate.corpus.readers.pdf.rows import Row, Span, Table
from hintgate.corpus.readers.tables.grid import add_table
from hintgate.corpus.readers.tables.headers import header_depth

_MOST_HEADER_ROWS = 4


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
        marked = len(table.rows) > 1 and _is_marked(table.rows)
        return not (_header_rows(table) or marked or worded or 2 * repeated > len(first))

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
        depth = _header_rows(Table(rows, table.columns, table.header_rows)) or _plain_header_rows(
            rows
        )
        if not depth and _may_be_header(rows):
            ahead = [self._texts(row) for row in rows[:12]]
            depth = min(header_depth(ahead, int(_is_marked(rows))), len(rows) - 1)
        depth = 0 if len(rows) == 1 and not _is_stressed(rows[0]) else depth or len(rows) == 1
        names = _names(rows[:depth])
        self._header = {column: self._unwrap(name) for column, name in names.items()}
        self._columns = table.columns
        self._write(rows[depth:])

    def _write(self, rows: Sequence[Row]) -> None:
        end = len(rows)
        while self._header and end and _is_sum(rows[end - 1]):
            end -= 1
        grid = [self._header] * bool(self._header)
        for row in rows[:end]:
            texts = self._texts(row)
            names_a_group = self._header and list(row) == [0] and row[0].stressed
            grid.append(
                dict.fromkeys(range(len(self._columns)), texts[0]) if names_a_group else texts
            )
        if end or not rows:
            add_table(self._outline, dict(enumerate(grid)), int(bool(self._header)))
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


def _is_sum(row: Row) -> bool:
    """Whether the row is only a label and an amount far to the right, as under an invoice."""
    if len(row) != 2 or min(row) < 2 or max(row) - min(row) > 1:
        return False
    label, amount = row.values()
    return label.text[0].isalpha() and is_figure(amount.text)


def _is_stressed(row: Row) -> bool:
    return all(cell.stressed and not _is_amount(cell.text) for cell in row.values())


def _is_amount(text: str) -> bool:
    """A year may head a column."""
    return is_figure(text) and not (len(text) == 4 and text.startswith(("19", "20")))


def _header_rows(table: Table) -> int:
    """How many rows at the top look different from the table's body."""
    rows = table.rows
    body = Counter(
        (cell.stressed, cell.colour) for row in rows[len(rows) // 2 :] for cell in row.values()
    )
    usual = min(body, key=lambda look: (-body[look], look))
    depth = 0
    for row in rows[: min(_MOST_HEADER_ROWS, len(rows) - 1)]:
        differs = all((cell.stressed, cell.colour) != usual for cell in row.values())
        amounts = any(_is_amount(cell.text) for cell in row.values())
        if not differs or (0 in row and len(set(row.values())) == 1) or amounts:
            break
        depth += 1
    ruled = rows[: table.header_rows]
    return depth or (
        0 if any(_is_amount(cell.text) for row in ruled for cell in row.values()) else len(ruled)
    )


def _may_be_header(rows: Sequence[Row]) -> bool:
    """Whether a first row that looks like the others could name them."""
    first, *others = rows
    amounts = [_is_amount(cell.text) for cell in first.values()]
    banded = len(amounts) > 2 and all(amounts[1:]) and not (0 in first and amounts[0])
    repeated = any(
        at in row and row[at].text == cell.text and row[at] is not cell
        for row in others[:12]
        for at, cell in first.items()
    )
    worded = banded or not any(amounts)
    return bool(others) and len(first) > 1 and (_is_marked(rows) or (worded and not repeated))


def _is_marked(rows: Sequence[Row]) -> bool:
    first, second = ([cell.stressed for cell in row.values()] for row in rows[:2])
    return all(first) and not all(second)


def _plain_header_rows(rows: Sequence[Row]) -> int:
    """How many rows of words stand over the figures, if only one of them names the rows."""
    for depth, row in enumerate(rows[: _MOST_HEADER_ROWS + 1]):
        if any(_is_amount(cell.text) for cell in row.values()):
            named = {top[0] for top in rows[:depth] if 0 in top}
            if any(list(top) == [0] for top in rows[:depth]):
                break
            return depth if depth > 1 and len(named) < 2 else 0
    return 0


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
