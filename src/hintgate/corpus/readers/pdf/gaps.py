"""Closes the gaps in a line that are only stretched spaces, and keeps those between columns."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from hintgate.corpus.readers.pdf.lines import Line, Run, first_word_width, is_figure, merged

_SPACE, _WIDE_GAP = 0.65, 1.0  # of the text's height
_MOST_RUNS = 60  # more in one line are no prose
_NEARBY = 8  # lines, since each column may have its own
_LEADING_SIGNS = frozenset("•◦▪")
_CURRENCY_SIGNS = frozenset("$€£¥")


def with_spaces_closed(lines: Sequence[Line]) -> list[Line]:
    closed = list(lines)
    drawn = sorted((run for line in lines for run in line), key=lambda run: run.order)
    steps: list[Callable[[Line, Sequence[Line]], Line]]
    steps = [partial(_unjustified, dict(pairwise(drawn))), _without_narrow_gaps]
    for close in steps:
        for at, line in enumerate(closed):
            if 1 < len(line) <= _MOST_RUNS:
                reach = 2.3 * line[0].height
                around = [
                    other
                    for other in closed[max(0, at - _NEARBY) : at + _NEARBY + 1]
                    if other is not line
                    and abs(other[0].bottom - line[0].bottom) < reach
                    and len(other) <= _MOST_RUNS
                ]
                closed[at] = close(line, around)
    return closed


def _unjustified(drawn_next: dict[Run, Run], line: Line, around: Sequence[Line]) -> Line:
    runs, start = [], 0
    while start < len(line):
        end = _evenly_spaced(line, start, drawn_next)
        while end > start + 1:
            if _is_justified(line[start:end], around, drawn_next.get(line[end - 1])):
                break
            end -= 1
        runs.append(merged(line[start:end]))
        start = end
    return runs


def _evenly_spaced(line: Line, start: int, drawn_next: dict[Run, Run]) -> int:
    """Where the words end that were drawn in turn from `start`, with equal gaps."""
    end = start + 1
    for word, following in pairwise(line[start:]):
        gap = following.left - word.right
        first_gap = line[start + 1].left - line[start].right
        uneven = abs(gap - first_gap) > 0.2 * word.height and word.text[-1:] not in ".,;:?!"
        phrases = " " in word.text + following.text and gap > 0.8 * word.height
        if uneven or phrases or drawn_next.get(word) is not following:
            break
        if not word.text or not following.text or word.complete or following.complete:
            break
        end += 1
    return end


def _is_justified(words: Line, around: Sequence[Line], drawn_next: Run | None) -> bool:
    """Whether the words fill a column whose next word had no room in their gaps."""
    first, last = words[0], words[-1]
    left, right, height = first.left, last.right, first.height
    inside = [
        runs
        for line in around
        if (runs := [run for run in line if run.right > left and run.left < right])
    ]
    below = [line[0] for line in inside if line[0].bottom < first.bottom][:1]
    following = below + ([drawn_next] if drawn_next else [])
    slack = sum(b.left - a.right - 0.25 * height for a, b in pairwise(words))
    if slack > 1.2 * max(map(first_word_width, following), default=3 * height) + 1.5 * height:
        return False
    as_wide = [
        line
        for line in inside
        if abs(line[-1].right - right) < 0.2 * height and abs(line[0].left - left) < 3 * height
    ]
    if any(len(line) == 1 for line in as_wide):
        return not (is_figure(last.text) and len(words) == 2 and first.text[0].isupper())
    in_columns = any(
        len(line) == len(words)
        and all(abs(a.left - b.left) < 0.1 * height for a, b in zip(line, words, strict=True))
        for line in inside
    )
    if in_columns or (is_figure(last.text) and any(is_figure(line[-1].text) for line in as_wide)):
        return False
    lower = any(word.text[0].islower() for word in words)
    flush = any(abs(line[0].left - left) < 0.2 * height for line in inside)
    within = all(line[-1].right < right + 0.2 * height for line in inside)
    goes_on = any(run.text[:1].islower() for run in following)
    if as_wide:
        return lower or goes_on
    return lower and goes_on and flush and within and not is_figure(last.text)


def _without_narrow_gaps(line: Line, around: Sequence[Line]) -> Line:
    gaps = [(a.right, b.left) for other in around for a, b in pairwise(other)]
    starts = [run.left for other in around for run in other]
    groups = [[line[0]]]
    for last, run in pairwise(line):
        gap = (run.left - last.right) / min(last.height, run.height)
        between_columns = gap > _SPACE and (
            gap > _WIDE_GAP
            or not around  # a table's last row may have a page to itself
            or any(start < run.left and last.right < end for start, end in gaps)
            or any(abs(start - run.left) < 0.5 for start in starts)
        )
        if last.text and run.text and (not between_columns or _belong_together(last, run, gap)):
            groups[-1].append(run)
        else:
            groups.append([run])
    return [merged(group) for group in groups]


def _belong_together(last: Run, run: Run, gap: float) -> bool:
    return (
        (last.text in _LEADING_SIGNS and gap < 3 and len(run.text) > 1)
        or (last.text in _CURRENCY_SIGNS and is_figure(run.text))
        or run.text in (":", "：")
    )
