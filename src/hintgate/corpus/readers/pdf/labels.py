"""Tells labels and their values from a table that has a header."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hintgate.corpus.readers.pdf.lines import Run, is_figure, is_label
from hintgate.corpus.readers.pdf.rows import Row, Table
from hintgate.corpus.readers.tables.headers import is_column_name

_INLINE_LABEL = re.compile(r"[^\W\d][^:：\n]{0,40}(?::\s|：)\S")
_YEAR = re.compile(r"(?:19|20)\d\d")


def labelled_values(table: Table) -> list[str]:
    """The table as lines of a label and its value, or nothing if it is not laid out so."""
    rows = table.rows
    cells = list(dict.fromkeys(cell for row in rows for cell in row.values()))
    if _mostly([bool(_INLINE_LABEL.match(cell.text)) or cell.complete for cell in cells], 0.8):
        return [_across(row) for row in rows]
    if _mostly([cell.captioned for cell in cells], 0.6):
        return [cell.text.replace("\n", ": ", cell.captioned).replace("::", ":") for cell in cells]
    if stacked := _stacked(rows):
        return stacked
    width = len(table.columns)
    full = [row for row in rows if len(set(row.values())) > 1]
    if width % 2 or not full or (table.header_rows and 1 in full[0]) or _is_header(full):
        return []
    starts = range(0, width, 2)
    pairs = [
        [(row[at], row[at + 1]) for row in full if at in row and at + 1 in row] for at in starts
    ]
    if all(_mostly([_names(*pair) for pair in block], 0.6) for block in pairs):
        return [line for start in starts for line in _block(rows, start)]
    if width == 2 or not all(pairs) or not _may_be_blocks(pairs):
        return []
    values = [block[0][1].text for block in pairs]
    if any(map(is_column_name, values)) and not any(map(_is_value, values)):
        return []
    if _stand_apart(table) or any(map(_is_value, values)):
        return [line for start in starts for line in _block(rows, start)]
    could_be_header = all(_could_name_a_column(*block[0]) for block in pairs)
    return [] if could_be_header else [_across(row) for row in rows]


def _could_name_a_column(label: Run, value: Run) -> bool:
    """Whether the value has no digits, and no more capitals inside than its label has."""
    inner = [any(map(str.isupper, run.text[1:])) for run in (label, value)]
    return _kind(value.text) == "words" and inner[1] <= inner[0]


def _mostly(facts: Sequence[bool], share: float) -> bool:
    return sum(facts) > share * len(facts)


def _across(row: Row) -> str:
    return "; ".join(cell.text for cell in dict.fromkeys(row.values()))


def _pair(label: str, value: str) -> str:
    return f"{label.rstrip(':： ')}: {value}"


def _look(run: Run) -> tuple[bool, int, int]:
    return run.stressed, run.colour, round(run.height)


def _names(label: Run, value: Run) -> bool:
    differs = _look(label) != _look(value) and not is_figure(label.text)
    return label is not value and (is_label(label) or differs)


def _is_header(rows: Sequence[Row]) -> bool:
    """Whether the first row is all of one kind, and the next is not."""
    if all(at % 2 == 0 or cell is rows[0].get(at - 1) for at, cell in rows[0].items()):
        return False  # a title over each block
    first = list(rows[0].values())
    alike = len(set(map(_look, first))) == 1 and len(set(map(is_label, first))) == 1
    if not alike or len(rows) == 1:
        return False
    second = list(rows[1].values())
    return is_label(first[-1]) or {_look(cell) for cell in second} != {_look(first[0])}


def _stacked(rows: Sequence[Row]) -> list[str]:
    """Pairs where rows of labels and rows of values take turns."""
    if len(rows) % 2 or any(
        a.keys() != b.keys() for a, b in zip(rows[::2], rows[1::2], strict=True)
    ):
        return []
    pairs = [(a[at], b[at]) for a, b in zip(rows[::2], rows[1::2], strict=True) for at in a]
    if all(upper.height > 1.4 * lower.height and is_figure(upper.text) for upper, lower in pairs):
        return [_pair(lower.text, upper.text) for upper, lower in pairs]
    looks = {(_look(upper), _look(lower)) for upper, lower in pairs}
    takes_turns = len(rows) > 2 and len(looks) == 1 and len(set(*looks)) == 2
    if takes_turns and not any(is_figure(upper.text) for upper, _ in pairs):
        return [_pair(upper.text, lower.text) for upper, lower in pairs]
    return []


def _is_value(text: str) -> bool:
    return is_figure(text) and not _YEAR.search(text)


def _may_be_blocks(pairs: Sequence[Sequence[tuple[Run, Run]]]) -> bool:
    """Whether short words alternate with values of mixed kinds, which no table's column holds."""
    labels = [label.text for block in pairs for label, _ in block]
    if len(set(labels)) < len(labels) or any(len(text) > 30 or is_figure(text) for text in labels):
        return False
    kinds = [
        [_kind(value.text) for _, value in block if len(value.text.strip("-–—")) > 0]
        for block in pairs
    ]
    return any(len(set(column[1:])) > max(1, len(column) // 3) for column in kinds) or all(
        column[:1] != ["words"] and len(set(column)) > 1 for column in kinds
    )


def _kind(text: str) -> str:
    shape = re.sub(r"[^\W\d]+", "a", re.sub(r"\d[\d.,]*", "0", text))
    return shape if "0" in shape else "words"


def _stand_apart(table: Table) -> bool:
    gaps = [after[0] - before[1] for before, after in pairwise(table.columns)]
    return min(gaps[1::2]) > 1.2 * max(gaps[::2]) > 0


def _block(rows: Sequence[Row], start: int) -> Iterator[str]:
    line = ""
    for row in rows:
        label, value = row.get(start), row.get(start + 1)
        if label and label is not row.get(start - 1):
            yield from filter(None, [line])
            line = _pair(label.text, value.text) if value and value is not label else label.text
        elif value and value is not label:
            line = f"{line}\n{value.text}".strip()
    yield from filter(None, [line])
