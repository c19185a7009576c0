"""A PDF page's text as lines in reading order. A line with wide gaps has several runs."""

import re
from collections.abc import Iterator, Sequence
from ctypes import create_string_buffer
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Any

import pypdfium2.raw as raw

_LINE_END_HYPHEN = (2, 0xFFFE)  # PDFium's marks for one, after which it breaks no line
_NARROW_GAP, _GAP = 0.55, 0.9  # of the text's height
_PROSE_CHARS, _WIDE_PROSE_CHARS = 22, 40
_LIGATURES = str.maketrans(dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", "ff fi fl ffi ffl st st".split(), strict=True)))  # noqa: SIM905
BULLET = re.compile(r"[-–•◦▪●■・\uf0a7\uf0b7]|\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]")


@dataclass
class Run:
    text: str
    left: float
    right: float
    bottom: float
    height: float
    stressed: bool
    """Bold or italic throughout."""


Line = list[Run]


def lines_of(text_page: Any) -> list[Line]:
    drawn = [line for line in _as_drawn(text_page) if line]
    lines = [_merge_runs(line, drawn[max(0, at - 1) : at + 2]) for at, line in enumerate(drawn)]
    return list(_in_reading_order(lines))


def _as_drawn(page: Any) -> Iterator[Line]:
    box, matrix, line, pending = raw.FS_RECTF(), raw.FS_MATRIX(), Line(), " "
    for at in range(raw.FPDFText_CountChars(page)):
        code = raw.FPDFText_GetUnicode(page, at)
        char = "-" if code in _LINE_END_HYPHEN or code == 0xAD else chr(min(code, 0x10FFFF))
        if char.isspace():
            pending += char
            continue
        if pending:
            raw.FPDFText_GetMatrix(page, at, matrix)
        raw.FPDFText_GetLooseCharBox(page, at, box)
        left, right, bottom, top = _upright(box, matrix)
        last = line[-1] if line else None
        # PDFium breaks a line at a raised character, and may not break one that is turned.
        level = last and abs(bottom - last.bottom) < 0.6 * last.height
        if last and pending and (not level or left < last.right - last.height):
            yield line
            line, last = [], None
        if last is None or left - last.right > _NARROW_GAP * last.height:
            line.append(last := Run("", left, right, bottom, top - bottom, _is_stressed(page, at)))
        elif " " in pending:
            last.text += " "
            last.stressed = last.stressed and _is_stressed(page, at)
        last.text += char.translate(_LIGATURES)
        last.right = right
        pending = "\n" if code in _LINE_END_HYPHEN else ""
    yield line


def _upright(box: Any, matrix: Any) -> tuple[float, float, float, float]:
    """Left, right, bottom and top, as seen with the page turned so that the text is level."""
    if abs(matrix.b) <= abs(matrix.a):
        upright = box.left, box.right, box.bottom, box.top
        return upright if matrix.a >= 0 else (-box.right, -box.left, -box.top, -box.bottom)
    if matrix.b > 0:
        return box.bottom, box.top, -box.right, -box.left
    return -box.top, -box.bottom, box.left, box.right


def _merge_runs(line: Line, around: Sequence[Line]) -> Line:
    """The line with its narrow gaps closed, unless a neighbouring line has one in that place."""
    gaps = [(a.right, b.left) for other in around if other is not line for a, b in pairwise(other)]
    runs = [replace(line[0])]
    for run in line[1:]:
        last = runs[-1]
        aligned = any(start < run.left and last.right < end for start, end in gaps)
        wide = run.left - last.right > _GAP * last.height
        alone = len(around) == 1  # a table's last row may have a page to itself
        if (wide or aligned or alone) and not (len(line) == 2 and BULLET.fullmatch(last.text)):
            runs.append(replace(run))
        else:
            last.text, last.right = f"{last.text} {run.text}", run.right
            last.stressed = last.stressed and run.stressed
    return runs


def _is_stressed(page: Any, at: int) -> bool:
    name = create_string_buffer(256)
    raw.FPDFText_GetFontInfo(page, at, name, len(name), None)
    return bool(re.search(rb"bold|italic|oblique|black|heavy|-bd|cmbx", name.value, re.IGNORECASE))


def _in_reading_order(lines: list[Line]) -> Iterator[Line]:
    """The order of drawing, except where columns of prose were drawn across, line by line."""
    at = 0
    while at < len(lines):
        starts = [run.left for run in lines[at]]
        end = at + 1
        while len(starts) > 1 and end < len(lines) and _within(lines[end], starts):
            end += 1
        runs = [run for line in lines[at:end] for run in line]
        columns = [[run for run in runs if _column(run, starts) == n] for n in range(len(starts))]
        if end - at > 1 and _are_prose(columns):
            yield from ([run] for column in columns for run in column)
        else:
            yield from lines[at:end]
        at = end


def _column(run: Run, starts: Sequence[float]) -> int:
    return max(0, sum(start <= run.left + 2 * run.height for start in starts) - 1)


def _within(line: Line, starts: Sequence[float]) -> bool:
    """Whether no run reaches from one column into the next."""
    limits = [*starts[1:], float("inf")]
    return all(run.right < limits[_column(run, starts)] for run in line)


def _are_prose(columns: Sequence[Sequence[Run]]) -> bool:
    """False for table cells: short and capitalised. A Japanese character counts as three."""

    def flows(column: Sequence[Run]) -> bool:
        runs_on = any(run.text[0].islower() for run in column)
        least = _PROSE_CHARS if runs_on else _WIDE_PROSE_CHARS
        return len(column) > 1 and median(len(run.text.encode()) for run in column) >= least

    return all(map(flows, columns))
