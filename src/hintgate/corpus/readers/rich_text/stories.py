"""Gathers a word processor's paragraphs and table cells as HTML, for `read_html` to read."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby, pairwise
from typing import NamedTuple

import sentencex

from hintgate.corpus import limits
from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.outline import Outline

TITLE_LEVEL = 1
"""The level of a document's title. Its top headings have the next one."""

_MAX_TABLE_DEPTH = 20
_TICKS = "✓✔✗✘☐☑☒"
_WORD = re.compile(r"\w")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BLOCK_TAG = re.compile(r"</?(?:p|h\d|ul|li|table|thead|tr|td|br)\b[^>]*>")


class Look(NamedTuple):
    """How a run of text is shown."""

    link: str = ""
    bold: bool = False
    struck: bool = False
    shift: int = 0
    """Above zero if it is raised, and below if it is lowered."""


PLAIN = Look()


class _Note(NamedTuple):
    offset: int
    mark: str
    words: str

    @property
    def html(self) -> str:
        return f"[Note {self.mark}: {self.words}]"


class Paragraph:
    def __init__(self) -> None:
        self.label = ""
        """Its bullet or automatic number."""
        self.boxes: list[str] = []
        """The HTML of the text boxes that are anchored in it."""
        self._runs: list[tuple[Look, list[str]]] = []
        self._notes: list[_Note] = []
        self._length = 0

    def write(self, text: str, look: Look = PLAIN) -> None:
        self._length += len(text)
        if self._runs and self._runs[-1][0] == look:
            self._runs[-1][1].append(text)
        elif text:
            self._runs.append((look, [text]))

    def add_note(self, mark: str, html: str) -> None:
        words = " ".join(_BLOCK_TAG.sub(" ", html).split())
        self._notes.append(_Note(self._length, escape(mark), words))

    def html(self, level: int = 0) -> str:
        """The paragraph with its notes and boxes. With a `level`, it is a heading."""
        runs = [(look, "".join(texts)) for look, texts in self._runs]
        notes = self._notes
        plain = "".join(text for _, text in runs)
        text = _runs_html(runs, list(_placed(notes, plain)) if notes and not level else [])
        label = escape(self.label.strip())
        bulleted = label == "o" or (len(label) == 1 and not label.isalnum() and label not in _TICKS)
        numbered = f"{label} {text}" if label and not bulleted else text
        if not text.strip():
            block = ""
        elif level:
            block = f"<h{min(level, 6)}>{numbered}</h{min(level, 6)}>"
            block += "".join(f"<p>{note.html}</p>" for note in notes)
        else:
            block = f"<ul><li>{text}</li></ul>" if bulleted else f"<p>{numbered}</p>"
        return "".join([block, *self.boxes])


@dataclass(slots=True)
class RowLayout:
    edges: list[int] = field(default_factory=lambda: [0])
    """Where the first cell starts, and then where each one ends."""
    merged_up: set[int] = field(default_factory=set)
    merged_left: set[int] = field(default_factory=set)
    header: bool = False


@dataclass
class _Table:
    rows: list[tuple[list[str], RowLayout]] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)


class Story:
    """A body, note, text box or page header, in a format that marks only where things end.

    A `depth` is the number of tables around a paragraph.
    """

    def __init__(self) -> None:
        self.paragraph = Paragraph()
        self._tables = [_Table()]  # the first holds the blocks outside any table

    @property
    def in_row(self) -> bool:
        return bool(self._tables[-1].cells)

    def end_paragraph(self, depth: int = 0, level: int = 0) -> None:
        table = self._reach(depth)
        if html := self.paragraph.html(level):
            table.blocks.append(html)
        self.paragraph = Paragraph()

    def end_cell(self, depth: int, level: int = 0) -> None:
        self.end_paragraph(depth, level)
        table = self._tables[-1]
        table.cells.append("".join(table.blocks))
        table.blocks = []

    def end_row(self, depth: int, layout: RowLayout) -> None:
        table = self._reach(depth)
        table.rows.append((table.cells, layout))
        table.cells = []

    def html(self) -> str:
        self.end_paragraph()
        return "".join(self._tables[0].blocks)

    def _reach(self, depth: int) -> _Table:
        depth = min(max(depth, 0), _MAX_TABLE_DEPTH)
        while len(self._tables) > depth + 1:
            table = self._tables.pop()
            rows = [*table.rows, (table.cells, RowLayout())] if table.cells else table.rows
            self._tables[-1].blocks += [_table_html(rows), *table.blocks]
        self._tables += [_Table() for _ in range(depth + 1 - len(self._tables))]
        return self._tables[-1]


def read_stories(outline: Outline, margins: Iterable[str], body: str) -> None:
    """Add each distinct page header and footer, and then the body."""
    lines = dict.fromkeys(re.sub(r"<(/?)h\d>", r"<\1p>", html) for html in margins)
    html = "".join([*lines, body]).replace("</ul><ul>", "")
    limits.require_within(len(html), 4 * limits.MAX_TEXT_CHARS, outline.name, "characters")
    read_html(outline, f"<html><body>{html}</body></html>")


def warn_of(outline: Outline, left_out: Collection[str]) -> None:
    if left_out:
        outline.warnings.append(f"These were left out: {', '.join(sorted(left_out))}.")


def symbol_text(font: str, code: int) -> str | None:
    """The character that a font of symbols shows. In Symbol, for one, an "m" is "μ"."""
    from mammoth.docx.dingbats import dingbats

    known = dingbats.get((font, code & 0xFF))
    return chr(known) if known else None


def _placed(notes: Sequence[_Note], text: str) -> Iterator[tuple[int, str]]:
    """Each note after its sentence, with its offset. In mid-sentence, [1] keeps its place."""
    sentences = sentencex.get_sentence_boundaries("en", _SURROGATE.sub("?", text))
    ends = [*(found["start_index"] + len(found["text"].rstrip()) for found in sentences), len(text)]
    for note in notes:
        before = note.offset - (text[note.offset - 1 : note.offset] == " ")
        end = max(ends[min(bisect_left(ends, before), len(ends) - 1)], note.offset)
        if _WORD.search(text, note.offset, end):
            yield note.offset, f" [{note.mark}]" + " " * text[note.offset].isalnum()
        yield min(end, len(text)), f" {note.html} "


def _runs_html(runs: Sequence[tuple[Look, str]], insertions: list[tuple[int, str]]) -> str:
    waiting = deque(sorted(insertions, key=lambda insertion: insertion[0]))
    pieces: list[tuple[str, str]] = []
    start = 0
    for look, text in runs:
        done = 0
        while waiting and waiting[0][0] <= start + len(text):
            offset, html = waiting.popleft()
            pieces += [(look.link, _marked(text[done : offset - start], look)), ("", html)]
            done = offset - start
        pieces.append((look.link, _marked(text[done:], look)))
        start += len(text)
    written = []
    for link, group in groupby((piece for piece in pieces if piece[1]), lambda piece: piece[0]):
        html = "".join(html for _, html in group)
        written.append(f'<a href="{escape(link)}">{html}</a>' if link else html)
    return "".join([*written, *(html for _, html in waiting)])


def _marked(text: str, look: Look) -> str:
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    html = escape(re.sub("[\0-\x08\x0b-\x1f]", "", whole), quote=False).replace("\n", "<br>")
    tags = {"sup": look.shift > 0, "sub": look.shift < 0, "b": look.bold, "s": look.struck}
    for tag in (tag for tag, applies in tags.items() if applies and html.strip()):
        html = f"<{tag}>{html}</{tag}>"
    return html


@dataclass(slots=True)
class _Cell:
    html: str
    across: int
    down: int = 1


def _table_html(rows: Sequence[tuple[list[str], RowLayout]]) -> str:
    """The table, on the columns of its fullest row."""
    fullest = max((layout.edges[: len(cells) + 1] for cells, layout in rows), key=len, default=[])
    middles = [(left + right) / 2 for left, right in pairwise(fullest)]
    lines, above = [], dict[int, _Cell]()
    for cells, layout in rows:
        measured = len(cells) < min(len(middles), len(layout.edges))
        column = bisect_left(middles, layout.edges[0]) if measured else 0
        line, here = [_Cell("", column)] if column else [], {}
        for at, html in enumerate(cells):
            end = bisect_left(middles, layout.edges[at + 1]) if measured else 0
            across = max(end - column, 1)
            if at in layout.merged_up and column in above and not html:
                here[column] = above[column]
                here[column].down += 1
            elif at in layout.merged_left and here and not html:
                if (last := next(reversed(here.values()))).down == 1:
                    last.across += across
            else:
                line.append(here.setdefault(column, _Cell(html, across)))
            column += across
        lines.append(line)
        above = here
    written = [f"<tr>{''.join(map(_cell_html, line))}</tr>" for line in lines]
    heads = [*(layout.header for _, layout in rows), False].index(False)
    return table_html(written, heads)


def _cell_html(cell: _Cell) -> str:
    return cell_html(cell.html, cell.across, cell.down)


def cell_html(html: str, across: int, down: int) -> str:
    spans = f" colspan={across} rowspan={down}" if across * down > 1 else ""
    return f"<td{spans}>{html}</td>"


def table_html(rows: Sequence[str], header_rows: int) -> str:
    head = f"<thead>{''.join(rows[:header_rows])}</thead>" if header_rows else ""
    return f"<table>{head}{''.join(rows[header_rows:])}</table>"
