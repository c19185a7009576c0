"""Rich Text Format, as it reads with all tracked changes accepted."""

import re
from collections import defaultdict
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field

from hintgate.corpus.readers.charsets import code_page
from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.rich_text import field_codes
from hintgate.corpus.readers.rich_text.list_labels import ListCounter
from hintgate.corpus.readers.rich_text.stories import (
    PLAIN,
    TITLE_LEVEL,
    Look,
    RowLayout,
    Story,
    read_stories,
    symbol_text,
    warn_of,
)
from hintgate.errors import InvalidInput

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL
)
_MAX_DEPTH = 1000
_CHARACTERS = {
    **{"~": " ", "_": "-", "tab": " ", "line": "\n", "emspace": " ", "enspace": " "},
    **{"emdash": "—", "endash": "–", "bullet": "•", "qmspace": " ", "page": " ", "column": " "},
    **{"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”"},
}
_CODE_PAGES = {
    **{0: 1252, 77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253},
    **{162: 1254, 163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250},
}
"""By a font's character set."""
_MARGINS = {f"{edge}{pages}" for edge in ("header", "footer") for pages in ("", "l", "r", "f")}
_LEFT_OUT = {
    **{"pict": "pictures", "shppict": "pictures", "NeXTGraphic": "pictures"},
    **{"objdata": "embedded objects", "annotation": "comments", "mmath": "equations"},
}
_UNSEEN = {"info", "colortbl", "sp", "shprslt", "nonshppict", "nonesttables", "pn", "xe", "tc"}
_READ_THOUGH_OPTIONAL = {
    *("fldinst", "footnote", "shpinst", "shptxt", "do", "dptxbxtext", "nesttableprops", "ud"),
    *("htmltag", "listtext", "pntext", "cs"),
}


@dataclass(slots=True)
class _Group:
    """What holds between two braces. An inner group starts as a copy."""

    story: Story
    opened: str = ""
    """The control word that made this very group a story, a label or a field's instruction."""
    sink: list[str] | None = None
    """Where text goes that is not shown as it stands."""
    table: str = ""
    instruction: list[str] = field(default_factory=list)
    look: Look = PLAIN
    font: int | None = None
    style: int = 0
    level: int = 0
    depth: int = 0
    list_id: int = 0
    list_depth: int = 0
    nested_row: bool = False
    fallback_chars: int = 1
    hidden: bool = False
    deleted: bool = False
    muted: bool = False
    not_html: bool = False


def read_rtf(outline: Outline, content: bytes) -> None:
    if not content[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf"):
        cause = f"{outline.name} is damaged, or is not what its extension says."
        raise InvalidInput(cause, "Open it and save it again.")
    _Parser(outline).read(content)


class _Parser:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._body = Story()
        self._group = _Group(self._body)
        self._outer: list[_Group] = []
        self._names = defaultdict[tuple[str, int | None], str](str)
        self._font_pages: dict[int | None, int] = {}
        self._page, self._default_font = 1252, 0
        self._bytes = bytearray()
        self._chars_to_skip = self._groups_to_skip = self._notes = 0
        self._optional = False
        self._rows = {False: RowLayout(), True: RowLayout()}
        self._lists = defaultdict[int, ListCounter](ListCounter)
        self._margins: list[str] = []
        self._left_out: set[str] = set()
        self._html: list[str] | None = None
        """The HTML that Outlook wrapped in this RTF, if it did."""

    def read(self, content: bytes) -> None:
        at = content.index(b"{")
        while token := _TOKEN.search(content, at):
            at = token.end()
            word, number, escaped, symbol, brace, text = token.groups()
            if word == b"bin":
                at += max(int(number or 0), 0)
            elif self._groups_to_skip:
                self._groups_to_skip += {b"{": 1, b"}": -1}.get(brace, 0)
                if word == b"pict":  # as a shape's property
                    self._left_out.add("pictures")
                if not self._groups_to_skip:
                    self._close()
            elif text or escaped or symbol in (b"\\", b"{", b"}"):
                raw = text or symbol or bytes([int(escaped, 16)])
                self._bytes += raw[self._chars_to_skip :]
                self._chars_to_skip = max(self._chars_to_skip - len(raw), 0)
            else:
                self._decode()
                self._chars_to_skip = 0
                if brace:
                    (self._open if brace == b"{" else self._close)()
                else:
                    self._control((word or symbol).decode("latin-1"), int(number or 1))
            if not self._outer:
                break
        self._decode()
        if self._outer or content[at:].strip(b"\0\x1a \t\r\n}"):
            self._outline.warnings.append("The RTF is cut short or damaged: text may be missing.")
        if self._html is None:
            read_stories(self._outline, self._margins, self._body.html())
        else:
            html = "".join(self._html).encode("utf-16", "surrogatepass")
            read_html(self._outline, html.decode("utf-16", "replace"))
        warn_of(self._outline, self._left_out)

    def _open(self) -> None:
        if len(self._outer) > _MAX_DEPTH:
            cause = f"{self._outline.name} has markup nested too deeply."
            raise InvalidInput(cause, "Open it and save it again.")
        self._outer.append(self._group)
        self._group = copy(self._group)
        self._group.opened = ""

    def _close(self) -> None:
        ended, self._group = self._group, self._outer.pop()
        paragraph = self._group.story.paragraph
        if not ended.opened or self._group.hidden or self._group.deleted:
            return
        if ended.opened == "fldinst":
            self._write(field_codes.drawn_text("".join(ended.instruction), self._left_out))
        elif ended.opened in ("listtext", "pntext"):
            paragraph.label = "".join(ended.sink or []).strip() or " "
        elif ended.opened == "footnote":
            self._notes += 1
            paragraph.add_note(str(self._notes), ended.story.html())
        else:
            (self._margins if ended.opened in _MARGINS else paragraph.boxes).append(
                ended.story.html()
            )

    def _decode(self) -> None:
        if not self._bytes:
            return
        font = self._default_font if self._group.font is None else self._group.font
        encoding = code_page(self._font_pages.get(font, self._page))
        try:
            text = self._bytes.decode(encoding)
        except (UnicodeError, LookupError):
            text = self._bytes.decode("ascii", "replace")
            with suppress(LookupError):
                text = self._bytes.decode(encoding, "replace")
            if not self._group.table:
                self._left_out.add("characters that could not be decoded")
        if not self._group.table and symbol_text(name := self._name("fonttbl", font), 0x41):
            text = "".join(symbol_text(name, code) or " " for code in self._bytes)
        self._bytes.clear()
        self._write(text)

    def _name(self, table: str, number: int | None) -> str:
        return self._names[table, number].partition(";")[0].strip()

    def _write(self, text: str) -> None:
        group = self._group
        if group.table:
            key = group.table, group.font if group.table == "fonttbl" else group.style
            self._names[key] = (self._names[key] + text)[:100]
        elif self._html is not None:
            self._html += [] if group.not_html or group.sink is not None else [text]
        elif group.sink is not None:
            group.sink.append(text)
        elif group.hidden and text.strip():
            self._left_out.add("hidden text")
        elif not (group.hidden or group.deleted or group.muted):
            group.story.paragraph.write(text, group.look)

    def _control(self, word: str, number: int) -> None:
        optional, self._optional = self._optional, word == "*"
        group = self._group
        if word in _LEFT_OUT:
            self._left_out.add(_LEFT_OUT[word])
        unknown = optional and (word not in _READ_THOUGH_OPTIONAL or bool(group.table))
        if unknown or word in _LEFT_OUT or word in _UNSEEN:
            self._groups_to_skip = 1
        elif word in _CHARACTERS:
            self._write(_CHARACTERS[word])
        elif word == "u":
            code = number % 0x10000
            shown = code >> 8 == 0xF0 and symbol_text(self._name("fonttbl", group.font), code)
            self._write(shown or chr(code))
            self._chars_to_skip = group.fallback_chars
        else:
            self._set_destination(word)
            self._set_characters(word, number)
            self._set_paragraph(word, number)
            self._set_table(word, number)

    def _set_destination(self, word: str) -> None:
        group = self._group
        if word in _MARGINS or word in ("footnote", "shptxt", "dptxbxtext"):
            self._group = _Group(Story(), word, fallback_chars=group.fallback_chars)
            return
        match word:
            case "fonttbl" | "stylesheet":
                group.table = word
            case "listtext" | "pntext":
                group.opened, group.sink = word, []
            case "field":
                group.instruction = []
            case "fldinst":
                group.opened, group.sink = word, group.instruction
            case "fldrslt":
                instruction = "".join(group.instruction)
                group.muted |= field_codes.hides_result(instruction)
                link = field_codes.link_of(instruction) or group.look.link
                group.look = group.look._replace(link=link)
            case "upr" | "ud":  # the same text twice, the second time in Unicode
                group.muted = word == "upr"
            case "fromhtml":
                self._html = []
            case "htmltag":
                group.not_html, group.font = False, None

    def _set_characters(self, word: str, number: int) -> None:
        group, look = self._group, self._group.look
        match word:
            case "plain":
                group.look, group.font = Look(look.link), None
                group.hidden = group.deleted = False
            case "f":
                group.font = number
            case "b":
                group.look = look._replace(bold=bool(number))
            case "strike" | "striked":
                group.look = look._replace(struck=bool(number))
            case "super" | "sub" | "nosupersub":
                group.look = look._replace(shift={"super": number, "sub": -number}.get(word, 0))
            case "up" | "dn":  # in half points. A nudge of one point only aligns the text
                shift = 0 if number in (0, 2) else number if word == "up" else -number
                group.look = look._replace(shift=shift) if shift or not number else look
            case "v":
                group.hidden = bool(number)
            case "deleted" | "mvf":
                group.deleted = bool(number)
            case "uc":
                group.fallback_chars = max(number, 0)
            case "htmlrtf":
                group.not_html = bool(number)
            case "deff":
                self._default_font = number
            case "ansicpg":
                self._page = number or self._page
            case "mac" | "pc" | "pca":
                self._page = {"mac": 10000, "pc": 437, "pca": 850}[word]
            case "fcharset" if number in _CODE_PAGES:
                self._font_pages[group.font] = _CODE_PAGES[number]

    def _set_paragraph(self, word: str, number: int) -> None:
        group = self._group
        match word:
            case "pard":
                group.style = group.level = group.depth = group.list_id = group.list_depth = 0
            case "s":
                group.style = number
            case "ls":
                group.list_id = number
            case "ilvl":
                group.list_depth = number
            case "outlinelevel":
                group.level = TITLE_LEVEL + 1 + number if 0 <= number < 9 else 0
            case "par" | "sect" | "\n" | "\r":
                if self._html is not None or group.sink is not None or group.deleted:
                    self._write("" if group.deleted else "\n")
                else:
                    self._label()
                    depth = max(group.depth, group.story.in_row)
                    group.story.end_paragraph(depth, self._level())

    def _label(self) -> None:
        group, paragraph = self._group, self._group.story.paragraph
        if paragraph.label:
            paragraph.label = self._lists[group.list_id].cited(paragraph.label, group.list_depth)
        elif group.list_id and not group.level:
            self._left_out.add("some automatic numbers")

    def _level(self) -> int:
        group, style = self._group, self._name("stylesheet", self._group.style).lower()
        if named := re.fullmatch(r"heading ([1-9])", style):
            return TITLE_LEVEL + int(named[1])
        return TITLE_LEVEL if style == "title" else group.level

    def _set_table(self, word: str, number: int) -> None:
        group, row = self._group, self._rows[self._group.nested_row]
        match word:
            case "intbl":
                group.depth = max(group.depth, 1)
            case "itap":
                group.depth = number
            case "nesttableprops":
                group.nested_row = True
            case "trowd":
                self._rows[group.nested_row] = RowLayout()
            case "trleft":
                row.edges[0] = number
            case "cellx":
                row.edges.append(number)
            case "trhdr":
                row.header = True
            case "clvmrg" | "clmrg":
                (row.merged_up if word == "clvmrg" else row.merged_left).add(len(row.edges) - 1)
            case "cell" | "nestcell":
                self._label()
                group.story.end_cell(1 if word == "cell" else max(group.depth, 2), self._level())
            case "row" | "nestrow":
                group.story.end_row(1 if word == "row" else max(group.depth, 2), row)
