"""Writes each row of a grid as a line that stands alone."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from hintgate.corpus.readers.outline import Outline, tidy
from hintgate.corpus.readers.tables import forms, headers, title_blocks
from hintgate.corpus.readers.tables.cell_shapes import figures, width
from hintgate.corpus.readers.tables.clues import Cells, Clues, Row, is_gap, runs
from hintgate.corpus.readers.tables.clues import Grid as Grid
from hintgate.corpus.readers.tables.row_lines import RowLines
from hintgate.corpus.readers.tables.side_by_side import bands

_AHEAD = 16
_ROWS_THAT_USE_COLUMNS = 200
_NESTED_BANDS = 2
_BLOCK_ROWS = 5


def add_table(
    outline: Outline,
    grid: Grid,
    header_rows: int | None = None,
    spreadsheet: bool = False,
    hidden_rows: Container[int] = (),
    clues: Clues | None = None,
) -> None:
    """Add the grid's rows. `header_rows` is None where the file does not say.

    A spreadsheet's rows are numbered. A missing row separates two tables, unless it is hidden.
    A caption that is no row of the table has a negative number.
    """
    rows = [Row(at, cells) for at in sorted(grid) if (cells := _filled(grid[at]))]
    clues = clues or Clues()
    lines = RowLines(outline, rows, clues, spreadsheet)
    if header_rows:
        for band in bands(rows, clues, hidden_rows, lines.warn_of_side):
            for side in band[1:]:
                lines.warn_of_side(side)
        _Tables(lines, rows, clues, hidden_rows, header_rows).write()
    else:
        _add_bands(lines, rows, clues, hidden_rows, header_rows, _NESTED_BANDS)
    lines.finish()


def _add_bands(
    lines: RowLines,
    rows: list[Row],
    clues: Clues,
    hidden: Container[int],
    header_rows: int | None,
    levels: int,
) -> None:
    for band in bands(rows, clues, hidden, lines.warn_of_side) if levels else [[rows]]:
        if len(band) == 1:
            least_width = 2 if len(band[0]) < len(rows) else 1  # a lone cell is then a caption
            _Tables(lines, band[0], clues, hidden, header_rows, least_width).write()
            continue
        with lines.under_one_title():
            for side in band:  # a pinned row may be the header of one side and a record of another
                _add_bands(lines, side, replace(clues, pinned_rows=set()), hidden, None, levels - 1)
                lines.end_table()


def _filled(row: Mapping[int, str]) -> Cells:
    cells = {column: text for column in sorted(row) if (text := tidy(row[column]))}
    return row if isinstance(row, dict) and list(row.items()) == list(cells.items()) else cells


class _Tables:
    """Walks down tables that stand one under another. Each step returns the rows that it took."""

    def __init__(
        self,
        lines: RowLines,
        rows: Sequence[Row],
        clues: Clues,
        hidden: Container[int],
        declared: int | None,
        least_width: int = 1,
    ) -> None:
        self._lines, self._rows, self._clues, self._hidden = lines, rows, clues, hidden
        self._declared = declared
        widths = Counter(len(row.cells) for row in rows if width(row.cells) > 1)
        self._width = max(widths, key=lambda count: (widths[count], count), default=least_width)
        self._header: Cells | None = None
        self._records: list[Cells] = []  # the last few under the header
        self._defined_until: int | None = None

    def write(self) -> None:
        at = 0
        while at < len(self._rows):
            at += self._step(at)

    def _step(self, at: int) -> int:
        row = self._rows[at]
        if self._defined_until is not None:
            if row.number <= self._defined_until:
                return self._add_record(row)
            self._defined_until = None
        if table := self._clues.table_from(row):
            self._defined_until = table.area.bottom
            return self._open(at, int(table.has_header))
        if self._header is None:
            return self._add_fields(at) or self._start(at)
        before = self._rows[at - 1]
        if self._lines.has_captions or is_gap(before, row, self._hidden):
            return self._add_fields(at) or self._resume(at)
        if len(forms.labelled_fields(row.cells)) > bool(self._header) and not self._fits(row):
            return self._add_fields(at)
        if not self._header and len(row.cells) > len(before.cells) and not figures(row.cells):
            ahead, marks = self._ahead(at)
            if marks[0] or headers.is_plainly_header(ahead):
                return self._start(at)
        return self._add_record(row)

    def _fits(self, row: Row) -> bool:
        """Whether a row with colons is still a record, as it is unless it opens with a label."""
        return bool(self._header) and not next(iter(row.cells.values())).endswith(forms.COLONS)

    def _add_fields(self, at: int) -> int:
        row, below = self._rows[at], self._rows[at + 1 : at + 2]
        if not self._header and below:
            named = forms.fields_named_below(row.cells, below[0].cells)
            if named:
                self._lines.add_fields(named, row, *below)
                return 2
        fields = forms.labelled_fields(row.cells)
        if len(fields) <= bool(self._declared or self._header) or self._fits(row):
            return 0
        self._lines.add_fields(fields, row)
        return 1

    def _start(self, at: int) -> int:
        """Take what comes before a table, or else its header."""
        row = self._rows[at]
        ahead, marks = self._ahead(at)
        if self._declared and (row.number >= 0 or width(row.cells) > 1):
            in_the_corner = min(row.cells) <= min(map(min, ahead))
            spans_all = len(row.cells) == 1 or len(row.cells) >= self._width
            if not (width(row.cells) == 1 < self._width and in_the_corner and spans_all):
                return self._open(at, headers.depth_from(ahead, self._declared))
            self._declared = self._declared - 1 or None
        if width(row.cells) == 1 and title_blocks.is_caption(ahead, marks, self._width):
            return self._lines.add_captions([row])
        run, *others = runs(self._rows[at : at + _AHEAD], self._hidden)
        if taken := self._add_blocks_of_fields(at, run, marks[0]):
            return taken
        if self._declared == 0:
            return self._open(at, 0)
        for above, other in enumerate(run):
            if self._clues.table_from(other):
                return (
                    self._lines.add_captions(run[:above])
                    if above < 3
                    else self._open(at, headers.header_depth(ahead[:above]))
                )
        if above := title_blocks.rows_above_header(ahead[: len(run)], marks):
            return self._lines.add_captions(run[:above])
        following = next((cells for other in others if (cells := _full_rows(other))), None)
        if following and title_blocks.is_title_block(ahead[: len(run)], marks[0], following):
            return self._lines.add_captions(run)
        if title_blocks.is_caption(ahead, marks, self._width):
            return self._lines.add_captions([row])
        # A short block above a table, or one with bold labels, is seldom a table itself.
        is_main = self._width == 2 and (not others or len(run) > _BLOCK_ROWS)
        expected = self._lines.numbered and is_main and not self._clues.stressed_columns(row)
        marked = len(list(takewhile(bool, marks)))
        return self._open(at, headers.header_depth(ahead, marked, expected))

    def _add_blocks_of_fields(self, at: int, run: list[Row], marked: bool) -> int:
        rows = list(takewhile(lambda row: width(row.cells) > 1, run))
        stressed = [self._clues.stressed_columns(row) for row in rows]
        labels = forms.label_columns([row.cells for row in rows], stressed) if rows else []
        if marked or not labels:
            return 0
        for row in rows:
            self._lines.add_fields(forms.fields_in(row.cells, labels), row)
        return len(rows)

    def _resume(self, at: int) -> int:
        """Take the row after a gap, which may go on with the table above."""
        row, header = self._rows[at], self._header or {}
        same_columns = self._records and row.cells.keys() == self._records[-1].keys()
        if same_columns and len(row.cells) > 2 and figures(row.cells):
            return self._add_record(row)
        rows = runs(self._rows[at : at + _AHEAD], self._hidden)[0]
        run, marks = [other.cells for other in rows], self._clues.marks(rows)
        captioned = self._lines.has_captions
        if width(row.cells) == 1:
            if title_blocks.is_caption(*self._ahead(at), self._width):
                return self._lines.add_captions([row])
        elif (
            title_blocks.starts_new_table(run, marks[0], self._records, header, captioned)
            or title_blocks.rows_above_header(run, marks)
            or any(map(self._clues.table_from, rows))
        ):
            self._header = None
            return self._start(at)
        if self._records and title_blocks.leaves_table(run, self._records[-1], header):
            self._lines.add_loose(rows)
            return len(rows)
        return self._add_blocks_of_fields(at, rows, marks[0]) or self._add_record(row)

    def _ahead(self, at: int) -> tuple[list[Cells], list[bool]]:
        """The next rows, as far as they may belong to one table, and which of them are marked."""
        coming = self._rows[at : at + _AHEAD]
        marks = self._clues.marks(coming)
        first, *others = runs(coming, self._hidden)
        ahead = [row.cells for row in first]
        for run in others if len(first) < 4 else []:
            cells = _full_rows(run)
            if (
                cells
                and len(ahead) > 1
                and title_blocks.starts_new_table(
                    cells, marks[len(ahead)], ahead[1:], ahead[0], False
                )
            ):
                break
            ahead += [row.cells for row in run]
        return ahead, marks[: len(ahead)]

    def _open(self, at: int, depth: int) -> int:
        self._declared, self._records = None, []
        rows = self._rows[at : at + depth]
        self._header = headers.column_names([row.cells for row in rows])
        body = self._rows[at + depth : at + depth + _ROWS_THAT_USE_COLUMNS]
        self._lines.start_table(self._header, rows, body)
        return len(rows) or self._add_record(self._rows[at])

    def _add_record(self, row: Row) -> int:
        self._lines.add_record(self._header or {}, row, self._width)
        self._records = [*self._records[-3:], row.cells]
        return 1


def _full_rows(run: Sequence[Row]) -> list[Cells]:
    return [row.cells for row in run if width(row.cells) > 1]
