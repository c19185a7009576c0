"""Tells where a table starts: under its captions and title block, or after another table."""

from collections.abc import Sequence

from hintgate.corpus.readers.tables import headers
from hintgate.corpus.readers.tables.cell_shapes import (
    FIGURE,
    contrasts,
    figures,
    has_stray_value,
    is_value,
    likenesses,
    shape,
    width,
)
from hintgate.corpus.readers.tables.clues import Cells
from hintgate.corpus.readers.tables.forms import labelled_fields

_TITLE_ROWS = 5


def is_caption(ahead: Sequence[Cells], marks: Sequence[bool], usual_width: int) -> bool:
    row, below = ahead[0], max(map(len, ahead[1:]), default=0)
    divided = len(ahead) > 1 and headers.completes(ahead)
    if width(row) == 1:
        return usual_width > 1 and not (divided and len(row) < max(usual_width, below))
    if divided or (below and headers.completes(ahead, marks[0] and marks[1])):
        return False
    if below and headers.lacks_only_corner(row, ahead[1]) and marks[0] >= marks[1]:
        return False
    over_a_header = len(row) < below and headers.reads_as_header(ahead[1])
    sparse = 2 * len(row) <= min(usual_width, below)
    return sparse or (over_a_header and not headers.reads_as_header(row))


def rows_above_header(ahead: Sequence[Cells], marks: Sequence[bool]) -> int:
    """How many rows stand above the header with no blank row between. Usually none."""
    for at in range(1, len(ahead) - 1):
        if width(ahead[at]) > 1 and not figures(ahead[at]) and _outranks_first(ahead, marks, at):
            while at and headers.completes(ahead[at - 1 :], marks[at - 1] and marks[at]):
                at -= 1
            return at
    return 0


def _outranks_first(ahead: Sequence[Cells], marks: Sequence[bool], at: int) -> bool:
    """Whether the row is more likely to be the header than the first row is."""
    first, row, below = ahead[0], ahead[at], ahead[at + 1 :]
    if labelled_fields(row) or row == first:
        return False
    if headers.lacks_only_corner(first, row) and marks[0] >= marks[at]:
        return False
    widest = max(map(width, ahead[:at])) + (min(first) > min(row))  # its corner may be empty
    wider = len(row) > widest and 2 * sum(len(other) > widest for other in below) > len(below)
    names = [sum(map(headers.is_column_name, set(cells.values()))) for cells in (first, row)]
    if not wider and (names[0] > names[1] or headers.reads_as_header(first)):
        return False
    if likenesses(row, below):
        return False
    named, over_values = headers.reads_as_header(row), contrasts(row, below)
    stray = any(map(has_stray_value, ahead[:at])) and not contrasts(first, ahead[1:])
    if marks[at]:
        return wider or stray or named or over_values > 0 or not any(marks[:at])
    if wider:
        return named or over_values > 0
    return not marks[0] and len(below) > 1 and named + min(over_values, 2) + stray > 1 + (not named)


def is_title_block(run: Sequence[Cells], marked: bool, following: Sequence[Cells]) -> bool:
    """Whether a few rows, parted by a blank row from those `following`, are not a table."""
    first = run[0]
    if len(run) > _TITLE_ROWS or max(map(width, run)) < 3 or headers.reads_as_header(first):
        return False
    stray, headed = has_stray_value(first), headers.is_plainly_header(following)
    if (marked and not stray and len(run) != 2) or headers.depth_from([*run, *following], 1) > 1:
        return False
    if len(run) == 1:
        return headed or (stray and not contrasts(first, following))
    if contrasts(first, run[1:]) > (stray or len(run) == 2) and not likenesses(first, run[1:]):
        return False
    other_columns = first.keys() != following[0].keys()
    longer = len(following) > len(run) and not figures(following[0])
    if stray:
        return headed or longer
    return len(run) < 4 and (headed or (longer and other_columns and len(run) == 2))


def starts_new_table(
    run: Sequence[Cells], marked: bool, above: Sequence[Cells], header: Cells, captioned: bool
) -> bool:
    """Whether the rows after a gap have a header. A blank row may only separate groups of rows."""
    row, before = run[0], above[-1] if above else header
    if figures(row):
        return False
    words_for_figures = any(
        FIGURE.fullmatch(before.get(column, "")) and not is_value(text)
        for column, text in row.items()
    )
    if (
        (headers.reads_as_header(row) and not likenesses(row, above))
        or any(header.get(column) == text for column, text in row.items())
        or not row.keys() <= header.keys() | before.keys()
        or (captioned and words_for_figures)
    ):
        return True
    if width(row) < 2 or likenesses(row, [*above, *run[1:]]):
        return False
    over_values = contrasts(row, run[1:])
    repeats = len(row) > width(row) and not headers.completes([*run, row][:8])  # "n/a", "n/a"
    return marked or (bool(above) and not repeats and over_values > (len(run) < 3))


def leaves_table(run: Sequence[Cells], before: Cells, header: Cells) -> bool:
    """Whether the rows after a gap are labels and values under a wider table, not its rows."""
    if len(header) < 3 or len(before) < 3 or any(len(row) != 2 for row in run):
        return False
    return any(shape(row[max(row)]) != shape(before.get(max(row), "")) for row in run)
