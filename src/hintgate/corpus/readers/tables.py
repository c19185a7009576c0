"""Writes each row of a grid as a line that stands alone."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence

from hintgate.corpus.readers import headers
from hintgate.corpus.readers.headers import Cells
from hintgate.corpus.readers.outline import Outline, tidy
from hintgate.corpus.readers.plaintext import spell_out

Grid = Mapping[int, Mapping[int, str]]
"""Row to column to text. A cell that spans several holds its text in each."""

_CAPTION_LEVEL = 99
_CAPTION_CHARS = 120
_AHEAD = 12


def add_table(
    outline: Outline,
    grid: Grid,
    header_rows: int | None = None,
    spreadsheet: bool = False,
    hidden_rows: Container[int] = (),
) -> None:
    """Add the grid's rows. `header_rows` is None where the file does not say.

    A spreadsheet's rows are numbered. A missing row separates two tables, unless it is hidden.
    """
    rows = [(at, cells) for at in sorted(grid) if (cells := _filled(grid[at]))]
    widths = Counter(len(row) for _, row in rows if len(set(row.values())) > 1)
    width = max(widths, key=lambda count: (widths[count], count), default=1)
    header: Cells | None = None
    captions: list[str] = []
    label, at = "", 0
    while at < len(rows):
        number, row = rows[at]
        between = range(rows[at - 1][0] + 1, number) if at else ()
        captioned = bool(captions)
        gap = captioned or any(blank not in hidden_rows for blank in between)
        ahead = [cells for _, cells in rows[at : at + _AHEAD]]
        before = rows[at - len(captions) - 1][1]
        if not header and ahead[1:] and headers.is_form_row(row, ahead[1]):
            fields = (f"{name[1:-1]}: {row[column]}" for column, name in ahead[1].items())
            outline.add("row", "; ".join(dict.fromkeys(fields)))
            at += 2
        elif (header is None or gap) and headers.is_caption(ahead, width):
            captions.append(" ".join(dict.fromkeys(row.values())))
            at += 1
        elif header is None or (gap and headers.starts_new_table(row, before, header, captioned)):
            declared = header is None and not captioned and header_rows is not None
            depth = header_rows or 0 if declared else headers.header_depth(ahead, spreadsheet)
            header, label = _names(ahead[:depth]), ""
            _write_captions(outline, captions)
            used = {column for _, cells in rows[at + depth : at + depth + 200] for column in cells}
            outline.add("row", "; ".join(header[column] for column in header if column not in used))
            at += min(depth, len(ahead))
            if not depth:
                outline.add("row", _row_text(header, row), number if spreadsheet else None)
                at += 1
        else:
            if captions:
                _write_captions(outline, captions)
            if header and _spans(row, width):
                outline.add("row", label := next(iter(row.values())))  # it names the rows below
            else:
                label = "" if "total" in next(iter(row.values())).lower().split() else label
                line = "; ".join(filter(None, [label, _row_text(header, row)]))
                outline.add("row", line, number if spreadsheet else None)
            at += 1
    outline.close(_CAPTION_LEVEL)
    for caption in captions:
        outline.add("paragraph", caption)


def _filled(row: Mapping[int, str]) -> Cells:
    return {column: text for column in sorted(row) if (text := tidy(row[column]))}


def _spans(row: Cells, width: int) -> bool:
    return len(row) >= max(width, 2) and len(set(row.values())) == 1 and not headers.figures(row)


def _write_captions(outline: Outline, captions: list[str]) -> None:
    """Add the captions, the first as a heading so that the table's chunks are found by it."""
    outline.close(_CAPTION_LEVEL)
    for at, caption in enumerate(captions):
        if at == 0 and len(caption) <= _CAPTION_CHARS:
            outline.heading(_CAPTION_LEVEL, caption)
        else:
            outline.add("paragraph", caption)
    captions.clear()


def _names(rows: Sequence[Cells]) -> Cells:
    def over(row: Cells, column: int) -> str:
        nearest = max((left for left in row if left <= column), default=None)
        return row[nearest] if nearest is not None and row is not rows[-1] else row.get(column, "")

    columns = sorted({column for row in rows for column in row})
    parts = {column: dict.fromkeys(over(row, column) for row in rows) for column in columns}
    return {column: " ".join(filter(None, names)) for column, names in parts.items()}


def _row_text(header: Cells, row: Cells) -> str:
    names = (header.get(column, "").rstrip(":：") for column in row)
    pairs = list(dict.fromkeys(zip(names, row.values(), strict=True)))
    if not header and len(pairs) == 2 and not headers.figures({0: pairs[0][1]}):
        return f"{pairs[0][1].rstrip(':：')}: {pairs[1][1]}"
    return spell_out([name for name, _ in pairs], [text for _, text in pairs])
