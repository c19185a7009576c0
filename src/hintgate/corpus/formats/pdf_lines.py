"""A PDF page's text as lines in reading order. A line with wide gaps has several runs."""

import re
from collections.abc import Iterator, Sequence
from ctypes import create_string_buffer
from dataclasses import dataclass
from statistics import median
from typing import Any

import pypdfium2.raw as raw

_LINE_END_HYPHEN = (2, 0xFFFE)  # PDFium's marks for one, after which it breaks no line
_GAP = 0.9  # of the text's height
_PROSE_CHARS = 22
_LIGATURES = str.maketrans(dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", "ff fi fl ffi ffl st st".split(), strict=True)))  # noqa: SIM905
BULLET = re.compile(r"[-–•◦▪●■・\uf0a7\uf0b7]|\(?\d{1,2}[.)]")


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
    return list(_in_reading_order([line for line in _as_drawn(text_page) if line]))


def _as_drawn(page: Any) -> Iterator[Line]:
    box, line, pending = raw.FS_RECTF(), Line(), ""
    for at in range(raw.FPDFText_CountChars(page)):
        code = raw.FPDFText_GetUnicode(page, at)
        char = "-" if code in _LINE_END_HYPHEN or code == 0xAD else chr(min(code, 0x10FFFF))
        if char.isspace():
            pending += char
            continue
        raw.FPDFText_GetLooseCharBox(page, at, box)
        last, height = line[-1] if line else None, box.top - box.bottom
        if last and "\n" in pending:
            # PDFium also breaks at a raised or lowered character.
            level = abs(box.bottom - last.bottom) < 0.6 * last.height
            if not level or box.left < last.right - last.height or _is_turned(page, at):
                yield line
                line, last = [], None
        apart = last and box.left - last.right > _GAP * last.height and not _is_turned(page, at)
        if last is None or (apart and not BULLET.fullmatch(last.text)):
            size = box.right - box.left if _is_turned(page, at) else height
            line.append(
                last := Run("", box.left, box.right, box.bottom, size, _is_stressed(page, at))
            )
        elif " " in pending or apart:
            last.text += " "
            last.stressed = last.stressed and _is_stressed(page, at)
        last.text += char.translate(_LIGATURES)
        last.right = box.right
        pending = "\n" if code in _LINE_END_HYPHEN else ""
    yield line


def _is_turned(page: Any, at: int) -> bool:
    return bool(1 < raw.FPDFText_GetCharAngle(page, at) < 5.3)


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
        columns = [[x for x in runs if _column(x, starts) == n] for n in range(len(starts))]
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
    """A table's cells are short. A character of Japanese is worth two or three."""
    return all(
        len(column) > 1 and median(len(run.text.encode()) for run in column) >= _PROSE_CHARS
        for column in columns
    )
