"""Puts a page in reading order: from the top down, and columns one after the other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from statistics import median

from hintgate.corpus.readers.pdf.lines import (
    BULLET,
    Line,
    Run,
    are_level,
    is_full,
    is_item,
    is_label,
    lines_of,
    runs_on,
)
from hintgate.corpus.readers.pdf.rows import TableLine

_MOST_EDGES, _MOST_DEPTH = 20, 8
_PROSE_BYTES = 20  # of a line; a Japanese character counts as three


def flows_of(lines: list[Line], depth: int = 0) -> Iterator[list[Line]]:
    """The page's parts in order. Each is read from the top down."""
    for start, end, edge in _gutters(lines) if depth < _MOST_DEPTH else ():
        left, right = _sides(lines[start:end], edge)
        if _are_independent(left, right):
            after = _drawn_after(left, right)
            below = lines_of(run for line in (*after, *lines[end:]) for run in line)
            for part in (lines[:start], left[: len(left) - len(after)], right, below):
                yield from flows_of(lines_of(run for line in part for run in line), depth + 1)
            return
    if lines:
        yield lines


def _gutters(lines: Sequence[Line]) -> list[tuple[int, int, float]]:
    """Stretches of lines with an edge that none of them crosses, the longest first."""
    if len(lines) < 2:
        return []
    height = median(line[0].height for line in lines)
    margin = min(line[0].left for line in lines) + 3 * height
    starts = Counter(round(run.left) for line in lines for run in line if run.left > margin)
    found = []
    for edge in (start - 1.5 for start, count in starts.most_common(_MOST_EDGES) if count > 1):
        crossed = [
            any(run.left < edge and run.right > edge - 0.4 * height for run in line)
            for line in lines
        ]
        for blocked, group in groupby(range(len(lines)), crossed.__getitem__):
            if not blocked and len(clear := list(group)) > 1:
                cuts = [clear[0] + at for at in _cuts(lines[clear[0] : clear[-1] + 1])]
                found += [(start, end, edge) for start, end in pairwise(cuts) if end - start > 1]
    return sorted(found, key=lambda gutter: gutter[0] - gutter[1])


def _cuts(lines: Sequence[Line]) -> Iterator[int]:
    """Where one part of the page ends and the next begins, across all its columns."""
    latest = list(accumulate((max(run.order for run in line) for line in lines), max))
    earliest = list(accumulate((min(run.order for run in line) for line in lines[::-1]), min))[::-1]
    yield 0
    for at, (upper, lower) in enumerate(pairwise(lines), 1):
        blank = (upper[0].bottom - lower[0].bottom - lower[0].height) / upper[0].height
        heads = len(lower) == 1 and (
            lower[0].stressed > upper[0].stressed or lower[0].height > 1.15 * upper[0].height
        )
        in_turn, outermost = latest[at - 1] < earliest[at], at in (1, len(lines) - 1)
        if (blank > 2.2 and (in_turn or outermost)) or (blank > 0.6 and in_turn and heads):
            yield at
    yield len(lines)


def _sides(lines: Sequence[Line], edge: float) -> tuple[list[Line], list[Line]]:
    left = ([run for run in line if run.left < edge] for line in lines)
    right = ([run for run in line if run.left >= edge] for line in lines)
    return list(filter(None, left)), list(filter(None, right))


def _facing(side: Sequence[Line], other: Sequence[Line]) -> list[Line]:
    """The lines of one side that have the other side beside them."""
    top, bottom = other[0][0], other[-1][0]
    return [
        line
        for line in side
        if bottom.bottom - bottom.height < line[0].bottom < top.bottom + top.height
    ]


def _turns(left: Sequence[Line], right: Sequence[Line]) -> int:
    """How often the drawing goes from one side to the other."""
    drawn = sorted(
        (run.order, at) for at, side in enumerate((left, right)) for line in side for run in line
    )
    return sum(before[1] != after[1] for before, after in pairwise(drawn))


def _drawn_after(left: list[Line], right: list[Line]) -> list[Line]:
    """The last lines on the left, if they follow both columns."""
    last = max(run.order for line in right for run in line)
    below = [line for line in left if line[0].bottom < right[-1][0].bottom - line[0].height]
    late = [line for line in below if line[0].order > last]
    in_turn = left[0][0].order < last and _turns(left[: len(left) - len(late)], right) == 1
    return late if late and in_turn and left[-len(late) :] == late else []


def _are_independent(left: list[Line], right: list[Line]) -> bool:
    """Whether the sides are read one after the other, and not across as a table is."""
    if not left or not right:
        return False
    left, right = _facing(left, right), _facing(right, left)
    runs = [run for line in (*left, *right) for run in line]
    if left and right and any(isinstance(run, TableLine) for run in runs):
        return True
    if min(len(left), len(right)) < 2 or _mostly([_leads_in(line[-1]) for line in left]):
        return False
    ends, starts = [line[-1] for line in left], [line[0] for line in right]
    wraps = _wraps(ends), _wraps(starts)
    wrapping = [sum(side) / len(side) for side in wraps]
    if any(run.complete for run in runs) and min(wrapping) < 0.45:
        return False
    if _is_label_block(right) and not _is_label_block(left):
        return True
    turns = _turns(left, right)
    if turns > 2 and _start_together(ends, starts, wraps):
        return False
    if turns <= max(1, min(len(left), len(right)) // 3):
        fewer, more = sorted((ends, starts), key=len)
        unaligned = not _mostly(
            [any(are_level(run, other) for other in more[:200]) for run in fewer[:50]]
        )
        listed = any(
            _mostly(
                [is_item(line[0]) and len(line) < 3 and len(line[-1].text) > 3 for line in side]
            )
            for side in (left, right)
        )
        return (
            max(wrapping) >= 0.3 or unaligned or listed or all(map(_is_drawn_across, (left, right)))
        )
    return min(wrapping) >= 0.45 and all(
        median(len(run.text.encode()) for line in side for run in line) >= _PROSE_BYTES
        for side in (left, right)
    )


def _mostly(facts: Sequence[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)


def _leads_in(run: Run) -> bool:
    return is_label(run) or bool(BULLET.fullmatch(run.text))


def _wraps(runs: Sequence[Run]) -> list[bool]:
    """For each run but the first, whether it goes on from the one above for lack of room."""
    edge = max(run.right for run in runs)
    return [
        runs_on(above, run)
        and len(above.text.encode()) > 11
        and is_full(above, run, edge - 2 * run.height)
        and above.bottom - run.bottom < 2.3 * run.height
        for above, run in pairwise(runs)
    ]


def _start_together(left: Line, right: Line, wraps: tuple[list[bool], list[bool]]) -> bool:
    """Whether both sides start afresh on the same lines, as a table's rows do."""
    fresh = [
        {round(run.bottom) for run, wrapped in zip(side[1:], flags, strict=True) if not wrapped}
        for side, flags in zip((left, right), wraps, strict=True)
    ]
    return len(fresh[0] & fresh[1]) >= max(2, 0.7 * min(map(len, fresh)))


def _is_label_block(lines: Sequence[Line]) -> bool:
    labels = [line[0].text for line in lines if len(line) == 2 and is_label(line[0])]
    return len(set(labels)) > 0.6 * len(lines)


def _is_drawn_across(lines: Sequence[Line]) -> bool:
    """Whether this side is a table of its own."""
    rows = [line for line in lines if len(line) > 1]
    in_turn = [upper[-1].order < lower[0].order for upper, lower in pairwise(rows)]
    return _mostly(in_turn)
