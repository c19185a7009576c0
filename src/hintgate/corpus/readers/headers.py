"""Tells a table's captions and headers from its data, where the format does not say."""

import re
from collections.abc import Sequence
from itertools import pairwise

from hintgate.text.terms import terms

Cells = dict[int, str]
"""A row's filled cells by column."""

_FIGURE = re.compile(r"[^\w]*\d[\d\W]*")
# These may well head a column: a year, a date, a band.
_HEADING_FIGURE = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}|\d+([-/.])\d+\1\d+|\d+ ?[-–] ?\d+")
_FIELD_NAME = re.compile(r"\([^\W\d][^()]{3,}\)")
_UNIT = re.compile(r"\([^()\d]+\)|\[[^\[\]\d]+\]|[$€£¥%]")
_COLUMN_NAMES = frozenset(
    terms(
        """
        action address amount answer category city code colour contact cost country date day default
        definition department description detail email example fee field grade head id item key lead
        level limit location manager meaning model month name note number office option owner
        parameter phone plan price product qty quantity question rate region role service setting
        site size status street task team term tier time title type unit value version year
        """
    )
)
_LONG_TABLE = 12


def figures(row: Cells) -> int:
    numbers = filter(_FIGURE.fullmatch, row.values())
    return sum(not _HEADING_FIGURE.fullmatch(number) for number in numbers)


def is_caption(ahead: Sequence[Cells], width: int) -> bool:
    row, divided = ahead[0], len(ahead) > 1 and _completes(ahead[0], ahead[1])
    if len(set(row.values())) == 1:
        return width > 1 and not (divided and len(row) < width)
    below = max(map(len, ahead[1:]), default=0)
    over_a_header = len(row) < below and _reads_as_header(ahead[1]) and not _reads_as_header(row)
    return not divided and (2 * len(row) <= min(width, below) or over_a_header)


def is_form_row(row: Cells, below: Cells) -> bool:
    """Whether `row` holds a form's values, which `below` names in brackets."""
    filled_in = bool(re.search(r"\d", "".join(row.values()))) or not _reads_as_header(row)
    named = all(map(_FIELD_NAME.fullmatch, below.values())) and " " in "".join(below.values())
    return row.keys() == below.keys() and named and filled_in


def starts_new_table(row: Cells, before: Cells, header: Cells, captioned: bool) -> bool:
    """Whether the row after a gap is a header. A blank row may only separate groups of rows."""
    if figures(row):
        return False
    words_for_figures = any(_FIGURE.fullmatch(before.get(column, "")) for column in row)
    return (
        _reads_as_header(row)
        or any(header.get(column) == text for column, text in row.items())
        or not row.keys() <= header.keys() | before.keys()
        or (captioned and words_for_figures)
    )


def header_depth(ahead: Sequence[Cells], expected: bool) -> int:
    """How many rows the header has. In some formats one is `expected`."""
    first = ahead[0]
    if max(map(len, ahead)) == len(first) == 2 and not _heads_two_columns(ahead, expected):
        return 0
    # Figures may head columns where they count up, or where the corner above the labels is empty.
    counted = [int(text) for text in first.values() if text.isdecimal() and len(text) < 9]
    counts_up = len(counted) > 2 and all(b == a + 1 for a, b in pairwise(counted))
    words = {column: text for column, text in first.items() if not _FIGURE.fullmatch(text)}
    cornered = min(first) > min(ahead[-1])
    if figures(first) and not (counts_up or cornered or _reads_as_header(words)):
        return 0
    depth = 1
    while depth < min(3, len(ahead) - 1) and _completes(ahead[depth - 1], ahead[depth]):
        depth += 1
    return depth


def _heads_two_columns(ahead: Sequence[Cells], expected: bool) -> bool:
    """Whether the first row is a header. Two columns are as often labels and their values."""
    (_, label), (column, value) = ahead[0].items()
    below = [bool(re.search(r"\d", row.get(column, "0"))) for row in ahead[1:]]
    if label.endswith((":", "：")) or (_FIGURE.fullmatch(value) and not _is_column_name(label)):
        return False
    over_figures = bool(below) and all(below) and not re.search(r"\d", value)
    named = _is_column_name(label) and (_is_column_name(value) or all(below))
    return expected or over_figures or named or len(ahead) >= _LONG_TABLE


def _completes(top: Cells, below: Cells) -> bool:
    """Whether `below` gives units, or divides cells that span columns, merged or left blank."""
    if figures(below):
        return False
    first = min(*top, *below)
    merged = any(top[a] == top[b] and below.get(a) != below.get(b) for a, b in pairwise(top))
    adds_columns = any(column > min(top) for column in below.keys() - top)
    left_blank = (first in top) != (first in below) and adds_columns
    units = all(map(_UNIT.fullmatch, below.values()))
    return merged or (len(set(top.values())) > 1 and (left_blank or units))


def _reads_as_header(row: Cells) -> bool:
    return 2 * sum(map(_is_column_name, row.values())) > len(row)


def _is_column_name(text: str) -> bool:
    words = terms(text.partition("(")[0])
    return 0 < len(words) <= 2 and words[-1] in _COLUMN_NAMES
