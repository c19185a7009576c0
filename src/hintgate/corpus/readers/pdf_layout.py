"""Tells a PDF's paragraphs, headings and tables from where its lines stand."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from hintgate.corpus.readers.headers import header_depth
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.pdf_lines import BULLET, Line, Run
from hintgate.corpus.readers.tables import add_table
from hintgate.text.terms import UNSPACED

_HEADING_CHARS = 120
_ENDS = tuple(".!?。！？:")
_UNSPACED = re.compile(f"[{UNSPACED}、。]")
_WORD = re.compile(r"\w+(?:-\w+)*")


class PageWriter:
    def __init__(self, outline: Outline, runs: Sequence[Run]) -> None:
        self._outline = outline
        styles: Counter[tuple[int, bool]] = Counter()
        for run in runs:
            styles[round(run.height), run.stressed] += len(run.text)
        body_style = max(styles, key=styles.__getitem__, default=(0, False))
        self._body_height, self._body_stressed = body_style
        self._header: Line = []  # of a table that may continue
        self._words = {word.lower() for run in runs for word in _WORD.findall(_unbroken(run.text))}

    def add_page(self, lines: Sequence[Line]) -> None:
        drops = [upper[0].bottom - lower[0].bottom for upper, lower in pairwise(lines)]
        pitch = median([drop for drop in drops if drop > 0] or [0])
        for has_columns, consecutive in groupby(lines, key=lambda line: len(line) > 1):
            group = list(consecutive)
            if has_columns and (len(group) > 1 or self._continues_table(group)):
                self._add_table(group)
            elif has_columns:
                self._outline.add("paragraph", " ".join(run.text for run in group[0]))
            else:
                for paragraph in _paragraphs([run for (run,) in group], pitch):
                    self._add(paragraph)
                    at_an_edge = len(paragraph) == 1 and [paragraph[0]] in (lines[0], lines[-1])
                    in_a_cell = self._header and paragraph[0].left > self._header[0].right
                    self._header = self._header if at_an_edge or in_a_cell else []

    def _continues_table(self, lines: list[Line]) -> bool:
        """Whether these stand in the open table's columns, without repeating its header."""
        header = self._header
        full = next((line for line in lines if len(line) == len(header)), None)
        if full is None or [run.text for run in header] == [run.text for run in lines[0]]:
            return False
        return all(a.left < b.right and b.left < a.right for a, b in zip(header, full, strict=True))

    def _add_table(self, lines: list[Line]) -> None:
        """Add a table. One that continues after a page break or wrapped cell keeps its header."""
        if self._continues_table(lines):
            grid = _grid([self._header, *lines])
            grid[-1] = grid.pop(0)  # with a gap after it, where a new table may still be recognised
            add_table(self._outline, grid, 1)
            return
        add_table(self._outline, grid := _grid(lines), 1 if _is_header(lines) else None)
        headed = _is_header(lines) or bool(header_depth(list(grid.values())[:12], False))
        self._header = lines[0] if headed else []

    def _add(self, runs: Sequence[Run]) -> None:
        text, first = runs[0].text, runs[0]
        for run in runs[1:]:
            text = f"{text}\n{run.text}" if _is_item(run) else self._joined(text, run.text)
        # Characters beyond the basic plane come as two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        larger = first.height > 1.15 * self._body_height
        stands_out = larger or (first.stressed and not self._body_stressed)
        if stands_out and 2 < len(text) <= _HEADING_CHARS and text[-1] not in ".,;。":
            self._header = []
            scale = first.height / (self._body_height or 1)
            self._outline.heading(max(1, 8 - round(4 * (scale - 1))), text)
        else:
            self._outline.add("list" if _is_item(first) else "paragraph", text)

    def _joined(self, before: str, after: str) -> str:
        if _UNSPACED.match(before[-1]) or _UNSPACED.match(after):
            return before + after
        left, right = re.search(r"(\w+)-$", before), re.match(r"\w+", after)
        if not left or not right:
            return f"{before} {after}"
        # The document's other words are the only dictionary there is.
        head, tail = left[1].lower(), right[0].lower()
        both_words = len(head) > 3 and {head, tail} <= self._words
        one_word = head + tail in self._words or not (both_words or f"{head}-{tail}" in self._words)
        broken = left[1].isalpha() and right[0][0].islower() and one_word
        return before[:-1] + after if broken else before + after


def _is_header(lines: Sequence[Line]) -> bool:
    first, second = ([run.stressed for run in line] for line in lines[:2])
    return all(first) and not all(second)


def _unbroken(text: str) -> str:
    """The text without the possible half of a word at either end."""
    return re.sub(r"^[a-zа-я]\w*|\w+-$", "", text)


def _is_item(run: Run) -> bool:
    return bool(BULLET.fullmatch(run.text.partition(" ")[0]))


def _paragraphs(runs: Sequence[Run], pitch: float) -> Iterator[list[Run]]:
    paragraph: list[Run] = []
    for run in runs:
        if paragraph and _breaks(paragraph, run, pitch):
            yield paragraph
            paragraph = []
        paragraph.append(run)
    yield paragraph


def _breaks(paragraph: Sequence[Run], run: Run, pitch: float) -> bool:
    last = paragraph[-1]
    if run.text[0].islower() and not last.text.endswith(_ENDS):
        return False  # the sentence goes on, perhaps in the next column
    if run.stressed != last.stressed or abs(run.height - last.height) > 0.15 * last.height:
        return True
    if _is_item(run):
        return not _is_item(paragraph[0])
    drop = last.bottom - run.bottom
    short = last.right < max(line.right for line in (*paragraph[-3:], run)) - 4 * last.height
    spaced = drop < 0 or drop > min(1.3 * pitch, 2.4 * last.height)
    return spaced or (short and last.text.endswith(_ENDS))


def _grid(lines: Sequence[Line]) -> dict[int, dict[int, str]]:
    """The lines as cells. The fullest sets the columns, so that an empty cell shifts nothing."""
    fullest = max(lines, key=len)
    grid: dict[int, dict[int, str]] = {}
    for at, line in enumerate(lines):
        row = grid[at] = {}
        for position, run in enumerate(line):
            overlaps = [min(run.right, cell.right) - max(run.left, cell.left) for cell in fullest]
            column = position if len(line) == len(fullest) else overlaps.index(max(overlaps))
            row[column] = f"{row.get(column, '')} {run.text}".strip()
    return grid
