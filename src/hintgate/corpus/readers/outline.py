"""Builds a document's text together with its layout, so that nothing has to be escaped."""

import re
from dataclasses import dataclass, replace

from hintgate.corpus import limits
from hintgate.corpus.documents import BlockKind, Region

ILLEGIBLE = "is not legible"

_INVISIBLE = re.compile("[\0-\x08\x0e-\x1f\xad\u200b\ufeff\ufffe\uffff\ud800-\udfff]")
_HEADING_CHARS = 200


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str
    region: Region
    anchor: str


def tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


class Outline:
    def __init__(self, name: str, stem: str = "") -> None:
        self.name = name
        self.stem = stem
        self.title: str | None = None
        self.warnings: list[str] = []
        self._place = ""
        self._pieces: list[str] = []
        self._length = 0
        self._regions: list[tuple[Region, tuple[str, ...]]] = []
        self._path: list[_Heading] = []
        self._headings: list[_Heading] = []
        self._section_empty = False

    def move_to(self, place: str, new_section: bool = False) -> None:
        """Start a page, slide or sheet. Unless `new_section`, the current section continues."""
        if new_section:
            self.close(0)
        self._place = place

    def heading(self, level: int, text: str, anchor: str = "") -> None:
        if len(text := tidy(text)) > _HEADING_CHARS:
            self.add("paragraph", text)
        elif text:
            self.close(level)
            heading = _Heading(level, text, self._write("paragraph", text), anchor)
            self._path.append(heading)
            self._headings.append(heading)
            self._section_empty = True

    def close(self, level: int) -> None:
        """End the sections of this level and deeper. A heading over nothing is content itself."""
        still_open = [heading for heading in self._path if heading.level < level]
        if self._section_empty and len(still_open) < len(self._path):
            *outer, last = self._path
            self._regions.append((last.region, tuple(heading.text for heading in outer)))
            self._section_empty = False
        self._path = still_open

    def add(self, kind: BlockKind, text: str, row: int | None = None) -> None:
        lines = filter(None, map(tidy, text.splitlines()))
        if text := _INVISIBLE.sub("", text).strip() if kind == "code" else "\n".join(lines):
            anchor = next((heading.anchor for heading in self._path[::-1] if heading.anchor), "")
            region = replace(self._write(kind, text), row=row, anchor=anchor)
            self._regions.append((region, tuple(heading.text for heading in self._path)))
            self._section_empty = False

    def finish(self) -> tuple[str | None, str, tuple[Region, ...]]:
        """The title, the text and the layout. A lone top heading that opens the text is a title."""
        self.close(0)
        title = tidy(self.title or "")[:_HEADING_CHARS]
        if self._headings and not title:
            first, *others = self._headings
            if first.region.start == 0 and all(other.level > first.level for other in others):
                title = first.text
        layout = tuple(
            replace(region, section=" > ".join(name for name in path if name != title))
            for region, path in self._regions
        )
        return title or None, "".join(self._pieces), layout

    def _write(self, kind: BlockKind, text: str) -> Region:
        last_kind = self._regions[-1][0].kind if self._regions else None
        follows_row = kind == last_kind == "row" and not self._section_empty
        gap = "" if not self._pieces else "\n" if follows_row else "\n\n"
        self._pieces.append(gap + text)
        self._length += len(gap) + len(text)
        limits.require_within(self._length, limits.MAX_TEXT_CHARS, self.name, "characters of text")
        return Region(kind, self._length - len(text), self._length, place=self._place)
