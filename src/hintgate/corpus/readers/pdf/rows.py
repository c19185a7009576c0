"""Gathers the lines of a table into rows, since a cell's text may wrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hintgate.corpus.readers.pdf.lines import Run, is_figure, is_full, merged, runs_on

Row = dict[int, Run]
"""The cells by column. One that spans several is in each."""

Span = tuple[float, float]

_LEADING = 1.6  # the most between two lines of a cell, as a multiple of their height
_CLOSE_LEADING = 1.4


@dataclass(eq=False)
class Table:
    rows: list[Row]
    columns: list[Span]
    header_rows: int = 0
    """As far as its rules tell."""
    ruled: bool = False
    """Whether rules part its rows."""


@dataclass(slots=True, eq=False)
class TableLine(Run):
    """Stands for one line of a ruled table while the page is put in order."""

    table: Table | None = None


def rows_of(lines: Sequence[Row], columns: Sequence[Span], ruled: Sequence[bool]) -> list[Row]:
    """`ruled` says for each line but the first whether a rule lies above it."""
    heads = [next(iter(line.values())) for line in lines]
    drops = [(upper.bottom - lower.bottom) / lower.height for upper, lower in pairwise(heads)]
    leading = min((drop for drop in drops if drop > 0.85), default=0)
    wide = sum(drop > 1.13 * leading for drop in drops)
    padded = wide > 1 or (wide == 1 and len(lines) < 7)
    # Lines that are as far apart as the table's rows are rows themselves.
    widest = max(_CLOSE_LEADING, min(2.1, 1.13 * leading)) if padded else _LEADING
    edges = [left for left, _ in columns[1:]] + [columns[-1][1]]
    drawn_inside = _drawn_inside_a_row(lines)
    rows: list[dict[int, list[Run]]] = []
    for at, line in enumerate(lines):
        if at and not ruled[at - 1]:
            drop = drops[at - 1]
            tight = drop < _LEADING and (sum(ruled) > 2 or (padded and drop <= 1.13 * leading))
            row = {column: runs[-1] for column, runs in rows[-1].items()}
            same_row = (
                (drop < 0.85 and not _clashes(row, line))
                or (at in drawn_inside and not (len(line) == len(row) and _clashes(row, line)))
                or ((tight or drop < widest) and _goes_on(rows[-1], line, edges, tight))
            )
        else:
            same_row = False
        if not same_row:
            rows.append({})
        for column, run in line.items():
            rows[-1].setdefault(column, []).append(run)
    return [_cells(row) for row in rows]


def _cells(row: dict[int, list[Run]]) -> Row:
    cells = {tuple(runs): merged(runs, "\n") for runs in row.values()}
    return {column: cells[tuple(row[column])] for column in sorted(row)}


def _drawn_inside_a_row(lines: Sequence[Row]) -> set[int]:
    """The lines with text that was drawn straight after the line above, and before its row."""
    drawn = sorted(
        (run.order, at, column) for at, line in enumerate(lines) for column, run in line.items()
    )
    backwards = sum(after[2] < before[2] for before, after in pairwise(drawn))
    if backwards < 2:
        return set()  # drawn column by column
    inside: set[int] = set()
    for (_, at, column), (order, next_at, next_column) in pairwise(drawn):
        if next_column > column and 0 < at - next_at < 30 and order:
            inside.update(range(next_at + 1, at + 1))
    return inside


def _clashes(row: Row, line: Row) -> bool:
    return any(
        column in row and is_figure(run.text) and is_figure(row[column].text)
        for column, run in line.items()
    )


def _goes_on(cells: dict[int, list[Run]], line: Row, edges: Sequence[float], tight: bool) -> bool:
    """Whether the line belongs to the row. It is `tight` if other rows are set apart."""
    row = {column: runs[-1] for column, runs in cells.items()}
    pairs = [(row[column], run, column) for column, run in line.items() if column in row]
    if _clashes(row, line) or any(above.stressed > run.stressed for above, run, _ in pairs[1:]):
        return False
    if not pairs:
        return tight or 0 not in row
    full = [is_full(above, run, edges[column]) for above, run, column in pairs]
    unfinished = [runs_on(above, run) or run.text[0] == "(" for above, run, _ in pairs]
    phrases = [
        len(cells[at]) > 1 or (len(above.text.encode()) > 11 and not is_figure(above.text))
        for above, _, at in pairs
    ]
    complete = len(pairs) == len(row) == len(edges)
    if tight:
        return any(unfinished) or (not complete and (0 not in line or len(line) == 1 or all(full)))
    if any(above.stressed != run.stressed for above, run, _ in pairs):
        return False
    if 0 not in line:
        wrapped = all(one or other for one, other in zip(unfinished, full, strict=True))
        return wrapped and (any(phrases) or pairs[0][0].stressed)
    lower = [run.text[0].islower() for _, run, _ in pairs]
    capitalised = not pairs[0][0].text[0].islower()
    wrapped = any(phrases) and (len(line) == 1 or all(full))
    return all(lower) and (not complete or capitalised) and (wrapped or pairs[0][0].stressed)
