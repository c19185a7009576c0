"""Finds the labels and values of a form that is laid out in a grid."""

import re
from bisect import bisect_right
from collections.abc import Container, Sequence
from itertools import groupby

from hintgate.corpus.readers.tables.cell_shapes import figures, is_value, shape, usual_shape
from hintgate.corpus.readers.tables.clues import Cells
from hintgate.corpus.readers.tables.headers import is_column_name, reads_as_header

COLONS = (":", "：")

_MAX_COLUMNS = 12
_FIELD_NAME = re.compile(r"\([^\W\d][^()]{3,}\)")
_WHOLE_FIELD = re.compile(r"[^\W\d][^:：]{0,40}(?:: |：)\S")


def field(label: str, value: str) -> str:
    return f"{label.rstrip(':： ')}: {value}"


def labelled_fields(row: Cells) -> list[str]:
    """The row's fields, if its labels end in colons. Otherwise none."""
    if not any(":" in text or "：" in text for text in row.values()):
        return []
    texts = _texts(row)
    if len(texts) > 1 and all(map(_WHOLE_FIELD.match, texts)):
        return texts
    fields: list[str] = []
    paired = loose = 0
    for before, text in zip(["", *texts], texts, strict=False):
        if before.endswith(COLONS) and not text.endswith(COLONS):
            fields[-1] = field(before, text)
            paired += 1
        else:
            fields.append(text)
            loose += not text.endswith(COLONS) and not _WHOLE_FIELD.match(text)
    opens_with_title = not texts[0].endswith(COLONS)
    return fields if paired and loose <= opens_with_title else []


def fields_named_below(row: Cells, below: Cells) -> list[str]:
    """The fields of a row of values which the row below names in brackets. Otherwise none."""
    if row.keys() != below.keys() or not all(map(_FIELD_NAME.fullmatch, below.values())):
        return []
    filled_in = any(map(is_value, row.values())) or not reads_as_header(row)
    fields = (field(name[1:-1], row[column]) for column, name in below.items())
    return list(dict.fromkeys(fields)) if filled_in and " " in "".join(below.values()) else []


def label_columns(rows: Sequence[Cells], stressed: Sequence[Container[int]]) -> list[int]:
    """The columns of labels, if the rows are two or more blocks of labels and values."""
    columns = _first_columns(rows[0])
    labels, values = columns[::2], columns[1::2]
    if not 4 <= len(columns) <= _MAX_COLUMNS or len(columns) % 2 or len(rows) < 2:
        return []
    names = [row[column] for row in rows for column in labels if column in row]
    in_line = all(set(_first_columns(row)) <= set(columns) for row in rows)
    if not in_line or figures(dict(enumerate(names))):
        return []
    cells = [(column, bold) for row, bold in zip(rows, stressed, strict=True) for column in row]
    if all((column in bold) == (column in labels) for column, bold in cells if column in columns):
        return labels
    # Unformatted, a form shows by a value in its first row and values of many kinds below it.
    first = [rows[0][column] for column in values]
    if len(rows) < 3 or any(map(is_value, names)) or len(set(names)) < len(names):
        return []
    if any(map(is_column_name, first)) or {shape(text) for text in first} <= {"", "9999"}:
        return []
    below = [[row[column] for row in rows[1:] if column in row] for column in values]
    usual = {usual_shape(texts, 0.6) for texts in below}
    return labels if None in usual and usual <= {None, ""} else []


def fields_in(row: Cells, labels: Sequence[int]) -> list[str]:
    """The row's fields, each from a column of labels up to the next."""
    fields: list[str] = []
    label = ""
    for column in _first_columns(row):
        start = labels[max(bisect_right(labels, column) - 1, 0)]
        if label and column != start and row.get(start) == label:
            fields[-1] = field(label, row[column])
        else:
            fields.append(row[column])
        label = row[column] if column == start else ""
    return fields


def _texts(row: Cells) -> list[str]:
    return [text for text, _ in groupby(row.values())]


def _first_columns(row: Cells) -> list[int]:
    """The column in which each cell starts, merged or not."""
    return [next(columns) for _, columns in groupby(row, key=row.__getitem__)]
