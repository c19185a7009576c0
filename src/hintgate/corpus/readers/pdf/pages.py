"""A page's lines, with its running header, its footer and its footnotes set apart."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from hintgate.corpus.readers.pdf.drawings import Rule
from hintgate.corpus.readers.pdf.lines import Line, Run, merged
from hintgate.corpus.readers.pdf.rows import TableLine

_EDGE_LINES, _MOST_NOTE_LINES = 3, 40
_MARGIN, _WIDE_MARGIN = 0.075, 0.2  # of the page's height
_NOTE = re.compile(r"\^?(\d{1,3})[.)]? +(\S.*)")
_FOLIO = re.compile(r"[-– ]*(?:\d{1,4}(?: ?[-/] ?\d{1,4})?|[ivx]{1,5})[-– ]*")
_MARK = re.compile(r"(?<=\S)\^(\d{1,3})(?!\d)")


@dataclass
class Page:
    number: int
    lines: list[Line]
    bottom: float
    top: float
    rules: list[Rule] = field(default_factory=list)
    sideways: list[list[Line]] = field(default_factory=list)
    header: list[Run] = field(default_factory=list)
    footer: list[Run] = field(default_factory=list)


def set_margins_apart(pages: Sequence[Page], body_height: float) -> None:
    """Take headers and footers out of the lines. One that is repeated is kept only once."""
    counts = Counter(
        key
        for page in pages
        for key in {
            _key(line, page) for line in page.lines[:_EDGE_LINES] + page.lines[-_EDGE_LINES:]
        }
    )
    repeated = {key for key, count in counts.items() if count >= max(2, len(pages) / 2 - 1)}
    seen: set[tuple[str, int]] = set()
    for page in pages:
        for at_top in (True, False):
            inward = page.lines if at_top else page.lines[::-1]
            kept = []
            for line in inward[: (depth := _margin_depth(inward, page, repeated, body_height))]:
                if (key := _key(line, page)) not in seen:
                    kept.append(line)
                seen.update({key} & repeated)
            titles = [line for line in kept if at_top and line[0].height > 1.15 * body_height]
            inward = titles + inward[depth:]
            runs = [merged(line) for line in kept if line not in titles]
            if at_top:
                page.lines, page.header = inward, runs
            else:
                page.lines, page.footer = inward[::-1], runs[::-1]


def _key(line: Line, page: Page) -> tuple[str, int]:
    """What the copies of a line share. They may differ in the page's number."""
    text = " ".join(run.text for run in line)
    if line[0].height < 12.5 and not line[0].stressed:
        text = re.sub(rf"(?<![\d.,]){page.number}(?![\d.,])", "#", text, count=1)
    return text, round(line[0].bottom / 5)


def _margin_depth(
    inward: Sequence[Line], page: Page, repeated: set[tuple[str, int]], body_height: float
) -> int:
    """How many lines at this edge of the page are no part of its body."""
    depth = 0
    for at, line in enumerate(inward[: min(_EDGE_LINES, len(inward) - 1)]):
        run = line[0]
        low, high = run.bottom - page.bottom, page.top - run.bottom
        share = min(low, high) / (page.top - page.bottom)
        small = run.height < 0.95 * body_height
        plain = small or (
            run.height < 1.1 * body_height and not run.stressed and len(run.text) < 60
        )
        in_a_sentence = run.text[:1].islower() or run.text.endswith((".", "。"))
        running = plain and not in_a_sentence and (low < high or len(line) > 1 or share < 0.06)
        marginal = share < _MARGIN and (small or running)
        marginal = marginal and not (small and low < high and _NOTE.match(run.text))
        folio = len(line) == 1 and plain and bool(_FOLIO.fullmatch(run.text))
        copied = _key(line, page) in repeated
        if any(isinstance(part, TableLine) or part.complete for part in line):
            break
        if not (marginal or (share < _WIDE_MARGIN and (copied or folio))):
            break
        following = inward[at + 1]
        gap = abs(following[0].bottom - run.bottom) / run.height
        # A line of several runs may be the header of a table that goes on over the pages.
        if gap > (2 if len(line) == 1 else 2.5 if len(line) != len(following) else 3.2):
            depth = at + 1
    return depth


def attach_footnotes(page: Page, body_height: float) -> None:
    """Give each footnote to the text that carries its mark, if there is only one such."""
    start = len(page.lines)
    while start > max(1, len(page.lines) - _MOST_NOTE_LINES):
        run = page.lines[start - 1][0]
        if not run.text or not (run.height < 0.95 * body_height or run.text[0] == "^"):
            break
        start -= 1
    notes: list[tuple[str, list[Line]]] = []
    for line in page.lines[start:]:
        if match := _NOTE.match(merged(line).text):
            notes.append((match[1], [line]))
        elif notes:
            notes[-1][1].append(line)
    if not notes or any(
        len(line) > 2 or len(line[0].text) > 4 for _, lines in notes for line in lines if line[1:]
    ):
        return
    marks = [(mark, run) for run in _runs(page.lines[:start]) for mark in _MARK.findall(run.text)]
    for number, lines in notes:
        carriers = [run for mark, run in marks if mark == number]
        note = merged([merged(line) for line in lines], "\n")
        if len(carriers) == 1:
            (run,) = carriers
            run.text = re.sub(rf"\^{number}(?!\d)", f" [{number}]", run.text)
            run.notes += (_NOTE.sub(r"[\1] \2", note.text, count=1),)
            page.lines = [line for line in page.lines if line not in lines]


def _runs(lines: Sequence[Line]) -> list[Run]:
    runs = [run for line in lines for run in line]
    tables = {run.table for run in runs if isinstance(run, TableLine) and run.table}
    return [*runs, *{cell for table in tables for row in table.rows for cell in row.values()}]
