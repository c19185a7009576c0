"""Runs the two PP-OCR models in RapidOCR's wheel: one finds lines, and the other reads a line.

RapidOCR's own pipeline is not used, since it drops doubtful lines in silence and does not say how
nearly a character was read as another.
"""

import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

LINE_HEIGHT = 48
"""In pixels, of a line as the model reads it."""
Boxes = NDArray[np.float64]
"""For each line of text, four corners in clockwise order."""

_STEP = 8  # pixels of a line for each output of the model
_MAX_THREADS = 4
# Forms of one character, between which the model may waver without any doubt about a figure.
_SAME = dict(zip("０１２３４５６７８９，．：％＄￥／－−（）", "0123456789,.:%$¥/--()", strict=True))


@dataclass(frozen=True)
class Letter:
    text: str
    middle: float
    """In pixels from the start of its line."""
    confidence: float


def find_lines(picture: Image.Image) -> Boxes:
    found = _models()[0](np.asarray(picture)[..., ::-1])
    return np.empty((0, 4, 2)) if found.boxes is None else np.asarray(found.boxes, dtype=float)


def read_line(line: Image.Image) -> list[Letter]:
    """The line's characters. One is in doubt if another was likely in its place or beside it."""
    reader = _models()[1]
    alphabet, codes = reader.postprocess_op.character, reader.postprocess_op.dict
    pixels = reader.resize_norm_img(np.asarray(line)[..., ::-1], line.width / LINE_HEIGHT + 2)
    chances = reader.session(pixels[np.newaxis])[0]
    for form, usual in _SAME.items():
        if form in codes:
            chances[:, codes[usual]] += chances[:, codes[form]]
            chances[:, codes[form]] = 0
    best = chances.argmax(axis=1)
    edges = [0, *np.flatnonzero(np.diff(best)) + 1, len(best)]
    spans = [(start, end) for start, end in pairwise(edges) if best[start]]
    letters = []
    for at, (start, end) in enumerate(spans):
        before = spans[at - 1][1] if at else 0
        after = spans[at + 1][0] if at + 1 < len(spans) else len(best)
        rivals = chances[max(before, start - 2) : min(after, end + 2)].max(axis=0)
        neighbours = [best[near] for near, _ in spans[max(0, at - 1) : at + 2]]
        rivals[[0, codes[" "], *neighbours]] = 0  # 0 is the model's "no character"
        confidence = min(chances[start:end, best[start]].max(), 1 - rivals.max())
        letters.append(Letter(alphabet[best[start]], _STEP * (start + end) / 2, float(confidence)))
    return letters


@cache
def _models() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime reports to Microsoft as it starts
    from joblib.externals.loky import cpu_count
    from rapidocr import RapidOCR

    folder = files("rapidocr") / "models"  # given a path, RapidOCR downloads nothing
    engine: Any = RapidOCR(
        params={
            "Global.log_level": "error",
            "EngineConfig.onnxruntime.intra_op_num_threads": min(_MAX_THREADS, cpu_count()),
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            "Det.model_path": str(folder / "PP-OCRv6_det_small.onnx"),
            "Det.limit_type": "max",
            "Det.limit_side_len": 100_000,  # the caller chooses the size
            "Det.max_candidates": 100_000,  # any more are dropped in silence
            "Rec.model_path": str(folder / "PP-OCRv6_rec_small.onnx"),
        }
    )
    return engine._load_det_model(), engine._load_rec_model()
