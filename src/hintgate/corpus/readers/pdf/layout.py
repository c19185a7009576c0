"""Writes pages of positioned lines as headings, paragraphs and tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.pdf.lines import Line, Run, is_item, merged
from hintgate.corpus.readers.pdf.order import flows_of
from hintgate.corpus.readers.pdf.pages import Page, attach_footnotes, set_margins_apart
from hintgate.corpus.readers.pdf.paragraphs import (
    Paragraph,
    goes_on,
    is_amount,
    paragraphs_of,
    starts_a_line,
    usual_leading,
    with_figures_labelled,
)
from hintgate.corpus.readers.pdf.rows import Table, TableLine
from hintgate.corpus.readers.pdf.tables import TableWriter
from hintgate.corpus.readers.pdf.unruled import table_of, tables_and_lines
from hintgate.corpus.readers.pdf.wrapping import Unwrapper

_HEADING_CHARS, _LARGE_HEADING_CHARS = 120, 200
_SENTENCE_END = re.compile(r"[.!?] (?=[A-Z])|。(?=.)")

_Block = Paragraph | tuple[Table, int]
"""A table comes with its page."""


class PageWriter:
    """Holds a page back until the next shows whether its last sentence goes on. Call `flush`."""

    def __init__(self, outline: Outline, pages: Sequence[Page]) -> None:
        self._outline = outline
        runs = [run for page in pages for line in page.lines for run in line]
        tables = {run.table for run in runs if isinstance(run, TableLine) and run.table}
        cells = [cell for table in tables for row in table.rows for cell in row.values()]
        styles: Counter[tuple[float, bool]] = Counter()
        # A table's small print must not make headings of the prose, if there is any.
        for run in runs + cells * (sum(len(run.text) for run in runs) < 300):
            styles[round(2 * run.height) / 2, run.stressed] += len(run.text)
        self._height, self._stressed = styles.most_common(1)[0][0] if styles else (10.0, False)
        self._unwrap = Unwrapper(run.text for run in runs + cells).unwrap
        self._tables = TableWriter(outline, self._unwrap)
        self._blocks: list[_Block] = []
        set_margins_apart(pages, self._height)

    def add_page(self, page: Page) -> None:
        attach_footnotes(page, self._height)
        flows, page.lines = list(flows_of(page.lines)), []
        leading = usual_leading([line for flow in flows for line in flow])
        self._blocks += (Paragraph([run], page.number, page.number, True) for run in page.header)
        for flow in flows:
            blocks = list(self._blocks_of(flow, page, leading, flow is flows[0], flow is flows[-1]))
            self._blocks += blocks[1:] if self._carry_on(blocks[0]) else blocks
        for lines in page.sideways:
            for block in self._blocks_of(lines, page, leading, False, False):
                self._blocks.append(
                    replace(block, aside=True) if isinstance(block, Paragraph) else block
                )
        self._blocks += (Paragraph([run], page.number, page.number, True) for run in page.footer)

    def flush(self) -> None:
        self._blocks.reverse()
        while self._blocks:  # each is let go as its text is written
            if isinstance(block := self._blocks.pop(), Paragraph):
                first, last = block.first_page, block.last_page
                self._outline.move_to(f"page {first}" if first == last else f"pages {first}–{last}")
                self._write(block)
            else:
                self._outline.move_to(f"page {block[1]}")
                self._tables.add(block[0])

    def _blocks_of(
        self, lines: list[Line], page: Page, leading: float, opens: bool, closes: bool
    ) -> Iterator[_Block]:
        parts = list(_with_ruled_tables(tables_and_lines(lines, page.rules)))
        # A table may have one row alone at the top of a page, or its header alone at the bottom.
        first, last = parts[0], parts[-1]
        if opens and _is_row(first) and isinstance(first, list) and self._follows_a_table(first):
            parts[0] = table_of([first], [])
        if closes and _is_row(last) and isinstance(last, list) and merged(last).stressed:
            parts[-1] = table_of([last], [])
        for are_tables, group in groupby(parts, key=lambda part: isinstance(part, Table)):
            consecutive = list(group)
            if are_tables:
                yield from ((part, page.number) for part in consecutive if isinstance(part, Table))
                continue
            runs = [_as_one(line) for line in consecutive if isinstance(line, list)]
            paragraphs = list(paragraphs_of(runs, leading, self._height))
            for paragraph in with_figures_labelled(paragraphs, self._height):
                yield Paragraph(paragraph, page.number, page.number)

    def _follows_a_table(self, line: Line) -> bool:
        for block in self._blocks[:-9:-1]:
            if not isinstance(block, Paragraph):
                return len(line) <= len(block[0].columns)
            if not block.aside:
                break
        return False

    def _carry_on(self, block: _Block) -> bool:
        """Join the block to the last paragraph if it ends that one's sentence."""
        if not isinstance(block, Paragraph) or self._level(block):
            return False
        for back, before in enumerate(self._blocks[:-20:-1], 1):
            if not isinstance(before, Paragraph):
                return False
            if before.aside or before.lines[0].height < 0.9 * block.lines[0].height:
                continue
            if block.first_page - before.last_page > 1 or not goes_on(before, block):
                return False
            if before.first_page < before.last_page < block.first_page:
                if not (rest := _take_last_sentence(before)):
                    return False
                self._blocks.insert(len(self._blocks) - back + 1, before := rest)
            before.lines += block.lines
            before.last_page = block.last_page
            return True
        return False

    def _level(self, paragraph: Paragraph) -> int:
        """The paragraph's level as a heading, or 0."""
        first, text = paragraph.lines[0], paragraph.text
        larger = first.height > 1.15 * self._height
        stressed = all(run.stressed for run in paragraph.lines) and not self._stressed
        if not (larger or stressed) or paragraph.aside or first.complete or text[-1] in ".,;。":
            return 0
        longest = _LARGE_HEADING_CHARS if larger else _HEADING_CHARS
        if len(text.encode()) < 3 or len(text) > longest or is_amount(text):
            return 0
        return max(1, 8 - round(4 * (first.height / self._height - 1)))

    def _write(self, paragraph: Paragraph) -> None:
        first, *_ = lines = paragraph.lines
        groups = [[first.text]]
        for last, run in pairwise(lines):
            groups += [[]] if starts_a_line(last, run) else []
            groups[-1].append(run.text)
        texts = [self._unwrap("\n".join(group)) for group in groups]
        notes = [self._unwrap(note) for run in lines for note in run.notes]
        if level := self._level(paragraph):
            self._outline.heading(level, " ".join(texts))
            self._outline.add("paragraph", "\n".join(notes))
        else:
            self._outline.add("list" if is_item(first) else "paragraph", "\n".join(texts + notes))
        small_print = not level and first.height < 0.9 * self._height
        if not (paragraph.aside or small_print):
            self._tables.end_table()


def _with_ruled_tables(parts: Sequence[Table | Line]) -> Iterator[Table | Line]:
    seen: set[Table] = set()
    for part in parts:
        if isinstance(part, Table):
            yield part
            continue
        for run in part:
            if isinstance(run, TableLine) and run.table and run.table not in seen:
                seen.add(run.table)
                yield run.table
        if rest := [run for run in part if not isinstance(run, TableLine)]:
            yield rest


def _is_row(part: Table | Line) -> bool:
    return isinstance(part, list) and len(part) > 1 and not any(run.complete for run in part)


def _as_one(line: Line) -> Run:
    """The line as one run. If its parts stand far apart, it stays out of the paragraphs around."""
    parts = [replace(a, text=a.text + ";" * (a.complete and b.complete)) for a, b in pairwise(line)]
    run = merged([*parts, line[-1]])
    if any(after.left - before.right > 4 * after.height for before, after in pairwise(line)):
        run.complete = True
    return run


def _take_last_sentence(paragraph: Paragraph) -> Paragraph | None:
    """Split off the unfinished sentence, so that no paragraph is cited as many pages long."""
    for back, run in enumerate(paragraph.lines[:-12:-1], 1):
        at = len(paragraph.lines) - back
        cuts = [match.end() for match in _SENTENCE_END.finditer(run.text)]
        if cuts or (back > 1 and run.text.endswith((".", "。"))):
            cut = cuts[-1] if cuts else len(run.text)
            start = [replace(run, text=run.text[cut:], notes=())] if cuts else []
            rest = start + paragraph.lines[at + 1 :]
            paragraph.lines[at:] = [replace(run, text=run.text[:cut].strip())]
            return Paragraph(rest, paragraph.last_page, paragraph.last_page)
    return None
