"""Takes the words of a page from PDFium, sorted by the direction in which they run."""

import math
import re
from collections import Counter, defaultdict
from ctypes import c_double, c_uint, create_string_buffer
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from hintgate.corpus.readers.pdf.lines import Run, is_unspaced

Box = tuple[float, float, float, float]
"""Left, right, bottom and top."""

SLANTED = 4
"""A direction besides the quarter turns 0 to 3."""

_DOWNWARD = 3
_MOST_SKEW = 0.09  # of a quarter turn
_HYPHENS = {2: "-", 0xFFFE: "-", 0xAD: "-"}  # with PDFium's marks for one that ends a line
_LIGATURES = str.maketrans(dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", "ff fi fl ffi ffl st st".split(), strict=True)))  # noqa: SIM905
_LIGATURES |= {0xF0A7: "▪", 0xF0B7: "•"}  # the bullets of symbol fonts
_STRESSED = re.compile(rb"bold|italic|oblique|black|heavy|-bd|cmbx|-medi\b|ital\b", re.IGNORECASE)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class _Style(NamedTuple):
    turn: int
    size: float
    stressed: bool
    colour: int


def words_of(page: Any, has_fields: bool) -> dict[int, list[Run]]:
    """The words for each direction, placed as if the page were turned to make them level.

    A word ends in a space where one follows it.
    """
    text = _characters(page, has_fields)
    vertical = _is_vertical(page, text)
    words: dict[int, list[Run]] = defaultdict(list)
    word: Run | None = None
    box, drawn, style = raw.FS_RECTF(), b"", _Style(0, 1, False, 0)
    for at, char in enumerate(text):
        if char.isspace():
            if word and char not in "\r\n" and _is_word_space(page, text, at):
                word.text += " "
            word = None
            continue
        raw.FPDFText_GetLooseCharBox(page, at, box)
        if (text_object := bytes(raw.FPDFText_GetTextObject(page, at))) != drawn:
            word, drawn, style = None, text_object, _style(page, at, box, vertical)
        left, right, bottom, _ = turned((box.left, box.right, box.bottom, box.top), style.turn)
        if word is None or not word.left - style.size < left < word.right + 0.5 * style.size:
            baseline = bottom if vertical else _baseline(page, at, style.turn)
            word = Run("", left, right, baseline, style.size, style.stressed, style.colour, at)
            words[style.turn].append(word)
        word.text += char
        if right > word.right:
            word.right = right
    if not text.isascii():
        return {turn: _mended(level) for turn, level in words.items()}
    return dict(words)


def turned(box: Box, turn: int) -> Box:
    """The box as seen when text that runs in this direction is level."""
    left, right, bottom, top = box
    if turn == 1:
        return bottom, top, -right, -left
    if turn == 2:
        return -right, -left, -top, -bottom
    return (-top, -bottom, left, right) if turn == 3 else box


def _characters(page: Any, has_fields: bool) -> str:
    """One character for each of PDFium's, with spaces for leaders and for a form's blanks."""
    codes = (raw.FPDFText_GetUnicode(page, at) for at in range(raw.FPDFText_CountChars(page)))
    text = "".join(_HYPHENS.get(code) or chr(min(code, 0x10FFFF)) for code in codes)
    fillers = r"\.(?: ?\.){4,}" + "|_{3,}" * has_fields
    return re.sub(fillers, lambda match: " " * len(match[0]), text)


def _is_word_space(page: Any, text: str, at: int) -> bool:
    """PDFium makes up a space for any gap, as between the characters of justified Japanese."""
    near = text[at - 1 : at + 2]
    unspaced = not near.isascii() and any(map(is_unspaced, near))
    return not (unspaced and raw.FPDFText_IsGenerated(page, at))


def _is_vertical(page: Any, text: str) -> bool:
    """Whether upright Japanese characters stand one below the other."""
    box, matrix, corners = raw.FS_RECTF(), raw.FS_MATRIX(), []
    for at in [at for at, char in enumerate(text[:600]) if char > "\u3000" and is_unspaced(char)]:
        raw.FPDFText_GetMatrix(page, at, matrix)
        raw.FPDFText_GetLooseCharBox(page, at, box)
        if matrix.a > abs(matrix.b):
            corners.append((box.left, box.bottom, box.right - box.left))
    stacked = Counter(
        abs(left - next_left) < 0.5 * width and 0 < bottom - next_bottom < 1.5 * width
        for (left, bottom, width), (next_left, next_bottom, _) in pairwise(corners)
    )
    return stacked[True] > 2 * stacked[False] + 2


def _style(page: Any, at: int, box: Any, vertical: bool) -> _Style:
    matrix, name = raw.FS_MATRIX(), create_string_buffer(256)
    raw.FPDFText_GetMatrix(page, at, matrix)
    raw.FPDFText_GetFontInfo(page, at, name, len(name), None)
    nominal = raw.FPDFText_GetFontSize(page, at)
    area = matrix.a * matrix.d - matrix.b * matrix.c
    size = abs(nominal * area) / (math.hypot(matrix.a, matrix.b) or 1)
    quarters = math.atan2(nominal * matrix.b, nominal * matrix.a) / (math.pi / 2)
    turn = round(quarters) % 4 if abs(quarters - round(quarters)) < _MOST_SKEW else SLANTED
    if size < 2:  # a bitmap font has its size in its glyphs
        size = max(1, box.top - box.bottom)
    turn = _DOWNWARD if vertical and not turn else turn
    return _Style(turn, size, bool(_STRESSED.search(name.value)), _colour(page, at))


def _colour(page: Any, at: int) -> int:
    """The colour as it shows on white paper, as 0xRRGGBB."""
    *channels, alpha = c_uint(), c_uint(), c_uint(), c_uint(255)
    raw.FPDFText_GetFillColor(page, at, *channels, alpha)
    return int.from_bytes(255 - (255 - part.value % 256) * alpha.value // 255 for part in channels)


def _baseline(page: Any, at: int, turn: int) -> float:
    across, up = c_double(), c_double()
    raw.FPDFText_GetCharOrigin(page, at, across, up)
    return turned((across.value, across.value, up.value, up.value), turn)[2]


def _mended(words: list[Run]) -> list[Run]:
    """The words with whole characters, and each stretch of Arabic or Hebrew as one word."""
    mended: list[Run] = []
    for word in words:
        # Characters beyond the basic plane come as two halves.
        text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        word.text = text.translate(_LIGATURES)
        if mended and _RIGHT_TO_LEFT.match(mended[-1].text) and _adjoins(last := mended[-1], word):
            last.text += word.text
            last.left, last.right = min(last.left, word.left), max(last.right, word.right)
        else:
            mended.append(word)
    return mended


def _adjoins(last: Run, word: Run) -> bool:
    gap = max(last.left - word.right, word.left - last.right)
    return abs(last.bottom - word.bottom) < 0.5 * word.height and gap < 3 * word.height
