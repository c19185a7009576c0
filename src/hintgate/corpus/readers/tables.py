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
    """`header_rows` is None where the file does not say. A spreadsheet's rows have numbers.

    A missing row parts two tables, unless it is one of `hidden_rows`.
    """
    tidied = ((at, {x: tidy(text) for x, text in sorted(grid[at].items())}) for at in sorted(grid))
    rows = [(at, filled) for at, row in tidied if (filled := {x: y for x, y in row.items() if y})]
    widths = Counter(len(row) for _, row in rows if len(set(row.values())) > 1)
    width = max(widths, key=lambda count: (widths[count], count), default=1)
    header: Cells | None = None
    captions: list[str] = []
    label, at = "", 0
    while at < len(rows):
        number, row = rows[at]
        between = range(rows[at - 1][0] + 1, number) if at else ()
        parted = bool(captions) or any(blank not in hidden_rows for blank in between)
        ahead = [cells for _, cells in rows[at : at + _AHEAD]]
        before = rows[at - len(captions) - 1][1]
        if not header and ahead[1:] and headers.labels_above(row, ahead[1]):
            fields = dict.fromkeys(f"{name[1:-1]}: {row[x]}" for x, name in ahead[1].items())
            outline.add("row", "; ".join(fields))
            at += 2
        elif (header is None or parted) and headers.is_caption(ahead, width):
            captions.append(" ".join(dict.fromkeys(row.values())))
            at += 1
        elif header is None or (
            parted and headers.starts_anew(row, before, header, bool(captions))
        ):
            stated = header is None and not captions and header_rows is not None
            depth = header_rows or 0 if stated else headers.header_depth(ahead, spreadsheet)
            header, label = _names(ahead[:depth]), ""
            _write_captions(outline, captions)
            used = {x for _, cells in rows[at + depth : at + depth + 200] for x in cells}
            outline.add("row", "; ".join(name for x, name in header.items() if x not in used))
            at += min(depth, len(ahead))
            if not depth:
                outline.add("row", _spelled(header, row), number if spreadsheet else None)
                at += 1
        else:
            if captions:
                _write_captions(outline, captions)
            if header and _spans(row, width):
                outline.add("row", label := next(iter(row.values())))  # it names the rows below
            else:
                label = "" if "total" in next(iter(row.values())).lower().split() else label
                line = "; ".join(filter(None, [label, _spelled(header, row)]))
                outline.add("row", line, number if spreadsheet else None)
            at += 1
    outline.close(_CAPTION_LEVEL)
    for caption in captions:
        outline.add("paragraph", caption)


def _spans(row: Cells, width: int) -> bool:
    return len(row) >= max(width, 2) and len(set(row.values())) == 1 and not headers.figures(row)


def _write_captions(outline: Outline, captions: list[str]) -> None:
    """The first heads the table, so that every chunk of it is found by its title."""
    outline.close(_CAPTION_LEVEL)
    for at, caption in enumerate(captions):
        if at == 0 and len(caption) <= _CAPTION_CHARS:
            outline.heading(_CAPTION_LEVEL, caption)
        else:
            outline.add("paragraph", caption)
    captions.clear()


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
    if not header and len(pairs) == 2 and not headers.figures({0: pairs[0][1]}):
        return f"{pairs[0][1].rstrip(':：')}: {pairs[1][1]}"
    return spell_out([name for name, _ in pairs], [text for _, text in pairs])
