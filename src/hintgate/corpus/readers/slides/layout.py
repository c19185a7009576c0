"""Orders the boxes of a slide as a person reads them: down a column, but across a table."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

Span = tuple[float, float]

_OVERLAP = 150_000  # boxes are drawn larger than their text, and may overlap by twice this, in EMU
_DEEPEST = 8
_SHORT_CHARS = 60
_SAME_SIZE = 0.15


@dataclass(frozen=True, eq=False)
class Box:
    shape: Any
    drawn: int
    """Its place in the order of drawing."""
    across: Span
    down: Span
    text: str = ""
    """Empty for a table, chart or diagram."""
    style: Hashable = None


@dataclass(frozen=True)
class BoxTable:
    """Boxes that are drawn as a table. The first row is its header."""

    rows: list[dict[int, Box]]


def reading_order(boxes: Sequence[Box], depth: int = 0) -> Iterator[Box | BoxTable]:
    if len(boxes) < 2 or depth == _DEEPEST:
        yield from sorted(boxes, key=lambda box: (box.down[0], box.across[0]))
        return
    for bands in _blocks(_parted(boxes, lambda box: box.down)):
        members = [box for band in bands for box in band]
        columns = _parted(members, lambda box: box.across)
        rows = _aligned(bands, columns)
        whole = [row for row in rows if len(row) > 1]
        if len(whole) > 1 and _reads_across(whole):
            yield from _by_rows(rows)
        elif len(columns) == 1:
            yield from reading_order(members, _DEEPEST)
        elif len(cards := _rows_of_cards(bands, rows)) > 1:
            for row in cards:
                yield from reading_order(row, depth + 1)
        else:
            for column in columns:
                yield from reading_order(column, depth + 1)


def _inner(span: Span) -> Span:
    margin = min(_OVERLAP, (span[1] - span[0]) / 4)
    return span[0] + margin, span[1] - margin


def _parted(boxes: Sequence[Box], extent: Callable[[Box], Span]) -> list[list[Box]]:
    """The boxes in groups, parted wherever a straight gap runs between them."""
    groups: list[list[Box]] = []
    reach = float("-inf")
    for box in sorted(boxes, key=lambda box: _inner(extent(box))):
        start, end = _inner(extent(box))
        if start > reach:
            groups.append([])
        groups[-1].append(box)
        reach = max(reach, end)
    return groups


def _blocks(bands: list[list[Box]]) -> Iterator[list[list[Box]]]:
    """Runs of bands that keep to the same columns."""
    block: list[list[Box]] = []
    columns: list[Span] = []
    for band in bands:
        own = _merged([_inner(box.across) for box in band])
        joined = _merged(columns + own)
        if block:
            gap = min(box.down[0] for box in band) - max(box.down[1] for box in block[-1])
            stray = len(own) == 1 and (len(joined) > len(columns) or gap > 4 * _OVERLAP)
            if len(columns) == 1 or len(joined) < max(len(columns), len(own)) or stray:
                yield block
                block, joined = [], own
        block.append(band)
        columns = joined
    yield block


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _aligned(bands: list[list[Box]], columns: list[list[Box]]) -> list[dict[int, Box]]:
    """The bands as rows by column, or none unless each place holds at most one box of text."""
    starts = [_inner(column[0].across)[0] for column in columns]
    rows = [
        {bisect_right(starts, _inner(box.across)[0]) - 1: box for box in band} for band in bands
    ]
    single = all(len(row) == len(band) for row, band in zip(rows, bands, strict=True))
    texts = all(box.text for band in bands for box in band)
    return [dict(sorted(row.items())) for row in rows] if single and texts else []


def _reads_across(rows: list[dict[int, Box]]) -> bool:
    """Whether a row is one item. Boxes that play the same part in their items look alike."""
    width = len({column for row in rows for column in row})
    body = rows[1:] if len(rows) > 2 else rows  # a first row stands out either way
    if 0 not in rows[0] and all(0 in row for row in rows[1:]):
        return True  # an empty corner, over the labels of the rows
    if len(rows) > 2 and _labels_at_left(body):
        return True
    beside = [pair for row in body for pair in pairwise(row.values())]
    below = [(top[at], low[at]) for top, low in pairwise(body) for at in top.keys() & low.keys()]
    for differ in (_differ_in_style, _differ_in_text, _differ_in_size):
        along, down = (
            sum(differ(*pair) for pair in pairs) / max(len(pairs), 1) for pairs in (beside, below)
        )
        if abs(along - down) >= 0.3:
            return along > down
    if len(rows) == 2 and (width > 2 or _stands_out(rows)):
        return False
    by_column = [row[at].drawn for at in range(width + 1) for row in rows if at in row]
    return by_column != sorted(by_column)


def _labels_at_left(rows: list[dict[int, Box]]) -> bool:
    """Whether words at the left stand before nothing but figures, in some row of a grid."""
    if any(0 not in row or _has_figure(row[0]) for row in rows):
        return False
    figures = sum(all(_has_figure(box) for at, box in row.items() if at) for row in rows)
    return figures > (len(rows[0]) == 2)


def _has_figure(box: Box) -> bool:
    return any(map(str.isdigit, box.text))


def _is_short(box: Box) -> bool:
    return len(box.text) <= _SHORT_CHARS and "\n" not in box.text


def _differ_in_style(one: Box, other: Box) -> bool:
    return one.style != other.style


def _differ_in_text(one: Box, other: Box) -> bool:
    return _has_figure(one) != _has_figure(other) or _is_short(one) != _is_short(other)


def _differ_in_size(one: Box, other: Box) -> bool:
    spans = ((one.across, other.across), (one.down, other.down))
    sizes = ((first[1] - first[0], second[1] - second[0]) for first, second in spans)
    return any(abs(first - second) > _SAME_SIZE * max(first, second) for first, second in sizes)


def _stands_out(rows: list[dict[int, Box]]) -> bool:
    shared = rows[0].keys() & rows[1].keys()
    return all(_differ_in_style(rows[0][at], rows[1][at]) for at in shared)


def _by_rows(rows: list[dict[int, Box]]) -> Iterator[Box | BoxTable]:
    """A table where its first row is plainly a header, and otherwise each box in turn."""
    last = max(at for at, row in enumerate(rows) if len(row) > 1)
    first, *body = rows[: last + 1]
    over_figures = not any(map(_has_figure, first.values())) and any(
        all(_has_figure(row[at]) for row in body if at in row) for at in first.keys() & body[0]
    )
    headed = _stands_out(rows) or (over_figures and len(body) > 1) or 0 not in first
    if headed and all(map(_is_short, first.values())):
        yield BoxTable(rows[: last + 1])
        rows = rows[last + 1 :]
    yield from (box for row in rows for box in row.values())


def _rows_of_cards(bands: list[list[Box]], rows: list[dict[int, Box]]) -> list[list[Box]]:
    """The boxes, parted at each later band that looks like the headings at the top."""
    cards: list[list[Box]] = [[]]
    looks = [{box.style for box in band} for band in bands]
    for at, band in enumerate(bands):
        heads = rows and looks[at] == looks[0] != looks[at - 1] and len(band) > 1
        if heads and 0 < at < len(bands) - 1:
            cards.append([])
        cards[-1] += band
    return cards
