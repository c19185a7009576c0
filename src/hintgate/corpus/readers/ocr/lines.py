"""A picture's text as pieces of lines, placed as they stand once the page is turned upright."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import cos, pi, radians, sin, sqrt
from statistics import fmean

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from hintgate.corpus.readers.ocr.figures import is_poor, marked_text
from hintgate.corpus.readers.ocr.models import LINE_HEIGHT, Boxes, Letter, find_lines, read_line

_PIXELS, _FINE_PIXELS = 1_200_000, 4_800_000  # searched for lines; the latter for small print
_SMALL_PRINT = 13  # pixels of a line's height
_BORDER = 16  # without one, text that touches the edge is missed
_LEGIBLE = 0.6
_GAP = 1.5 * LINE_HEIGHT  # from one character to the next, if they are in different cells
_MAX_LINE_PIXELS = 250 * LINE_HEIGHT


@dataclass(frozen=True)
class Piece:
    text: str
    left: float
    right: float
    top: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


@dataclass(frozen=True)
class Page:
    pieces: list[Piece]
    asides: list[str]
    """Text that runs across the direction of the rest."""
    illegible: bool = False
    """Whether some lines were found but could not be read."""
    poor: bool = False
    """Whether every figure is in doubt."""


def read_page(picture: Image.Image) -> Page:
    if not len(boxes := _boxes(picture)):
        return Page([], [])
    angle, illegible = _direction(picture, boxes), False
    if turns := round(angle / (pi / 2)) % 4:  # searched again: lone digits are missed when turned
        picture = picture.rotate(90 * turns, expand=True)
        boxes, angle = _boxes(picture), angle - turns * pi / 2
    angle = _skew(picture, boxes, angle)
    level, across = [], []
    for box in boxes:
        corners = _upright(box, angle)
        width, height = _size(corners)
        turnings = (0, 1, -1) if height > 2 * width else (0,)  # a narrow digit, or a turned line
        lines = [_cut(picture, np.roll(corners, turn, axis=0)) for turn in turnings]
        line, letters = max(
            ((one, read_line(one)) for one in lines), key=lambda read: _weight(read[1])
        )
        if not (sure := [letter.confidence for letter in letters if letter.text.strip()]):
            illegible |= width > 3 * height
        elif fmean(sure) < _LEGIBLE:
            illegible = True
        elif line is lines[0]:
            level.append((line, letters, _turned(corners, angle)))
        else:
            across.append((line, letters))
    poor = is_poor([(line, letters) for line, letters, _ in level] + across)
    pieces = [piece for reading in level for piece in _pieces(*reading, poor)]
    return Page(pieces, [marked_text(*reading, poor) for reading in across], illegible, poor)


def _boxes(picture: Image.Image) -> Boxes:
    for pixels in (_PIXELS, _FINE_PIXELS):
        scale = min(sqrt(pixels / (picture.width * picture.height)), 1)
        size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
        small = picture.resize(size, Image.Resampling.BILINEAR)
        paper = tuple(int(level) for level in np.median(np.asarray(small)[::8, ::8], axis=(0, 1)))
        boxes = find_lines(ImageOps.expand(small, _BORDER, paper)) - _BORDER
        heights = [min(_size(box)) for box in boxes]
        if scale == 1 or (heights and np.quantile(heights, 0.2) >= _SMALL_PRINT):
            break
    return boxes / scale


def _direction(picture: Image.Image, boxes: Boxes) -> float:
    """The angle at which the text runs. A few long lines are read to tell which way is up."""
    sides = np.diff(boxes[:, :3] @ np.array([1, 1j]), axis=1)
    lengths = np.abs(sides)
    along = sides[np.arange(len(boxes)), lengths.argmax(axis=1)]
    weights = lengths.max(axis=1) - lengths.min(axis=1)
    # Doubled, the angles of a line and of its reverse are the same.
    rough = np.angle((weights * np.exp(2j * np.angle(along))).sum()) / 2
    offsets = (np.angle(along) - rough + pi / 2) % pi - pi / 2
    order = np.argsort(offsets)
    middle = order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]
    angle = float(rough + offsets[middle])
    samples = boxes[np.argsort(-weights * np.cos(2 * offsets))[:3]]

    def legibility(angle: float) -> float:
        lines = [_cut(picture, _upright(box, angle)) for box in samples]
        starts = [
            line.crop((0, 0, min(line.width, 10 * LINE_HEIGHT), LINE_HEIGHT)) for line in lines
        ]
        return sum(_weight(read_line(start)) for start in starts)

    level = (angle + pi / 4) % (pi / 2) - pi / 4
    # Few figures, such as 69, read as well upside down: the picture is taken to be upright.
    turned = [other for other in (angle, angle + pi) if cos(other - level) < 0.5]
    return max([level, *turned], key=lambda one: legibility(one) + 0.5 * (one == level))


def _skew(picture: Image.Image, boxes: Boxes, rough: float) -> float:
    """The angle at which the ink's edges line up best. A short line's box is up to 2° out."""
    factor = max(1, round(sqrt(picture.width * picture.height / _PIXELS)))
    grey = picture.reduce(factor).convert("L")
    draw = ImageDraw.Draw(text := Image.new("1", grey.size))
    for box in boxes / factor:
        draw.polygon(box.ravel().tolist(), fill=1)
    edges = np.abs(np.diff(np.asarray(grey, dtype=np.int16), axis=0)) * np.asarray(text)[1:]
    down, across = np.nonzero(edges > edges.max(initial=0) / 4)

    def alignment(angle: float) -> int:
        heights = np.rint(down * cos(angle) - across * sin(angle)).astype(int) + grey.width
        return int(np.square(np.bincount(heights)).sum())

    return max(
        (rough + radians(step / 10) for step in sorted(range(-20, 21), key=abs)), key=alignment
    )


def _weight(letters: Sequence[Letter]) -> float:
    return sum(letter.confidence**4 for letter in letters if letter.text.isalnum())


def _turned(points: Boxes, angle: float) -> Boxes:
    return np.asarray(points @ [[cos(angle), -sin(angle)], [sin(angle), cos(angle)]])


def _upright(box: Boxes, angle: float) -> Boxes:
    """The corners, starting from the one at the top left of text that runs at this angle."""
    sides = _turned(np.roll(box, -1, axis=0) - box, angle)
    return np.roll(box, -int((sides[:, 0] / np.hypot(*sides.T)).argmax()), axis=0)


def _size(corners: Boxes) -> tuple[float, float]:
    width, height = np.hypot(*(corners[[1, 3]] - corners[0]).T)
    return max(float(width), 1), max(float(height), 1)


def _cut(picture: Image.Image, corners: Boxes) -> Image.Image:
    width, height = _size(corners)
    quad = corners[[0, 3, 2, 1]].ravel().tolist()
    corner = np.clip(corners[0], 0, np.array(picture.size) - 1)
    paper = picture.getpixel((int(corner[0]), int(corner[1])))
    line = picture.transform(
        (round(width), round(height)),
        Image.Transform.QUAD,
        quad,
        Image.Resampling.BICUBIC,
        fillcolor=paper,
    )
    length = min(max(1, round(width * LINE_HEIGHT / height)), _MAX_LINE_PIXELS)
    return line.resize((length, LINE_HEIGHT), Image.Resampling.BICUBIC)


def _pieces(
    line: Image.Image, letters: Sequence[Letter], corners: Boxes, poor: bool
) -> Iterator[Piece]:
    """The line, cut at its wide gaps: cells that stand close together are found as one line."""
    left, top = corners[[0, 3], 0].mean(), corners[:2, 1].mean()
    right, bottom = corners[1:3, 0].mean(), corners[2:, 1].mean()
    inked = [at for at, letter in enumerate(letters) if letter.text.strip()]
    gaps = [(a, b) for a, b in pairwise(inked) if letters[b].middle - letters[a].middle > _GAP]
    firsts, lasts = [inked[0], *(b for _, b in gaps)], [*(a for a, _ in gaps), inked[-1]]
    scale = (right - left) / line.width
    for first, last in zip(firsts, lasts, strict=True):
        start = max(0, letters[first].middle - LINE_HEIGHT / 3)
        end = min(line.width, letters[last].middle + LINE_HEIGHT / 3)
        text = marked_text(line, letters[first : last + 1], poor)
        yield Piece(text, left + start * scale, left + end * scale, top, bottom)
