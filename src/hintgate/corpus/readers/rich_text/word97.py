"""Word 97 to 2003 documents, as they read with all tracked changes accepted."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from hintgate.corpus import limits
from hintgate.corpus.readers.compound_files import damaged, open_compound_file
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.rich_text import field_codes
from hintgate.corpus.readers.rich_text.list_labels import ListCounter
from hintgate.corpus.readers.rich_text.stories import (
    TITLE_LEVEL,
    Look,
    Paragraph,
    RowLayout,
    Story,
    read_stories,
    symbol_text,
    warn_of,
)
from hintgate.corpus.readers.rich_text.word97_tables import (
    ROW_LAYOUT,
    Properties,
    Run,
    WordFile,
    number,
)
from hintgate.errors import InvalidInput

# The stories, in the order of their text.
_FOOTNOTES, _MARGINS, _COMMENTS, _ENDNOTES, _BOXES, _MARGIN_BOXES = 1, 2, 4, 5, 6, 7
# Places in the file's directory of tables. That of the notes' texts follows that of their marks.
_NOTE_MARKS = {_FOOTNOTES: 2, _ENDNOTES: 46}
_MARGIN_TEXTS, _SHAPES, _BOX_TEXTS = 11, 40, 56
# Properties of characters, and then of paragraphs.
_DELETED, _HIDDEN, _BOLD, _STRUCK, _STRUCK_TWICE = 0x0800, 0x083C, 0x0835, 0x0837, 0x2A53
_SCRIPT, _RAISED_BY, _SYMBOL, _FONT, _FIELD_DATA = 0x2A48, 0x4845, 0x6A09, 0x4A4F, 0x0806
_IN_TABLE, _DEPTH, _ROW_END, _INNER_CELL_END, _INNER_ROW_END = (
    0x2416,
    0x6649,
    0x2417,
    0x244B,
    0x244C,
)
_HEADER_ROW, _OUTLINE_LEVEL, _LIST, _LIST_DEPTH = 0x3404, 0x2640, 0x460B, 0x260A

_TITLE_STYLE = 62
_NOTE_SEPARATORS = 6
_MAX_FIELD_DEPTH = 100
_PIECE = re.compile("[\0-\x08\x13-\x15]|[^\0-\x08\x13-\x15]+")
_SPECIAL = str.maketrans({"\x0b": "\n", "\x0e": " ", "\x1e": "-", "\t": " "})


def read_word97(outline: Outline, content: bytes) -> None:
    name = outline.name
    with open_compound_file(content, name) as container:

        def stream(path: str) -> bytes:
            return bytes(container.openstream(path).read()) if container.exists(path) else b""

        main = stream("WordDocument")
        flags = number(main, 10)
        if flags & 0x100 or container.exists("EncryptedPackage"):
            raise InvalidInput(f"{name} is protected by a password.", "Save a copy without one.")
        if not main:
            raise damaged(name)
        if number(main, 2) < 0xC0:
            raise InvalidInput(f"{name} is in a Word format of before 1997.", "Save it as DOCX.")
        file = WordFile(main, stream("1Table" if flags & 0x200 else "0Table"), stream("Data"))
    limits.require_within(file.story_starts[-1], limits.MAX_TEXT_CHARS, name, "characters of text")
    _Reader(file).read(outline)


@dataclass
class _Field:
    instruction: list[str] = field(default_factory=list)
    in_result: bool = False
    link: str = ""
    muted: bool = False


class _Reader:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._left_out: set[str] = set()
        self._counters = defaultdict[int, ListCounter](ListCounter)
        self._notes: dict[int, str] = {}
        """The HTML of each note, by the position of its mark."""
        self._notes_shown = 0
        self._boxes: dict[int, str] = {}

    def read(self, outline: Outline) -> None:
        file, starts = self._file, self._file.story_starts
        for story, table in _NOTE_MARKS.items():
            texts = self._parts(story, file.ranges(table + 1)[0])
            self._notes |= zip(file.ranges(table, 2)[0][:-1], texts, strict=False)
        positions, records = file.ranges(_BOX_TEXTS, 22)
        shapes = zip(*file.ranges(_SHAPES, 26), strict=False)
        anchors = {shape[:4]: position for position, shape in shapes}
        margins = list(self._parts(_MARGINS, file.ranges(_MARGIN_TEXTS)[0][_NOTE_SEPARATORS:]))
        margins.append(self._story(starts[_MARGIN_BOXES], starts[_MARGIN_BOXES + 1]))
        for record, html in zip(records[:-1], self._parts(_BOXES, positions), strict=False):
            if record[14:18] in anchors:
                self._boxes[anchors[record[14:18]]] = html
            elif not number(record, 8):  # in a group of shapes, unless it is marked as unused
                margins.append(html)
        if starts[_COMMENTS] < starts[_COMMENTS + 1]:
            self._left_out.add("comments")
        read_stories(outline, margins, self._story(0, starts[1]))
        warn_of(outline, self._left_out)

    def _parts(self, story: int, positions: list[int]) -> Iterator[str]:
        first, last = self._file.story_starts[story : story + 2]
        for start, end in pairwise(positions):
            yield self._story(first + start, min(first + end, last))

    def _story(self, start: int, end: int) -> str:
        story, fields, runs = Story(), list[_Field](), list[tuple[Run, int, str]]()
        for run in self._file.runs(start, end):
            for line in re.finditer("[^\r\x07\x0c]*[\r\x07\x0c]|[^\r\x07\x0c]+", run.text):
                runs.append((run, run.position + line.start(), line[0].rstrip("\r\x07\x0c")))
                if len(runs[-1][2]) == len(line[0]):
                    continue
                style, properties = self._file.paragraph(run, line.end() - 1)
                for source, position, text in runs:
                    characters = self._file.characters(source, style)
                    for piece in _PIECE.finditer(text):
                        at = position + piece.start()
                        self._write(story.paragraph, piece[0], at, characters, fields)
                runs.clear()
                if line[0][-1] == "\x07" or not _has(characters, _DELETED):
                    self._end_paragraph(story, line[0][-1], style, properties)
        return story.html()

    def _write(
        self, paragraph: Paragraph, text: str, at: int, characters: Properties, fields: list[_Field]
    ) -> None:
        seen = not (_has(characters, _DELETED) or _has(characters, _HIDDEN))
        if text == "\x13":
            if len(fields) > _MAX_FIELD_DEPTH:
                raise RecursionError
            fields.append(_Field())
        elif text == "\x14" and fields:
            instruction = "".join(fields[-1].instruction)
            link, muted = field_codes.link_of(instruction), field_codes.hides_result(instruction)
            fields[-1] = _Field([instruction], True, link, muted)
        elif text == "\x15" and fields:
            drawn = field_codes.drawn_text("".join(fields.pop().instruction), self._left_out)
            paragraph.write(drawn if seen else "")
        elif unfinished := [outer for outer in fields if not outer.in_result]:
            unfinished[-1].instruction.append(text)
        elif not seen or any(outer.muted for outer in fields):
            if _has(characters, _HIDDEN) and text.strip() and text >= " ":
                self._left_out.add("hidden text")
        elif at in self._notes:
            self._notes_shown += 1
            mark = str(self._notes_shown) if text == "\x02" else text[0]
            paragraph.add_note(mark, self._notes.pop(at))
            paragraph.write(text[1:])
        elif at in self._boxes:
            paragraph.boxes.append(self._boxes.pop(at))
        elif text in ("\x01", "\x08"):
            if not _has(characters, _FIELD_DATA):
                self._left_out.add("pictures and embedded objects")
        else:
            link = next((outer.link for outer in fields if outer.link), "")
            paragraph.write(self._shown(text, characters), _look(characters, link))

    def _shown(self, text: str, characters: Properties) -> str:
        symbol, fonts = characters.get(_SYMBOL, b""), self._file.fonts
        index = number(symbol or characters.get(_FONT, b"\xff\xff"))
        font = fonts[index] if index < len(fonts) else ""
        text = chr(number(symbol, 2)) * len(text) if symbol else text.translate(_SPECIAL)
        if not symbol_text(font, 0x41):
            return text
        return "".join(
            (ord(letter) >> 8 in (0, 0xF0) and symbol_text(font, ord(letter))) or letter
            for letter in text
        )

    def _end_paragraph(self, story: Story, mark: str, style: int, properties: Properties) -> None:
        depth = number(properties.get(_DEPTH, b""), size=4) or int(_has(properties, _IN_TABLE))
        builtin, stated = self._file.builtin(style), number(properties.get(_OUTLINE_LEVEL, b"\t"))
        level = TITLE_LEVEL + 1 + stated if stated < 9 else 0
        if builtin == _TITLE_STYLE or 1 <= builtin <= 9:
            level = TITLE_LEVEL + builtin % _TITLE_STYLE
        if _has(properties, _ROW_END) or _has(properties, _INNER_ROW_END):
            story.end_row(max(depth, 1), _row_layout(properties))
            return
        if use := self._file.lists.get(number(properties.get(_LIST, b""))):
            at = number(properties.get(_LIST_DEPTH, b"")) + 1
            counter = self._counters[use.list_id]
            story.paragraph.label = counter.label(use.levels, at, use.starts.pop(at, None))
            if at in use.levels and use.levels[at].style == "unknown":
                self._left_out.add("the form of some list numbers, which are given in digits")
        if mark == "\x07" or _has(properties, _INNER_CELL_END):
            story.end_cell(max(depth, 1), level)
        else:
            story.end_paragraph(depth, level)


def _has(properties: Properties, code: int) -> bool:
    return any(properties.get(code, b""))


def _look(characters: Properties, link: str) -> Look:
    half_points = int.from_bytes(characters.get(_RAISED_BY, b""), "little", signed=True)
    shift = {1: 1, 2: -1}.get(number(characters.get(_SCRIPT, b"")), int(half_points / 3))
    struck = _has(characters, _STRUCK) or _has(characters, _STRUCK_TWICE)
    return Look(link, _has(characters, _BOLD), struck, shift)


def _row_layout(properties: Properties) -> RowLayout:
    layout = RowLayout(header=_has(properties, _HEADER_ROW))
    if stored := properties.get(ROW_LAYOUT):
        layout.edges = list(struct.unpack_from(f"<{stored[0] + 1}h", stored, 1))
        for at in range(stored[0]):
            flags = number(stored, 1 + 2 * len(layout.edges) + 20 * at)
            if flags & 2:
                layout.merged_left.add(at)
            if flags >> 5 & 3 == 1:
                layout.merged_up.add(at)
    return layout
