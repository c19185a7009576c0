"""Finds the captions and headers in a grid, and writes each row as a line that stands alone."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from hintgate.corpus.formats.outline import Outline, tidy
from hintgate.corpus.plaintext import spell_out

Grid = Mapping[int, Mapping[int, str]]
"""Row to column to text. A cell that spans several holds its text in each."""

_CAPTION_LEVEL = 9
_CAPTION_CHARS = 120
_HEADER_ROWS = 3
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*")
_FIELD_NAME = re.compile(r"\([^\W\d][^()]{3,}\)")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}")

Cells = dict[int, str]


def add_table(
    outline: Outline, grid: Grid, header_rows: int | None = None, numbered: bool = False
) -> None:
    """`header_rows` is None where the format does not say. `numbered` cites rows by number."""
    tidied = ((at, {x: tidy(text) for x, text in sorted(grid[at].items())}) for at in sorted(grid))
    rows = [(at, filled) for at, row in tidied if (filled := {x: y for x, y in row.items() if y})]
    widths = Counter(len(row) for _, row in rows if len(set(row.values())) > 1)
    width = max(widths, key=lambda count: (widths[count], count), default=1)
    header: Cells | None = None
    captions: list[str] = []
    label, at = "", 0
    while at < len(rows):
        number, row = rows[at]
        after_gap = at > 0 and number > rows[at - 1][0] + 1
        ahead = [cells for _, cells in rows[at : at + _HEADER_ROWS + 1]]
        if ahead[1:] and _labels_above(row, ahead[1]):
            fields = dict.fromkeys(f"{name[1:-1]}: {row[x]}" for x, name in ahead[1].items())
            outline.add("row", "; ".join(fields))
            at += 2
        elif (header is None or after_gap or captions) and _is_caption(ahead, width):
            captions.append(" ".join(dict.fromkeys(row.values())))
            at += 1
        elif header is None or (
            (after_gap or captions) and _starts_anew(row, rows[at - len(captions) - 1][1], header)
        ):
            depth = _header_depth(ahead) if header_rows is None or captions else header_rows
            depth = min(depth, len(ahead))
            header, label = _names(ahead[:depth]), ""
            _write_captions(outline, captions)
            used = {x for _, cells in rows[at + depth : at + depth + 200] for x in cells}
            outline.add("row", "; ".join(name for x, name in header.items() if x not in used))
            at += depth
        else:
            if captions:
                _write_captions(outline, captions)
            if (
                header
                and len(row) >= max(width, 2)
                and len(set(row.values())) == 1
                and not _figures(row)
            ):
                label = next(iter(row.values()))  # it spans the table, and names the rows below
                outline.add("row", label)
            else:
                line = "; ".join(filter(None, [label, _spelled(header, row)]))
                outline.add("row", line, number if numbered else None)
            at += 1
    outline.close(_CAPTION_LEVEL)
    for caption in captions:
        outline.add("paragraph", caption)


def _write_captions(outline: Outline, captions: list[str]) -> None:
    """The first heads the table, so that every chunk of it is found by its title."""
    outline.close(_CAPTION_LEVEL)
    for at, caption in enumerate(captions):
        if at == 0 and len(caption) <= _CAPTION_CHARS:
            outline.heading(_CAPTION_LEVEL, caption)
        else:
            outline.add("paragraph", caption)
    captions.clear()


def _is_caption(ahead: Sequence[Cells], width: int) -> bool:
    row = ahead[0]
    if len(set(row.values())) == 1:
        return width > 1 and not (ahead[1:] and _completes(row, ahead[1]) and len(row) < width)
    below = max(map(len, ahead[1:]), default=0)
    return 2 * len(row) <= min(width, below) and not _completes(row, ahead[1])


def _labels_above(row: Cells, below: Cells) -> bool:
    """A form names its fields in brackets underneath them."""
    return row.keys() == below.keys() and all(_FIELD_NAME.fullmatch(x) for x in below.values())


def _starts_anew(row: Cells, before: Cells, header: Cells) -> bool:
    """After a gap: words where the table had figures, other columns, or the header again."""
    if _figures(row):
        return False
    words_for_figures = any(_FIGURE.fullmatch(before.get(x, "")) for x in row)
    return words_for_figures or not row.keys() <= header.keys() | before.keys() or row == header


def _header_depth(ahead: Sequence[Cells]) -> int:
    first = ahead[0]
    labelled = len(first) == 2 and next(iter(first.values())).endswith((":", "："))
    # Figures may head columns where they count up, or where the corner above the labels is empty.
    counted = [int(text) for text in first.values() if text.isdecimal() and len(text) < 9]
    counts_up = len(counted) > 2 and all(b == a + 1 for a, b in pairwise(counted))
    if labelled or (_figures(first) and not counts_up and min(first) <= min(ahead[-1])):
        return 0
    depth = 1
    while depth < len(ahead) - 1 and _completes(ahead[depth - 1], ahead[depth]):
        depth += 1
    return depth


def _completes(top: Cells, below: Cells) -> bool:
    """Whether `below` divides cells of `top` that span columns, merged or only left blank."""
    if _figures(below):
        return False
    first = min(*top, *below)
    merged = any(top[a] == top[b] and below.get(a) != below.get(b) for a, b in pairwise(top))
    left_blank = (first in top) != (first in below) and any(
        x > min(top) for x in below.keys() - top
    )
    return merged or (left_blank and len(set(top.values())) > 1)


def _names(rows: Sequence[Cells]) -> Cells:
    def over(row: Cells, column: int) -> str:
        nearest = max((x for x in row if x <= column), default=None)
        return row[nearest] if nearest is not None and row is not rows[-1] else row.get(column, "")

    columns = sorted({column for row in rows for column in row})
    return {
        x: " ".join(dict.fromkeys(filter(None, (over(row, x) for row in rows)))) for x in columns
    }


def _spelled(header: Cells, row: Cells) -> str:
    pairs = list(dict.fromkeys((header.get(x, "").rstrip(":："), text) for x, text in row.items()))
    if not header and len(pairs) == 2 and not _FIGURE.fullmatch(pairs[0][1]):
        return f"{pairs[0][1].rstrip(':：')}: {pairs[1][1]}"
    return spell_out([name for name, _ in pairs], [text for _, text in pairs])


def _figures(row: Cells) -> int:
    """A year or a date may well head a column."""
    return sum(bool(_FIGURE.fullmatch(x)) and not _YEAR.fullmatch(x) for x in row.values())
