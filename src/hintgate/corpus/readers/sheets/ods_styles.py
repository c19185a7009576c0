"""The styles of an OpenDocument spreadsheet, and the text that they format."""

from collections.abc import Iterator
from typing import Any

from hintgate.corpus.readers import typography
from hintgate.corpus.readers.sheets.worksheet import Run, rich_text
from hintgate.corpus.readers.tables.clues import Look

OFFICE, TABLE, TEXT, DRAW, STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "drawing", "style")
)
_ADDRESS = "{http://www.w3.org/1999/xlink}href"
_BLANKS = (f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break")
_MAX_PARENTS = 10


class Styles:
    def __init__(self) -> None:
        self._styles: dict[str, tuple[str | None, dict[str, str]]] = {}
        self._looks: dict[str | None, Look] = {}

    def add(self, style: Any) -> None:
        properties = {
            key.rpartition("}")[2]: value for part in style for key, value in part.items()
        }
        self._styles[style.get(f"{STYLE}name")] = style.get(f"{STYLE}parent-style-name"), properties

    def get(self, name: str | None, key: str) -> str:
        for _ in range(_MAX_PARENTS):
            if name not in self._styles:
                break
            name, properties = self._styles[name]
            if key in properties:
                return properties[key]
        return ""

    def look(self, name: str | None) -> Look:
        if name not in self._looks:
            fill = self.get(name, "background-color").lower()
            border = self.get(name, "border-bottom") or self.get(name, "border")
            self._looks[name] = Look(
                self.get(name, "font-weight") in ("bold", "600", "700", "800", "900"),
                "" if fill in ("transparent", "#ffffff") else fill,
                "" if border == "none" else border,
            )
        return self._looks[name]

    def text(self, owner: Any, style: str | None = None) -> str:
        """The paragraphs of a cell, a note or a shape."""
        font = self._font(style)
        lines = (
            paragraph
            for child in owner.iterchildren(f"{TEXT}p", f"{TEXT}h", f"{TEXT}list")
            for paragraph in (child.iter(f"{TEXT}p") if child.tag == f"{TEXT}list" else [child])
        )
        return "\n".join(rich_text(list(self._runs(line, Run("", font)))) for line in lines)

    def _font(self, style: str | None) -> str:
        return (self.get(style, "font-name") or self.get(style, "font-family")).strip("'")

    def _runs(self, element: Any, outer: Run) -> Iterator[Run]:
        style = element.get(f"{TEXT}style-name")
        position = self.get(style, "text-position").partition(" ")[0]
        lowered, level = position.startswith(("sub", "-")), position.rstrip("%") in ("", "0")
        run = Run(
            "", self._font(style) or outer.font, outer.level if level else -1 if lowered else 1
        )
        yield run._replace(text=element.text or "")
        for child in element:
            if child.tag in _BLANKS:
                yield Run(" ")
            elif str(child.tag).startswith(TEXT):
                yield from self._runs(child, run)
            yield run._replace(text=child.tail or "")
        if element.tag == f"{TEXT}a":
            text = "".join(element.itertext())
            yield Run(typography.address_after(text, element.get(_ADDRESS, "")))
