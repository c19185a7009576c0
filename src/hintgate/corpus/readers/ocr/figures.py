"""Writes out a line that OCR has read, and marks the figures that it may have misread."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import cv2
import numpy as np
from PIL import Image

from hintgate.corpus.documents import UNCLEAR
from hintgate.corpus.readers.ocr.models import LINE_HEIGHT, Letter

CONFIDENCE = 0.95
"""What every character of a figure must reach."""

_DOUBTED = 0.9
_DOUBTED_SHARE, _FEW = 0.03, 2  # of a page's characters, and a count that says nothing
_SHARP = 0.175
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_FRACTIONS = "¼-¾⅐-⅞"  # the model takes one for another with full confidence
_PART = rf"[A-Za-z\d|{_FRACTIONS}]+"
_TOKEN = re.compile(
    rf"[-+]?[$€£¥]?[.]?{_PART}(?:(?:[-,.:/]|\^-?|(?<=\d),? (?=\d{{3}}\b)){_PART})*%?"
)
_FIGURE = re.compile(rf"[\d{_FRACTIONS}]|[$€£¥][OoIlSB|]+\b")
_LOOK_ALIKE = re.compile(
    r"(?<![A-Za-z])(?:[OoIl|]+[,.]?\d|[Ss]\d[\d,.]{2})|\d[,.]?(?:[OoIl|]+(?![A-Za-z])|[SBZ][,.]?\d)"
    r"|[$€£¥][OoIlSB|]|(?<![\d,])\d{1,3}, \d{3}"  # or a number that has come apart
    rf"|[{_FRACTIONS}]"
)


def is_poor(lines: Sequence[tuple[Image.Image, Sequence[Letter]]]) -> bool:
    """Whether a page is so noisy or blurred that none of its figures can be trusted.

    On such a page the model reads a comma as a point, or $ as 5, with full confidence.
    """
    inked = [letter for _, letters in lines for letter in letters if letter.text.strip()]
    doubted = sum(letter.confidence < _DOUBTED for letter in inked)
    if doubted > max(_FEW, _DOUBTED_SHARE * len(inked)):
        return True
    return bool(lines) and median(_sharpness(line) for line, _ in lines) < _SHARP


def _sharpness(line: Image.Image) -> float:
    """The share of the way from paper to ink that the steepest edges cover in one pixel."""
    levels = cv2.GaussianBlur(np.asarray(line.convert("L"), dtype=np.float32), (0, 0), 1)
    darkest, lightest = np.quantile(levels, [0.02, 0.98])
    steps = np.abs(np.diff(levels, axis=1, prepend=levels[:, :1]))
    return float(np.quantile(steps, 0.98) / max(lightest - darkest, 1))


def marked_text(line: Image.Image, letters: Sequence[Letter], poor_page: bool) -> str:
    letters = _with_powers(line, letters)
    text = "".join(letter.text for letter in letters)
    confidences = [letter.confidence for letter in letters for _ in letter.text]

    def marked(token: re.Match[str]) -> str:
        unsure = poor_page or min(confidences[token.start() : token.end()]) < CONFIDENCE
        doubtful = _FIGURE.search(token[0]) and (unsure or _LOOK_ALIKE.search(token[0]))
        return f"{token[0]} {UNCLEAR}" if doubtful else token[0]

    return _TOKEN.sub(marked, text).strip()


def _with_powers(line: Image.Image, letters: Sequence[Letter]) -> list[Letter]:
    """The letters, with ^ before raised digits. The model often reads $500¹ as $5001."""
    raised = _raised(line, letters) if any(letter.text.isdecimal() for letter in letters) else set()
    written: list[Letter] = []
    was_raised = False
    for at, letter in enumerate(letters):
        level = letter.text.translate(_RAISED)
        is_raised = level != letter.text or at in raised
        if is_raised and not was_raised and written and written[-1].text.strip():
            written.append(Letter("^", letter.middle, 1))
        elif was_raised and not is_raised and level.isdecimal():
            letter = replace(letter, confidence=0)  # where the power ends is not known
        written.append(replace(letter, text=level))
        was_raised = is_raised
    return written


def _raised(line: Image.Image, letters: Sequence[Letter]) -> set[int]:
    """Which letters are digits whose ink ends well above the foot of the ink before them."""
    _, ink = cv2.threshold(np.asarray(line.convert("L")), 0, 1, cv2.THRESH_OTSU)
    ink = 1 - ink if ink[[0, -1]].mean() > 0.5 else ink
    middles = np.array([letter.middle if letter.text.strip() else np.inf for letter in letters])
    extents: dict[int, tuple[int, int]] = {}
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(ink)[2][1:].tolist():
        distances = np.abs(middles - (left + width / 2))
        at = int(distances.argmin())
        if distances[at] < LINE_HEIGHT / 3 and height > LINE_HEIGHT / 5 and top:
            extents[at] = max(extents.get(at, (0, 0)), (top + height, height))
    raised: set[int] = set()
    foot = tall = 0
    for at, letter in enumerate(letters):
        bottom, height = extents.get(at, (0, 0))
        following = letters[at + 1].text if at + 1 < len(letters) else ""
        high = height and bottom < foot - 0.25 * tall and height < 0.85 * tall
        if letter.text.isdecimal() and high and following not in ("%", "°", "℃"):
            raised.add(at)
        elif height or not letter.text.isdecimal():
            foot, tall = (bottom, height) if letter.text.isdecimal() else (0, 0)
    return raised
