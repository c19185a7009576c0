"""Tells a table's header from its data, where the format does not say."""

import re
from collections.abc import Sequence
from itertools import pairwise

from hintgate.corpus.readers.tables.cell_shapes import (
    FIGURE,
    column_of,
    contrasts,
    figures,
    has_stray_value,
    is_value,
    likenesses,
    shape,
    usual_shape,
    width,
)
from hintgate.corpus.readers.tables.clues import Cells
from hintgate.text.terms import terms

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
_MAX_DEPTH = 5
_NAME_CHARS = 80
_SENTENCE_CHARS = 40


def header_depth(ahead: Sequence[Cells], marked: int = 0, expected: bool = False) -> int:
    """How many rows the header has. The first `marked` rows are set off from those below.

    Where a header is `expected`, as in a spreadsheet, only evidence against one rules it out.
    """
    first, depth = ahead[0], depth_from(ahead, 1, marked)
    if depth > 1:
        return 0 if figures(first) > 1 and not marked else depth
    if max(map(len, ahead)) == len(first) == 2:
        return int(_heads_two_columns(ahead, marked == 1, expected))
    if figures(first):
        return int(_heads_with_figures(ahead, marked > 0))
    if marked or reads_as_header(first) or contrasts(first, ahead[1:]):
        return 1
    return int(len(first) > 1 and not likenesses(first, ahead[1:]))


def depth_from(ahead: Sequence[Cells], known: int, marked: int = 0) -> int:
    """How many rows a header has, whose first rows are `known`."""
    depth = known
    while depth < min(_MAX_DEPTH, len(ahead) - 1) and completes(ahead[depth - 1 :], depth < marked):
        depth += 1
    return depth


def is_plainly_header(ahead: Sequence[Cells]) -> bool:
    """Whether the texts alone show that the first row is a header."""
    row, below = ahead[0], ahead[1:]
    if figures(row) or width(row) < 2:
        return False
    return reads_as_header(row) or (contrasts(row, below) > 0 and not likenesses(row, below))


def completes(ahead: Sequence[Cells], marked: bool = False) -> bool:
    """Whether the second row gives the first's units, or divides its cells that span columns."""
    top, row, *below = ahead
    if width(top) > 1 and all(map(_UNIT.fullmatch, row.values())):
        return True
    first = min(*top, *row)
    merged = any(top[a] == top[b] and row.get(a) != row.get(b) for a, b in pairwise(top))
    # A name spans the blank after it only if records fill that column too.
    added = [column for column in row.keys() - top if column > min(top)]
    adds_columns = any(marked or not below or column_of(below, column) for column in added)
    left_blank = (first not in top or first not in row or marked) and adds_columns
    if not merged and not (left_blank and (width(top) > 1 or marked)):
        return False
    # A record fills the column of labels, where a header leaves it blank or merges it downwards.
    labels = min(first, *(min(other) for other in below[:1])) if below else first
    open_corner = row.get(labels) in (None, top.get(labels))
    if figures(row):
        ordered = _ascends(row) and not likenesses(row, below)
        return merged and (marked or open_corner) and (ordered or marked)
    if marked or (open_corner and merged):
        return True
    if likenesses(row, below):
        return False
    repeats = len(set(pairwise(row.values()))) < len(row) - 1 and width(row) > 2
    named = reads_as_header(row) and not any(map(reads_as_header, below[:1]))
    return open_corner or repeats or named or contrasts(row, below) > 0


def lacks_only_corner(row: Cells, record: Cells) -> bool:
    """Whether the row names every column of the record but that of its label."""
    return width(row) > 1 and list(row) == list(record)[1:] and not has_stray_value(row)


def column_names(rows: Sequence[Cells]) -> Cells:
    """Each column's name, from the header's top row to its last."""
    columns = sorted({column for row in rows for column in row})
    parts: dict[int, list[str]] = {column: [] for column in columns}
    for at, row in enumerate(rows):
        divided = {column for lower in rows[at + 1 :] for column in lower}
        merged = any(left == right for left, right in pairwise(row.values()))
        group, parent = "", None
        for column in columns:
            above = tuple(parts[column])
            if column in row:  # unless cells are merged, a name also heads the blanks after it
                group = row[column] if column in divided and not merged else ""
            elif above != parent:
                group = ""
            parent = above
            parts[column].append(row.get(column, group))
    return {column: " ".join(filter(None, dict.fromkeys(parts[column]))) for column in columns}


def reads_as_header(row: Cells) -> bool:
    return 2 * sum(map(is_column_name, row.values())) > len(row)


def is_column_name(text: str) -> bool:
    words = terms(name) if len(name := text.partition("(")[0]) < _NAME_CHARS else []
    return 0 < len(words) <= 2 and words[-1] in _COLUMN_NAMES


def _heads_with_figures(ahead: Sequence[Cells], marked: bool) -> bool:
    """Figures may head columns where they count up, or the corner above the labels is empty."""
    first = ahead[0]
    counted = [int(text) for text in first.values() if text.isdecimal() and len(text) < 9]
    counts_up = len(counted) > 2 and all(b == a + 1 for a, b in pairwise(counted))
    words = {column: text for column, text in first.items() if not FIGURE.fullmatch(text)}
    cornered = min(first) > min(ahead[-1])
    return counts_up or cornered or reads_as_header(words) or (marked and _ascends(first))


def _ascends(row: Cells) -> bool:
    digits = (re.sub(r"\D", "", text)[:18] for text in row.values() if FIGURE.fullmatch(text))
    numbers = list(dict.fromkeys(map(int, digits)))
    return len(numbers) > 1 and numbers == sorted(numbers)


def _heads_two_columns(ahead: Sequence[Cells], marked: bool, expected: bool) -> bool:
    """Whether the first row is a header. Two columns are as often labels and their values."""
    (left, label), (right, value) = ahead[0].items()
    labels, values = column_of(ahead[1:], left), column_of(ahead[1:], right)
    if label.endswith((":", "：")) and not value.endswith((":", "：")):
        return False
    if figures({right: value}) or shape(label) == usual_shape(labels) == "?":
        return False
    if marked:
        return True
    if values and shape(value) != "" and shape(value) == usual_shape(values):
        return False
    if not shape(label) and usual_shape(labels):
        return True
    # A form's labels are different names of columns, such as a date, an owner and a status.
    names = {terms(text.partition("(")[0])[-1] for text in (label, *labels) if is_column_name(text)}
    named_labels = 2 * len(names - set(terms(label)[-1:])) >= max(len(labels), 1)
    valued = list(filter(is_value, values))
    over_values = bool(values) and valued == values
    if is_column_name(value) and (over_values or (is_column_name(label) and not named_labels)):
        return True
    if not values or shape(label) or (named_labels and 2 * len(names) > len(labels) + 1):
        return False
    # A form's values are of many kinds, and those of a column are alike.
    if 2 * len(valued) > len(values):
        in_words = not shape(value) or contrasts({right: value}, ahead[1:]) > 0
        enough = expected or len(values) > 1 or is_column_name(label)
        return in_words and enough and bool(usual_shape(valued))
    is_name = not shape(value) and max(len(label), len(value)) < _SENTENCE_CHARS
    alike = 4 * len(valued) <= len(values)
    return expected and is_name and alike and not likenesses(ahead[0], ahead[1:])
