"""Tells how many rows of a PDF's table are its header."""

from collections import Counter
from collections.abc import Sequence

from hintgate.corpus.readers.pdf.lines import is_figure
from hintgate.corpus.readers.pdf.rows import Row, Table
from hintgate.corpus.readers.tables.headers import header_depth

_MOST_HEADER_ROWS = 4
_ROWS_AHEAD = 12
_LEADING = 1.45  # the most between two lines of a name, as a multiple of their height


def header_rows(table: Table) -> int:
    rows = table.rows
    if len(rows) == 1:
        return int(all(cell.stressed and not _is_amount(cell.text) for cell in rows[0].values()))
    if depth := marked_header_rows(table) or _plain_header_rows(table):
        return depth
    if not _may_be_header(rows):
        return 0
    ahead = [
        {column: cell.text.replace("\n", " ") for column, cell in row.items()}
        for row in rows[:_ROWS_AHEAD]
    ]
    depth = min(header_depth(ahead, int(is_marked(rows))), len(rows) - 1)
    return _joined_rows(table, depth, False)


def marked_header_rows(table: Table) -> int:
    """How many rows at the top are set off from the table's body, by their look or by a rule."""
    rows = table.rows
    body = Counter(
        (cell.stressed, cell.colour) for row in rows[len(rows) // 2 :] for cell in row.values()
    )
    usual = min(body, key=lambda look: (-body[look], look))
    depth = 0
    for row in rows[: min(_MOST_HEADER_ROWS, len(rows) - 1)]:
        differs = all((cell.stressed, cell.colour) != usual for cell in row.values())
        if not differs or (0 in row and len(set(row.values())) == 1) or _has_amounts(row):
            break
        depth += 1
    ruled = 0 if any(map(_has_amounts, rows[: table.header_rows])) else table.header_rows
    return max(_joined_rows(table, depth, True), min(depth, ruled)) or ruled


def is_marked(rows: Sequence[Row]) -> bool:
    first, second = ([cell.stressed for cell in row.values()] for row in rows[:2])
    return all(first) and not all(second)


def _is_amount(text: str) -> bool:
    """A year may head a column."""
    return is_figure(text) and not (len(text) == 4 and text.startswith(("19", "20")))


def _has_amounts(row: Row) -> bool:
    return any(_is_amount(cell.text) for cell in row.values())


def _joined_rows(table: Table, most: int, marked: bool) -> int:
    """How many of the first rows belong together. A record may look as the header does."""
    return next((at for at in range(1, most) if not _completes(table, at, marked)), most)


def _completes(table: Table, at: int, marked: bool) -> bool:
    """Whether this row divides the names above it, gives their units or is their next line."""
    upper, row = table.rows[at - 1 : at + 1]
    names, parts = ({cell for column, cell in one.items() if column} for one in (upper, row))
    if (
        len(names) < len(parts)
        or not names.isdisjoint(parts)
        or (0 in row and row[0] is upper.get(0))
    ):
        return True
    units = all(cell.text[0].islower() or not cell.text[0].isalnum() for cell in parts)
    if (0 not in row and (marked or units)) or all(cell.text[0] in "([" for cell in parts):
        return True
    if table.ruled or at == table.header_rows:
        return False
    drop = _drop(upper, row)
    closer_than_rows = drop < 0.88 * _drop(row, table.rows[at + 1])
    alike = {(cell.stressed, cell.colour) for cell in (*upper.values(), *row.values())}
    return drop < _LEADING and (closer_than_rows or 0 not in row or (marked and len(alike) == 1))


def _drop(upper: Row, lower: Row) -> float:
    highest = max(lower.values(), key=lambda cell: cell.bottom)
    return (min(cell.bottom for cell in upper.values()) - highest.bottom) / highest.height


def _may_be_header(rows: Sequence[Row]) -> bool:
    """Whether a first row that looks like the others could name them."""
    first, *others = rows
    amounts = [_is_amount(cell.text) for cell in first.values()]
    banded = len(amounts) > 2 and all(amounts[1:]) and not (0 in first and amounts[0])
    repeated = any(
        at in row and row[at].text == cell.text and row[at] is not cell
        for row in others[:_ROWS_AHEAD]
        for at, cell in first.items()
    )
    worded = banded or not any(amounts)
    return len(first) > 1 and (is_marked(rows) or (worded and not repeated))


def _plain_header_rows(table: Table) -> int:
    """How many rows of words head the figures, if only one of them names the rows."""
    rows = table.rows
    for depth, row in enumerate(rows[: _MOST_HEADER_ROWS + 1]):
        if _has_amounts(row):
            named = {top[0] for top in rows[:depth] if 0 in top}
            if any(list(top) == [0] for top in rows[:depth]):
                break
            return _joined_rows(table, depth, False) if depth > 1 and len(named) < 2 else 0
    return 0
