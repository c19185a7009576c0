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
_PAGE_NUMBER = "\0"
_NOTE = re.compile(r"\^?(\d{1,3})(?:[.)]? +|(?=[A-Z]))(\S.*)")
_NOTE_START = re.compile(r"\^|\d{1,3}[A-Z][a-z]")  # LibreOffice may put no space after the number
_FOLIO = re.compile(r"[-– ]*(?:\d{1,4}(?: ?[-/] ?\d{1,4})?|[ivx]{1,5})[-– ]*")
_MARK = re.compile(r"(?<=\S)\^(\d{1,3})(?![\d/])")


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
    """Take headers and footers out of the lines. One that never changes is kept only once."""
    counts = Counter(
        key
        for page in pages
        for key in {
            _key(line, page) for line in page.lines[:_EDGE_LINES] + page.lines[-_EDGE_LINES:]
        }
    )
    repeated = {key for key, count in counts.items() if count >= max(2, len(pages) / 2 - 1)}
    texts_at = Counter(height for _, height in counts)
    constant = {key for key in repeated if texts_at[key[1]] == 1}
    # What differs from page to page is the body's, unless it is numbered as the pages are.
    running = constant | {key for key in repeated if _PAGE_NUMBER in key[0]}
    seen: set[tuple[str, int]] = set()
    for page in pages:
        for at_top in (True, False):
            inward = page.lines if at_top else page.lines[::-1]
            kept: list[Line] = []
            titles: list[Line] = []
            depth = _margin_depth(inward, page, repeated, running, body_height)
            for line in inward[:depth]:
                key, height = _key(line, page), line[0].height
                outside = _share(line[0], page) < _MARGIN or height < 0.95 * body_height
                if key not in seen or key not in running or not (outside or _PAGE_NUMBER in key[0]):
                    kept.append(line)
                if at_top and height > 1.15 * body_height and not (key in seen and key in running):
                    titles.append(line)
                seen.add(key)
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
        text = re.sub(rf"(?<![\d.,]){page.number}(?![\d.,])", _PAGE_NUMBER, text, count=1)
    return text, round(line[0].bottom / 5)


def _share(run: Run, page: Page) -> float:
    """How far the run is from the nearer edge, as a share of the page's height."""
    return min(run.bottom - page.bottom, page.top - run.bottom) / (page.top - page.bottom)


def _margin_depth(
    inward: Sequence[Line],
    page: Page,
    repeated: set[tuple[str, int]],
    running: set[tuple[str, int]],
    body_height: float,
) -> int:
    """How many lines at this edge of the page are no part of its body."""
    depth = 0
    for at, line in enumerate(inward[: min(_EDGE_LINES, len(inward) - 1)]):
        run = line[0]
        low, high = run.bottom - page.bottom, page.top - run.bottom
        share = _share(run, page)
        small = run.height < 0.95 * body_height
        plain = small or (
            run.height < 1.1 * body_height and not run.stressed and len(run.text) < 60
        )
        in_a_sentence = run.text[:1].islower() or run.text.endswith((".", "。"))
        brief = plain and not in_a_sentence and (low < high or len(line) > 1 or share < 0.06)
        marginal = share < _MARGIN and (small or brief)
        marginal = marginal and not (small and low < high and _NOTE.match(run.text))
        folio = len(line) == 1 and plain and bool(_FOLIO.fullmatch(run.text))
        copied = _key(line, page) in (repeated if small or share < _MARGIN else running)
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
    start, separator = len(page.lines), _separator(page)
    while start > max(1, len(page.lines) - _MOST_NOTE_LINES):
        run = page.lines[start - 1][0]
        set_apart = run.height < 0.95 * body_height or run.bottom < separator
        if not run.text or not (set_apart or _NOTE_START.match(run.text)):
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
    # Numbered small print is no set of footnotes just because a power has one of its numbers.
    all_marked = {number for number, _ in notes} <= {mark for mark, _ in marks}
    for number, lines in notes:
        carriers = [run for mark, run in marks if mark == number]
        note = merged([merged(line) for line in lines], "\n")
        if len(carriers) == 1 and (all_marked or note.text[0] == "^"):
            (run,) = carriers
            run.text = re.sub(rf"\^{number}(?![\d/])", f" [{number}]", run.text)
            run.notes += (_NOTE.sub(r"[\1] \2", note.text, count=1),)
            page.lines = [line for line in page.lines if line not in lines]


def _separator(page: Page) -> float:
    """The height of the short rule over the page's footnotes, or else of the page's lower edge."""
    if page.rules and page.lines:
        rule, height = page.rules[0], page.top - page.bottom
        short = rule.end - rule.start < 0.3 * height and rule.at < page.bottom + 0.4 * height
        below = [line[0] for line in page.lines if line[0].bottom < rule.at]
        if short and below and abs(below[0].left - rule.start) < 20 and _NOTE.match(below[0].text):
            return rule.at
    return page.bottom


def _runs(lines: Sequence[Line]) -> list[Run]:
    runs = [run for line in lines for run in line]
    tables = {run.table for run in runs if isinstance(run, TableLine) and run.table}
    return [*runs, *{cell for table in tables for row in table.rows for cell in row.values()}]
