"""The level and upright lines that are drawn on a page, and how much of it is pictures."""

from collections.abc import Iterable, Iterator
from ctypes import c_float, c_int
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as raw
from pypdfium2 import PdfMatrix

from hintgate.corpus.readers.pdf.words import Box, turned

SNAP = 2.5
"""Lines nearer to each other than this many points meet."""

_MOST_SEGMENTS = 40_000  # more are a drawing, not a table
_MOST_DEPTH = 8


class Rule(NamedTuple):
    at: float
    start: float
    end: float


@dataclass
class Drawings:
    strokes: list[Box] = field(default_factory=list)
    picture_area: float = 0

    def rules(self, turn: int) -> tuple[list[Rule], list[Rule]]:
        """The level rules and the upright ones, each joined from its pieces."""
        level, upright = [], []
        for left, right, bottom, top in (turned(box, turn) for box in self.strokes):
            if right - left > top - bottom:
                level.append(Rule((bottom + top) / 2, left, right))
            else:
                upright.append(Rule((left + right) / 2, bottom, top))
        return _joined(level), _joined(upright)


def drawings_of(page: Any) -> Drawings:
    found, segments = Drawings(), 0
    parts = (raw.FPDFPage_GetObject(page, at) for at in range(raw.FPDFPage_CountObjects(page)))
    for kind, part, matrix in _objects(parts, PdfMatrix(), 0):
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            found.picture_area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
        elif (segments := segments + raw.FPDFPath_CountSegments(part)) < _MOST_SEGMENTS:
            found.strokes += _strokes(part, matrix)
    return found


def _objects(parts: Iterable[Any], outer: PdfMatrix, depth: int) -> Iterator[tuple[int, Any, Any]]:
    own = raw.FS_MATRIX()
    for part in parts:
        kind = raw.FPDFPageObj_GetType(part)
        if kind == raw.FPDF_PAGEOBJ_TEXT or not raw.FPDFPageObj_GetMatrix(part, own):
            continue
        matrix = PdfMatrix.from_raw(own).multiply(outer)
        if kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE):
            yield kind, part, matrix
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MOST_DEPTH:
            count = raw.FPDFFormObj_CountObjects(part)
            inner = (raw.FPDFFormObj_GetObject(part, at) for at in range(count))
            yield from _objects(inner, matrix, depth + 1)


def _strokes(path: Any, matrix: PdfMatrix) -> Iterator[Box]:
    """The path's straight strokes, or its filled shapes that are as thin as one."""
    filled, stroked = c_int(), c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    for points in _straight_parts(path, matrix):
        for corners in pairwise(points) if stroked.value else [points] * bool(filled.value):
            across, up = zip(*corners, strict=True)
            box = min(across), max(across), min(up), max(up)
            thin, long = sorted((box[1] - box[0], box[3] - box[2]))
            if thin <= (1 if stroked.value else 3.1) and long > 2 * SNAP:
                yield box


def _straight_parts(path: Any, matrix: PdfMatrix) -> Iterator[list[tuple[float, float]]]:
    across, up = c_float(), c_float()
    points: list[tuple[float, float]] = []
    for at in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, across, up)
        if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            yield from islice([points], len(points) > 1)
            points = []
        points.append(matrix.on_point(across.value, up.value))
    yield from islice([points], len(points) > 1)


def _joined(pieces: list[Rule]) -> list[Rule]:
    snapped: list[Rule] = []
    for piece in sorted(pieces):
        near = snapped and piece.at - snapped[-1].at <= SNAP
        snapped.append(piece._replace(at=snapped[-1].at) if near else piece)
    rules: list[Rule] = []
    for piece in sorted(snapped):
        if rules and rules[-1].at == piece.at and piece.start <= rules[-1].end + SNAP:
            rules[-1] = rules[-1]._replace(end=max(piece.end, rules[-1].end))
        else:
            rules.append(piece)
    return rules
