"""Closes the gaps in a line that are only stretched spaces, and keeps those between columns."""

from collections.abc import Sequence
from itertools import pairwise

from hintgate.corpus.readers.pdf_lines import Line, Run, first_word_width, is_figure, merged

_SPACE, _WIDE_GAP = 0.65, 1.0  # of the text's height
_MOST_RUNS = 60  # more in one line are no prose
_LEADING_SIGNS = frozenset("•◦▪\uf0a7\uf0b7")
_CURRENCY_SIGNS = frozenset("$€£¥")


def with_spaces_closed(lines: Sequence[Line]) -> list[Line]:
    closed = list(lines)
    for close in (_unjustified, _without_narrow_gaps):
        for at, line in enumerate(closed):
            if 1 < len(line) <= _MOST_RUNS:
                reach = 2.3 * line[0].height
                around = [
                    other
                    for other in closed[max(0, at - 3) : at + 4]
                    if other is not line
                    and abs(other[0].bottom - line[0].bottom) < reach
                    and len(other) <= _MOST_RUNS
                ]
                closed[at] = close(line, around)
    return closed


def _unjustified(line: Line, around: Sequence[Line]) -> Line:
    runs, start = [], 0
    while start < len(line):
        ends = range(_evenly_spaced(line, start), start + 1, -1)
        end = next((end for end in ends if _is_justified(line[start:end], around)), start + 1)
        runs.append(merged(line[start:end]))
        start = end
    return runs


def _evenly_spaced(line: Line, start: int) -> int:
    """Where the single words end that follow each other from `start` with equal gaps."""
    end, first_gap = start + 1, None
    for word, following in pairwise(line[start:]):
        gap = following.left - word.right
        first_gap = gap if first_gap is None else first_gap
        uneven = abs(gap - first_gap) > 0.2 * word.height and word.text[-1] not in ".,;:?!"
        if uneven or " " in word.text or " " in following.text or not following.text:
            break
        end += 1
    return end


def _is_justified(words: Line, around: Sequence[Line]) -> bool:
    """Whether the words fill a column whose next word had no room in their gaps."""
    first, last = words[0], words[-1]

    def near(one: float, other: float) -> bool:
        return abs(one - other) < 0.2 * first.height

    flush = [line for line in around if any(near(run.left, first.left) for run in line)]
    below = [
        run
        for line in around
        for run in line
        if run.bottom < first.bottom and -3 < (run.left - first.left) / first.height < 0.2
    ]
    if not below or not first.text:
        return False
    ends = [run for line in flush or around for run in line if near(run.right, last.right)]
    solid = any(
        run.left < words[1].left - 2 * first.height and run.left < first.right for run in ends
    )
    in_columns = any(
        all(any(near(run.left, word.left) for run in line) for word in words) for line in flush
    )
    under_figures = is_figure(last.text) and any(is_figure(run.text) for run in ends)
    slack = sum(b.left - a.right - 0.25 * first.height for a, b in pairwise(words))
    if slack > 1.2 * first_word_width(below[0]) + 1.5 * first.height or under_figures:
        return False
    lower = sum(word.text[0].islower() for word in words)
    if in_columns:  # by chance, as lines of two words may be
        return (
            len(words) == 2 and bool(ends) and lower > 0 and below[0].text[:1].islower() and solid
        )
    return solid or (lower > 0 and (bool(ends) or below[0].text[:1].islower()))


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
