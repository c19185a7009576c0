"""Finds the tables that are only text set in columns."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from hintgate.corpus.readers.pdf.drawings import Rule
from hintgate.corpus.readers.pdf.lines import BULLET, Line, Run, is_figure, merged, runs_on
from hintgate.corpus.readers.pdf.rows import Row, Span, Table, TableLine, rows_of

_CLAUSE_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})*")
_MOST_COLUMNS = 80
_LOOK_AHEAD = 6


def tables_and_lines(lines: Sequence[Line], rules: Sequence[Rule]) -> list[Table | Line]:
    parts: list[Table | Line] = []
    at = free = 0
    while at < len(lines):
        line = lines[at]
        end = (
            _table_end(lines, at)
            if len(line) > 1 and _is_plain(line) and not _is_item(line)
            else at
        )
        start = at
        fullest = max(lines[at:end], key=len, default=line)
        while end > at and start > free and _opens_a_cell(lines[start - 1], lines[start], fullest):
            start -= 1
        if _has_columns(lines[start:end]):
            parts[len(parts) - (at - start) :] = [table_of(lines[start:end], rules)]
            at = free = end
        else:
            parts.append([merged(line)] if _is_item(line) else line)
            at += 1
    return parts


def _has_columns(lines: Sequence[Line]) -> bool:
    """One divided line is not enough, unless the text of a later column wraps."""
    divided = [line for line in lines if len(line) > 1]
    return len(divided) > 1 or any(
        len(line) == 1 and line[0].left > row[0].right for row in divided for line in lines
    )


def _is_plain(line: Line) -> bool:
    odd = any(run.complete or isinstance(run, TableLine) for run in line)
    return not odd and len(line) <= _MOST_COLUMNS


def _is_item(line: Line) -> bool:
    """Whether the line is a bullet or a number, and then its text."""
    if len(line) != 2 or not _is_plain(line):
        return False
    mark, run = line
    close = run.left - mark.right < 4 * run.height
    worded = run.text[:1].isalpha() and ("." in mark.text or run.text.endswith("."))
    numbered = _CLAUSE_NUMBER.fullmatch(mark.text) and (
        worded or len(run.text) > 40 or run.stressed
    )
    return bool(BULLET.fullmatch(mark.text) or (close and (numbered or mark.text == "o")))


def _drop(upper: Line, lower: Line) -> float:
    return (upper[0].bottom - lower[0].bottom) / max(upper[0].height, lower[0].height)


def _table_end(lines: Sequence[Line], start: int) -> int:
    fullest = last_row = lines[start]
    widest = 0.0
    for at in range(start + 1, len(lines)):
        line, drop = lines[at], _drop(lines[at - 1], lines[at])
        if drop > 4.5 or not _is_plain(line):
            return at
        if len(line) > 1:
            apart = drop > 1.7 * widest > 0
            other_shape = apart and (_is_item(line) or not _stands_under(line, fullest))
            if other_shape or not _agree(line, fullest) or _is_new_header(line, last_row, apart):
                return at
            fullest, last_row = max(line, fullest, key=len), line
        elif not _is_in_table(lines[at - 1 : at + _LOOK_AHEAD], fullest, last_row, widest):
            return at
        widest = max(widest, drop)
    return len(lines)


def _agree(line: Line, other: Line) -> bool:
    """Whether the gaps of the line with fewer runs are gaps in the other too."""
    fewer, more = sorted((line, other), key=len)
    return all(
        a.right < more[0].left
        or b.left > more[-1].right
        or any(c.right < b.left and a.right < d.left for c, d in pairwise(more))
        for a, b in pairwise(fewer)
    )


def _stands_under(line: Line, fullest: Line) -> bool:
    """Whether each run has a column of its own."""
    over = [
        [cell for cell in fullest if _overlap(run, (cell.left, cell.right)) > 0] for run in line
    ]
    return len({cells[0] for cells in over if len(cells) == 1}) == len(line)


def _is_new_header(line: Line, last_row: Line, apart: bool) -> bool:
    if any(is_figure(run.text) for run in line) or not apart:
        return False
    stands_out = all(run.stressed for run in line) and not all(run.stressed for run in last_row)
    return stands_out or (len(line) >= len(last_row) and is_figure(last_row[-1].text))


def _column_of(run: Run, fullest: Line) -> int | None:
    """The one column that has room for the run."""
    over = [at for at, cell in enumerate(fullest) if _overlap(run, (cell.left, cell.right)) > 0]
    heights = [cell.height for cell in fullest]
    if len(over) > 1 or not 0.75 * min(heights) < run.height < 1.07 * max(heights):
        return None
    return over[0] if over else sum(cell.right < run.left for cell in fullest[1:])


def _is_in_table(lines: Sequence[Line], fullest: Line, last_row: Line, widest: float) -> bool:
    """Whether the second of these lines, a single run, is part of a cell."""
    above, (run,), *below = lines
    column, drop = _column_of(run, fullest), _drop(above, [run])
    if column is None or drop > 3:
        return False
    tight = drop < 1.6 and run.stressed == above[0].stressed
    if (column and drop < 2.2) or (tight and (runs_on(above[0], run) or drop < 0.88 * widest)):
        return True
    if run.stressed and len(fullest) == 2 and drop > 1.2 * widest:
        return False  # a heading
    for upper, line in pairwise([[run], *below]):
        if _drop(upper, line) > 2.6 or not _is_plain(line):
            break
        if len(line) > 1:
            is_caption = len(line) == len(fullest) and _is_new_header(line, last_row, True)
            return _agree(line, fullest) and not is_caption and not _is_item(line)
        if _column_of(line[0], fullest) is None:
            break
    return False


def _opens_a_cell(line: Line, below: Line, fullest: Line) -> bool:
    """Whether a single run above a table is the first line of a cell set low in its row."""
    if len(line) > 1 or not _is_plain(line) or _drop(line, below) > 1.35:
        return False
    run = line[0]
    column = _column_of(run, fullest)
    alike = run.stressed == below[0].stressed and abs(run.height - below[0].height) < 0.5
    opens = column or _drop(line, below) < 0.85 or below[0].text[0].islower()
    return column is not None and alike and bool(opens)


def table_of(lines: Sequence[Line], rules: Sequence[Rule]) -> Table:
    columns = _columns(lines)
    left, right = columns[0][0], columns[-1][1]
    start, end = (
        bisect_left(rules, lines[at][0].bottom, key=lambda rule: rule.at) for at in (-1, 0)
    )
    floors = [
        rule.at
        for rule in rules[start:end]
        if min(rule.end, right) - max(rule.start, left) > 0.7 * (right - left)
    ]
    below = [bisect_left(floors, line[0].bottom) for line in lines]
    ruled = [upper > lower for upper, lower in pairwise(below)]
    rows = rows_of([_placed(line, columns) for line in lines], columns, ruled)
    over_the_rule = (
        sum(min(run.bottom for run in row.values()) > floors[-1] for row in rows) if floors else 0
    )
    headed = len(floors) < 3 and over_the_rule <= min(3, len(rows) // 2) and len(rows) > 2
    return Table(rows, columns, over_the_rule if headed else 0, len(floors) > 2)


def _overlap(run: Run, column: Span) -> float:
    return min(run.right, column[1]) - max(run.left, column[0])


def _columns(lines: Sequence[Line]) -> list[Span]:
    """The fullest lines set the columns, so that an empty or a spanning cell shifts nothing."""
    fullest, *others = reversed(sorted(lines, key=len))  # noqa: C413 - the lowest first
    columns = [(run.left, run.right) for run in fullest]
    for line in others:
        touched = [
            [at for at, span in enumerate(columns) if _overlap(run, span) > 0] for run in line
        ]
        # A figure set to the right need not stand under its header, which is set to the left.
        in_step = len(line) == len(columns) and all(
            over in ([], [at]) for at, over in enumerate(touched)
        )
        added = []
        for at, (run, over) in enumerate(zip(line, touched, strict=True)):
            if in_step or len(over) == 1:
                left, right = columns[at := at if in_step else over[0]]
                columns[at] = min(left, run.left), max(right, run.right)
            elif not over and (
                line is not lines[0] or run.right < columns[0][0] or run.left > columns[-1][1]
            ):
                added.append((run.left, run.right))
        columns = sorted(columns + added)[: 2 * _MOST_COLUMNS]
    return columns


def _placed(line: Line, columns: Sequence[Span]) -> Row:
    row: Row = {}
    for run in line:
        overlaps = [_overlap(run, span) for span in columns]
        column = overlaps.index(max(overlaps))
        row[column] = merged([row[column], run]) if column in row else run
    return row
