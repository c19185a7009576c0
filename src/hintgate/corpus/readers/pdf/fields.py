"""Puts the values of a form's fields beside their labels."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from hintgate.corpus.readers.pdf.lines import Run, is_label
from hintgate.corpus.readers.pdf.runs import runs_of
from hintgate.corpus.readers.pdf.words import Box

_MOST_NEIGHBOURS = 200


@dataclass(slots=True, eq=False)
class Field(Run):
    floor: float = 0
    top: float = 0
    is_tick: bool = False

    @classmethod
    def at(cls, box: Box, value: str | bool, height: float) -> Self:
        left, right, floor, top = box
        text = value if isinstance(value, str) else "checked" if value else "not checked"
        baseline = max((floor + top) / 2 - 0.35 * height, top - 1.5 * height)
        is_tick = isinstance(value, bool)
        return cls(text, left, right, baseline, height, floor=floor, top=top, is_tick=is_tick)


def filled_runs(words: Sequence[Run]) -> list[Run]:
    """The runs of these words and fields. A value with no clear label stays where it stands."""
    fields = sorted((word for word in words if isinstance(word, Field)), key=lambda run: run.left)
    runs = runs_of([word for word in words if not isinstance(word, Field)])
    by_height = sorted([*runs, *fields], key=lambda run: run.bottom) if fields else []
    labels: list[Run | None] = []
    for field in fields:
        start = bisect_left(by_height, field.floor - 3 * field.height, key=lambda run: run.bottom)
        around = [run for run in by_height[start : start + _MOST_NEIGHBOURS] if run is not field]
        labels.append((_tick_label if field.is_tick else _label)(field, around))
    for field, label in zip(fields, labels, strict=True):
        if label is None:
            runs += [replace(field)] if field.text else []
            continue
        if field.is_tick:
            label.text = f"{label.text} ({field.text})"
        elif field.text:
            label.text += f" {field.text}" if label.text[-1] in ":：?$€£¥" else f": {field.text}"
        label.complete, label.stressed = True, False
        label.left, label.right = min(label.left, field.left), max(label.right, field.right)
    return runs


def _beside(field: Field, around: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """What is level with the field to its left and to its right, the nearest first."""
    level = [run for run in around if field.floor < run.bottom + 0.35 * run.height < field.top]
    before = [run for run in level if run.right < field.left + run.height and run.left < field.left]
    after = [run for run in level if run.left > field.right - run.height and run.left > field.left]
    # Of a label's several lines, the value follows the last.
    before.sort(key=lambda run: (-run.left // run.height, run.bottom))
    return before, sorted(after, key=lambda run: run.left)


def _text_first(runs: Sequence[Run]) -> Run | None:
    return runs[0] if runs and not isinstance(runs[0], Field) else None


def _tick_label(field: Field, around: Sequence[Run]) -> Run | None:
    before, after = _beside(field, around)
    left, right = _text_first(before), _text_first(after)
    ends_in_a_tick = bool(after) and isinstance(after[-1], Field) and after[-1].is_tick
    close_left = left and field.left - left.right < 2.5 * field.height
    if right and right.left - field.right < 2.5 * field.height:
        return left if close_left and (ends_in_a_tick or is_label(right)) else right
    return left if right or not after else None  # a row of ticks is named by the table's header


def _label(field: Field, around: Sequence[Run]) -> Run | None:
    before, after = _beside(field, around)
    left = _text_first(before)
    if left and is_label(left):
        return left
    flush = [run for run in around if abs(run.left - field.left) < field.height]
    above = [run for run in flush if -0.9 < (run.bottom - field.top) / field.height < 1.2]
    below = [run for run in flush if run.bottom < field.floor]
    over = above[0] if above and not isinstance(above[0], Field) else None
    if over and below:
        under = below[-1]
        nearer = field.floor - under.bottom - 0.7 * under.height < over.bottom - field.top
        over = None if isinstance(under, Field) or (nearer and not is_label(over)) else over
    if over and not (left and field.left - left.right < 3 * field.height):
        return over
    return left if _text_first(after) or not after else None
