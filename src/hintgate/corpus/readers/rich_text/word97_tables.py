"""The binary tables of a Word 97 file, as [MS-DOC] lays them out: text, formatting and lists."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from hintgate.corpus.readers.rich_text.list_labels import Level

Properties = dict[int, bytes]
"""Operands by the code of their property."""

# Places in the file's directory of tables.
_STYLES, _CHARACTER_PAGES, _PARAGRAPH_PAGES, _FONTS, _PIECES = 1, 12, 13, 15, 33
_LISTS, _LIST_USES = 73, 74

ROW_LAYOUT = 0xD608
_IN_DATA_STREAM, _CHARACTER_STYLE = 0x6646, 0x4A30
_OPERAND_BYTES = {0: 1, 1: 1, 2: 2, 3: 4, 4: 2, 5: 2, 7: 3}
_SHORT_CODES = {0x18: 0x2416, 0x19: 0x2417, 0x41: 0x0800, 0x5C: 0x083C, 0x68: 0x2A48}
_NUMBER_STYLES = {
    **{0: "decimal", 1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter"},
    **{5: "ordinal", 10: "ideographDigital", 11: "japaneseCounting", 12: "aiueo", 13: "iroha"},
    **{14: "decimalFullWidth", 18: "decimalEnclosedCircle", 20: "aiueoFullWidth"},
    **{21: "irohaFullWidth", 22: "decimalZero", 255: "none"},
}
_BULLET = 23


def number(content: bytes, at: int = 0, size: int = 2) -> int:
    return int.from_bytes(content[at : at + size], "little")


@dataclass(frozen=True)
class Style:
    builtin: int = 0
    parent: int = 0xFFF
    paragraph: bytes = b""
    characters: bytes = b""


@dataclass(frozen=True, slots=True)
class Run:
    """Text that is formatted alike."""

    position: int
    text: str
    offset: int
    width: int
    """The bytes that each of its characters takes in the file."""
    formatting: bytes
    edits: bytes
    """The formatting that a fast save added."""


@dataclass
class ListUse:
    list_id: int
    levels: dict[int, Level]
    starts: dict[int, int]


class WordFile:
    def __init__(self, main: bytes, tables: bytes, data: bytes) -> None:
        self._main, self._tables, self._data = main, tables, data
        self.story_starts = [0, *accumulate(struct.unpack_from("<8I", main, 0x4C))]
        if self.story_starts[-1] > len(main):
            raise ValueError("more text than bytes")
        self._characters = self._formatting(_CHARACTER_PAGES)
        self._paragraphs = self._formatting(_PARAGRAPH_PAGES)
        self._styles = dict(self._read_styles())
        self._inherited: dict[int, tuple[Properties, Properties]] = {}
        self.fonts = list(self._read_fonts())
        self.lists = dict(enumerate(self._read_lists(), 1))
        self._edits, pieces, at = [], self._table(_PIECES), 0
        while pieces[at] == 1:
            self._edits.append(pieces[at + 3 : (at := at + 3 + number(pieces, at + 1))])
        self._piece_starts, self._pieces = _ranges(pieces[at + 5 :], 8)

    def ranges(self, table: int, record_bytes: int = 0) -> tuple[list[int], list[bytes]]:
        """A table's positions, and the record of each but the last."""
        return _ranges(self._table(table), record_bytes)

    def runs(self, start: int, end: int) -> Iterator[Run]:
        starts, formats = self._characters
        end = min(end, self.story_starts[-1])
        while start < end:
            at = bisect_right(self._piece_starts, start) - 1
            offset, edit = struct.unpack("<2xIH", self._pieces[at])
            width = 1 if offset & 1 << 30 else 2
            offset = (offset & ~(1 << 30)) // (3 - width) + width * (start - self._piece_starts[at])
            after = bisect_right(starts, offset)
            count = min(end, self._piece_starts[at + 1]) - start
            if after < len(starts):
                count = min(count, max((starts[after] - offset) // width, 1))
            if width == 1:
                text = self._main[offset : offset + count].decode("cp1252", "replace")
            else:  # unit by unit, as positions count both halves of a surrogate pair
                text = "".join(map(chr, struct.unpack_from(f"<{count}H", self._main, offset)))
            if len(text) < count:
                raise ValueError("text beyond the end")
            edits = b""
            if edit & 1:
                edits = self._edits[edit >> 1]
            elif code := _SHORT_CODES.get(edit >> 1 & 0x7F):
                edits = struct.pack("<HB", code, edit >> 8)
            yield Run(start, text, offset, width, formats[after - 1], edits)
            start += count

    def paragraph(self, run: Run, at: int) -> tuple[int, Properties]:
        """The style and the properties of the paragraph that ends at this place in the run."""
        starts, formats = self._paragraphs
        stored = formats[bisect_right(starts, run.offset + at * run.width) - 1]
        own = _properties(stored[2:])
        if _IN_DATA_STREAM in own:
            start = number(own[_IN_DATA_STREAM], size=4) + 2
            own |= _properties(self._data[start : start + number(self._data, start - 2)])
        return number(stored), self._of_style(number(stored))[0] | own | _properties(run.edits)

    def characters(self, run: Run, paragraph_style: int) -> Properties:
        own = _properties(run.formatting) | _properties(run.edits)
        style = number(own[_CHARACTER_STYLE]) if _CHARACTER_STYLE in own else 0xFFF
        return _overlaid(
            _overlaid(self._of_style(paragraph_style)[1], self._of_style(style)[1]), own
        )

    def builtin(self, style: int) -> int:
        return self._styles.get(style, Style()).builtin

    def _of_style(self, style: int) -> tuple[Properties, Properties]:
        if style not in self._inherited:
            self._inherited[style] = {}, {}  # first, as styles may be based on each other
            if own := self._styles.get(style):
                paragraph, characters = self._of_style(own.parent)
                characters = _overlaid(characters, _properties(own.characters))
                self._inherited[style] = paragraph | _properties(own.paragraph), characters
        return self._inherited[style]

    def _place(self, table: int) -> tuple[int, int]:
        return number(self._main, 0x9A + 8 * table, 4), number(self._main, 0x9E + 8 * table, 4)

    def _table(self, table: int) -> bytes:
        start, size = self._place(table)
        return self._tables[start : start + size]

    def _formatting(self, table: int) -> tuple[list[int], list[bytes]]:
        """The offsets at which the formatting changes, and what it changes to."""
        changes = {0: b""}
        for page_number in dict.fromkeys(self.ranges(table, 4)[1]):
            start = 512 * (number(page_number, size=4) & 0x3FFFFF)
            page = self._main[start : start + 512]
            offsets = struct.unpack_from(f"<{page[511] + 1}I", page)
            step = 13 if table == _PARAGRAPH_PAGES else 1
            for index, offset in enumerate(offsets[:-1]):
                at = 2 * page[4 * len(offsets) + step * index]
                size = page[at] if at else 0
                if at and table == _PARAGRAPH_PAGES:
                    at, size = (at, 2 * size - 1) if size else (at + 1, 2 * page[at + 1])
                changes[offset] = page[at + 1 : at + 1 + size]
            changes.setdefault(offsets[-1], b"")
        starts = sorted(changes)
        return starts, [changes[start] for start in starts]

    def _read_styles(self) -> Iterator[tuple[int, Style]]:
        sheet = self._table(_STYLES)
        at, name_at = 2 + number(sheet), number(sheet, 4)
        for index in range(min(number(sheet, 2), 0xFFF)):
            style = sheet[at + 2 : (at := at + 2 + number(sheet, at))]
            rest = style[name_at + 4 + 2 * number(style, name_at) :]
            first = rest[2 : (end := 2 + number(rest))]
            rest = rest[end + end % 2 :]
            kind, parent = number(style, 2) & 0xF, number(style, 2) >> 4
            if kind == 1:
                second = rest[2 : 2 + number(rest)]
                yield index, Style(number(style) & 0xFFF, parent, first[2:], second)
            elif kind == 2:
                yield index, Style(parent=parent, characters=first)

    def _read_fonts(self) -> Iterator[str]:
        fonts, at = self._table(_FONTS), 4
        for _ in range(number(fonts)):
            font = fonts[at + 40 : (at := at + 1 + number(fonts, at, 1))]
            yield font.decode("utf-16-le", "replace").partition("\0")[0]

    def _read_lists(self) -> Iterator[ListUse]:
        tables, (start, size) = self._tables, self._place(_LISTS)
        count = number(tables, start) if size else 0
        at, lists = start + 2 + 28 * count, dict[int, dict[int, Level]]()
        for head in range(start + 2, at, 28):
            levels = lists[number(tables, head, 4)] = {}
            for depth in range(1, 2 if tables[head + 26] & 1 else 10):
                levels[depth], at = _level(tables, at)
        uses = self._table(_LIST_USES)
        at = 4 + 16 * number(uses, size=4)
        for head in range(4, at, 16):
            list_id = number(uses, head, 4)
            use, at = ListUse(list_id, dict(lists.get(list_id, {})), {}), at + 4
            for _ in range(uses[head + 12]):
                first, flags = struct.unpack_from("<II", uses, at)
                depth, at = (flags & 0xF) + 1, at + 8
                if flags & 0x20:
                    use.levels[depth], at = _level(uses, at)
                    first = use.levels[depth].start
                if flags & 0x10:
                    use.starts[depth] = first
                    use.levels[depth] = replace(use.levels.get(depth, Level()), start=first)
            yield use


def _ranges(table: bytes, record_bytes: int) -> tuple[list[int], list[bytes]]:
    count = (len(table) - 4) // (4 + record_bytes)
    positions = list(struct.unpack_from(f"<{count + 1}I", table))
    if any(later < earlier for earlier, later in pairwise(positions[:-1])):
        raise ValueError("positions out of order")
    starts = (4 * (count + 1) + record_bytes * index for index in range(count))
    return positions, [table[start : start + record_bytes] for start in starts]


def _level(table: bytes, at: int) -> tuple[Level, int]:
    """A list's level, and where it ends."""
    start, style, flags, character_bytes, paragraph_bytes = struct.unpack_from(
        "<IBB18xBB", table, at
    )
    at += 28 + character_bytes + paragraph_bytes
    end = at + 2 + 2 * number(table, at)
    template = table[at + 2 : end].decode("utf-16-le", "replace")
    template = template.translate({depth: f"%{depth + 1}%" for depth in range(9)})
    if style == _BULLET:
        return Level(), end
    named = _NUMBER_STYLES.get(style, "unknown")
    return Level(template, named, start, legal=bool(flags & 4), restarts=not flags & 8), end


def _properties(stored: bytes) -> Properties:
    properties, at = {}, 0
    while at + 2 < len(stored):
        code, at = number(stored, at), at + 2
        if code == ROW_LAYOUT:
            size, at = max(number(stored, at) - 1, 0), at + 2
        elif (size := _OPERAND_BYTES.get(code >> 13, -1)) < 0:
            size, at = stored[at], at + 1
        properties[code] = stored[at : (at := at + size)]
    return properties


def _overlaid(inherited: Properties, own: Properties) -> Properties:
    """Both, where a switch may say "as inherited" (0x80) or "the opposite" (0x81)."""
    both = inherited | own
    for code, operand in own.items():
        if code >> 13 == 0 and operand in (b"\x80", b"\x81"):
            both[code] = bytes([(number(inherited.get(code, b"")) ^ operand[0]) & 1])
    return both
