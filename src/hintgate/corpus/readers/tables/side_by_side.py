"""Parts tables that stand side by side. A blank column may also be a spacer within one table."""

from bisect import bisect_right
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hintgate.corpus.readers.tables import headers
from hintgate.corpus.readers.tables.cell_shapes import (
    FIGURE,
    HEADING_FIGURE,
    column_of,
    figures,
    is_value,
    width,
)
from hintgate.corpus.readers.tables.clues import Area, Clues, Row, runs
from hintgate.corpus.readers.tables.forms import labelled_fields

_SAMPLE = 16
_MAX_SIDES = 100


class _Cut(NamedTuple):
    """The column after a table. It is blank, unless a defined table starts in it."""

    column: int
    blank: bool


def bands(
    rows: Sequence[Row], clues: Clues, hidden: Container[int], in_doubt: Callable[[list[Row]], None]
) -> Iterator[list[list[Row]]]:
    """The rows from top to bottom, each band as its tables from left to right.

    `in_doubt` is told of a side that is kept with the table on its left, but may not belong to it.
    """
    band: list[Row] = []
    cuts: list[_Cut] = []
    for run in runs(rows, hidden):
        found = _cuts(run, band[-1:], clues, in_doubt)
        if set(found) <= set(cuts) and not any(_crosses(row, cuts) for row in run):
            band += run
            continue
        own = [row for row in run if not _crosses(row, found)]
        first, last = run.index(own[0]), run.index(own[-1])
        if cuts:
            yield _parted(band, cuts)
            band = []
        band += run[:first]
        captions = [band.pop()] if _are_captions(band[-1:], found) else []
        if band:
            yield [band]
        band, cuts = captions + run[first : last + 1], found
        if run[last + 1 :]:
            yield _parted(band, cuts)
            band, cuts = run[last + 1 :], []
    if band:
        yield _parted(band, cuts)


def _are_captions(above: list[Row], cuts: Sequence[_Cut]) -> bool:
    """Whether the row above, if there is one, has a single text over each of several sides."""
    sides = _parted(above, cuts)
    single = len(sides) > 1 and all(width(side[0].cells) == 1 for side in sides)
    return single and not _crosses(above[0], cuts)


def _crosses(row: Row, cuts: Sequence[_Cut]) -> bool:
    return any(cut.blank and cut.column in row.cells for cut in cuts)


def _parted(rows: list[Row], cuts: Sequence[_Cut]) -> list[list[Row]]:
    if not cuts:
        return [rows]
    edges = [cut.column for cut in cuts]
    sides: list[list[Row]] = [[] for _ in range(len(cuts) + 1)]
    for number, cells in rows:
        for column, text in cells.items():
            side = sides[bisect_right(edges, column)]
            if not side or side[-1].number != number:
                side.append(Row(number, {}))
            side[-1].cells[column] = text
    return [side for side in sides if side]


def _cuts(
    run: list[Row], above: list[Row], clues: Clues, in_doubt: Callable[[list[Row]], None]
) -> list[_Cut]:
    """Where the rows part into tables. A title above them or a note below may reach across."""
    inner = [at for at, row in enumerate(run) if width(row.cells) > 1]
    body = run[inner[0] : inner[-1] + 1] if inner else []
    columns = sorted({column for row in body for column in row.cells})
    defined = [table.area for row in run for table in clues.tables.get(row.number, ())]
    starts, ends = {area.left for area in defined}, {area.right for area in defined}
    candidates = []
    for left, right in pairwise(columns):
        blank = next((at for at in range(left + 1, right) if at not in clues.hidden_columns), None)
        if blank is not None or (left in ends and right in starts):
            cut = _Cut(right, False) if blank is None else _Cut(blank, True)
            candidates.append((cut, left, right))
    if not 0 < len(candidates) < _MAX_SIDES:
        return []
    blanks = [cut for cut, _, _ in candidates]
    rows = [row for row in run if not _crosses(row, blanks)]
    sides = _parted(rows, blanks)
    if len(sides) != len(blanks) + 1:
        return []
    cuts: list[_Cut] = []
    table, captioned = sides[0], _are_captions(above, blanks)
    for (cut, left, right), side in zip(candidates, sides[1:], strict=True):
        if _within(defined, left, right):
            continue
        if left in ends or right in starts or (alone := _stands_alone(side, table, captioned)):
            cuts.append(cut)
            table = side
        elif alone is None:
            in_doubt(side)
    return cuts


def _within(areas: Sequence[Area], left: int, right: int) -> bool:
    return any(area.left <= left and right <= area.right for area in areas)


def _stands_alone(right: list[Row], left: list[Row], captioned: bool) -> bool | None:
    """Whether the right side is a table of its own. None if it may as well be more columns."""
    ours, theirs = ([row for row in side if len(row.cells) > 1] for side in (right, left))
    longer = sum(row.number > left[-1].number for row in right)
    if not theirs or not ours:
        return bool(theirs) and longer > 1
    our_top, their_top = ([row.cells for row in side[:_SAMPLE]] for side in (ours, theirs))
    if len(ours) < 2 or all(map(labelled_fields, our_top)):
        return ours[0].number > left[-1].number or bool(labelled_fields(our_top[0]))
    our_start, their_start = _first_record(ours), _first_record(theirs)
    our_records, their_records = ours[our_start:], theirs[their_start:]
    keyed = _has_key(our_records)
    if ours[0].number != theirs[0].number and our_records[0].number != their_records[0].number:
        return keyed or (our_start > 0 and not figures(our_top[0]))
    if longer > (not keyed):
        return True
    shorter = [row for row in theirs if row.number > right[-1].number]
    if keyed and any("total" not in row.cells[min(row.cells)].lower() for row in shorter):
        return True
    same_key = our_top[0][min(our_top[0])] == their_top[0][min(their_top[0])]
    captioned |= right[0].number < ours[0].number and left[0].number < theirs[0].number
    both_keyed = keyed and _has_key(their_records)
    if same_key or (both_keyed and captioned):
        return True
    measured = _has_values(our_records) and _has_values(their_records)
    return None if both_keyed and (measured or not our_start) else False


def _first_record(rows: Sequence[Row]) -> int:
    """Where the rows below the header start."""
    top = [row.cells for row in rows[:_SAMPLE]]
    if not figures(top[0]) and len(top[0]) == 2 and not any(map(is_value, top[0].values())):
        return min(headers.depth_from(top, 1), len(rows) - 1)  # too doubtful to part tables by
    return min(headers.header_depth(top), len(rows) - 1)


def _has_key(records: Sequence[Row]) -> bool:
    """Whether the first column names each record: it is full, of different texts, no amounts."""
    cells = [row.cells for row in records[:_SAMPLE]]
    names = column_of(cells, min(map(min, cells)))
    dated = all(map(HEADING_FIGURE.fullmatch, names))
    worded = not any(FIGURE.fullmatch(name) or name[0].isdigit() or "@" in name for name in names)
    return len(set(names)) == len(cells) and (worded or dated)


def _has_values(records: Sequence[Row]) -> bool:
    sample = records[:_SAMPLE]
    return 2 * sum(figures(row.cells) > 0 for row in sample) > len(sample)
