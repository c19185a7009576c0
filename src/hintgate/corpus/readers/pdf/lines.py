"""Positioned text on a page, and the lines that it forms. Heights count upwards."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hintgate.text.terms import UNSPACED

BULLET = re.compile(
    r"[-–*•◦▪●■・\ue000-\uf8ff]|\(?(?:\d{1,2}|[A-Za-z]|[ivx]{2,4})[.)]|\d{1,2}(?:\.\d{1,2})+\."
)
_FIGURE = re.compile(r"[^\w\s]{0,2} ?\d[\d\W]*(?:\w{1,10}\W?)?")
_UNSPACED = re.compile(f"[{UNSPACED}、。「」（）・，：]")


@dataclass(slots=True, eq=False)
class Run:
    """Text with no wide gap in it. `bottom` is its baseline, and `height` its font's size."""

    text: str
    left: float
    right: float
    bottom: float
    height: float
    stressed: bool = False
    """Bold or italic throughout."""
    colour: int = 0
    order: int = 0
    """When it was drawn. Programs draw a table cell by cell, and prose column by column."""
    sideways: bool = False
    complete: bool = False
    """No part of a paragraph or table, as a label together with its value is."""
    captioned: bool = False
    """Several lines, of which the first is smaller or ends in a colon."""
    notes: tuple[str, ...] = ()


Line = list[Run]


def lines_of(runs: Iterable[Run]) -> list[Line]:
    """The lines from the top down, each from left to right."""
    lines: list[Line] = []
    for run in sorted(runs, key=lambda run: -run.bottom):
        if lines and are_level(lines[-1][0], run):
            lines[-1].append(run)
        else:
            lines.append([run])
    return [sorted(line, key=lambda run: run.left) for line in lines]


def are_level(one: Run, other: Run) -> bool:
    return abs(one.bottom - other.bottom) <= 0.45 * min(one.height, other.height)


def merged(runs: Sequence[Run], separator: str = " ") -> Run:
    """The runs as one, on the last one's baseline."""
    if len(runs) == 1:
        return runs[0]
    longest = max(runs, key=lambda run: len(run.text))
    worded = [run for run in runs if any(map(str.isalpha, run.text))] or runs
    return Run(
        separator.join(run.text for run in runs),
        min(run.left for run in runs),
        max(run.right for run in runs),
        runs[-1].bottom,
        longest.height,
        all(run.stressed for run in worded),
        longest.colour,
        runs[0].order,
        complete=any(run.complete for run in runs),
        captioned=separator == "\n"
        and (is_label(runs[0]) or runs[0].height < 0.9 * runs[1].height),
        notes=tuple(note for run in runs for note in run.notes),
    )


def moved(run: Run, box: tuple[float, float, float, float]) -> Run:
    """A sideways run as a point in the middle of this box."""
    across, up = (box[0] + box[1]) / 2, (box[2] + box[3]) / 2
    return replace(run, left=across, right=across + 1, bottom=up, sideways=True)


def is_figure(text: str) -> bool:
    """Whether this is a number, with at most a sign before it and a unit after it."""
    return len(text) < 40 and bool(_FIGURE.fullmatch(text))


def is_label(run: Run) -> bool:
    return run.text.endswith((":", "："))


def is_unspaced(char: str) -> bool:
    return bool(_UNSPACED.match(char))


def is_item(run: Run) -> bool:
    return bool(BULLET.fullmatch(run.text.partition(" ")[0])) or run.text[:1] == "・"


def first_word_width(run: Run) -> float:
    if is_unspaced(run.text[:1]):
        return run.height
    return (run.right - run.left) * len(run.text.partition(" ")[0]) / max(1, len(run.text))


def is_full(run: Run, following: Run, edge: float) -> bool:
    """Whether the first word of `following` had no room between `run` and the edge."""
    return run.right + first_word_width(following) + run.height > edge


def runs_on(run: Run, following: Run) -> bool:
    """Whether the text itself suggests that `following` goes on from `run`."""
    unspaced = is_unspaced(run.text[-1:]) and len(run.text) > 5 and run.text[-1] != "。"
    return unspaced or following.text[:1].islower() or run.text.endswith((",", "&"))
