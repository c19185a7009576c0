"""The styles of an OpenDocument file that change how it reads: emphasis, hiding and numbering."""

import re
from typing import Any

from hintgate.corpus.readers.rich_text.list_labels import Level
from hintgate.corpus.readers.rich_text.stories import TITLE_LEVEL, Look

Element = Any

_NUMBER_STYLES = {
    **{"": "none", "1": "decimal", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman"},
    **{"I": "upperRoman", "01": "decimalZero", "１": "decimalFullWidth", "ｱ": "aiueo"},
    **{"①": "decimalEnclosedCircle", "一": "japaneseCounting", "ア": "aiueoFullWidth"},
    **{"ｲ": "iroha", "イ": "irohaFullWidth"},
}
"""By the first number of each."""


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attributes(element: Element) -> dict[str, str]:
    """The attributes, without their namespaces."""
    return {key.rpartition("}")[2]: text for key, text in element.items()}


def whole_number(text: str | None, default: int = 1) -> int:
    return int(text[:12]) if text and text.isdecimal() else default


class Styles:
    def __init__(self) -> None:
        self.lists: dict[str, dict[int, Level]] = {}
        self.headings: dict[int, Level] = {}
        self._own: dict[tuple[str, str], dict[str, str]] = {}
        self._inherited: dict[tuple[str, str], dict[str, str]] = {}

    def add(self, styles: Element) -> None:
        self._inherited.clear()
        for style in styles.iterchildren("{*}style"):
            own = attributes(style)
            for part in style.iterchildren("{*}text-properties", "{*}drawing-page-properties"):
                own |= attributes(part)
            if own.get("name") == "Title":
                own["title"] = "true"
            self._own[own.get("family", ""), own.get("name", "")] = own
        for style in styles.iterchildren("{*}list-style"):
            self.lists[attributes(style).get("name", "")] = _levels(style)
        for style in styles.iterchildren("{*}outline-style"):
            self.headings = self.lists[attributes(style).get("name", "")] = _levels(style)

    def of(self, family: str, name: str) -> dict[str, str]:
        if (key := (family, name)) not in self._inherited:
            self._inherited[key] = own = self._own.get(key, {})  # first, in case of a loop
            if "parent-style-name" in own:
                self._inherited[key] = self.of(family, own["parent-style-name"]) | own
        return self._inherited[key]


def restyled(look: Look, style: dict[str, str]) -> Look:
    if position := style.get("text-position", "").partition(" ")[0]:
        percent = re.match(r"-?\d{1,3}", position)
        shift = int(int(percent[0]) / 12) if percent else 1 if position == "super" else -1
        look = look._replace(shift=shift)
    if weight := style.get("font-weight"):
        look = look._replace(bold=weight == "bold" or whole_number(weight) >= 600)
    if line := style.get("text-line-through-style"):
        look = look._replace(struck=line != "none")
    return look


def heading_level(paragraph: Element, style: dict[str, str]) -> int:
    if name_of(paragraph) == "h":
        return TITLE_LEVEL + whole_number(attributes(paragraph).get("outline-level"))
    stated = whole_number(style.get("default-outline-level"), 0)
    return TITLE_LEVEL + stated if stated or "title" in style else 0


def _levels(style: Element) -> dict[int, Level]:
    levels = {}
    for element in style.iterchildren("{*}list-level-style-number", "{*}outline-level-style"):
        own = attributes(element)
        depth = min(whole_number(own.get("level")), 10)
        shown = range(max(depth - whole_number(own.get("display-levels")), 0) + 1, depth + 1)
        kind = _NUMBER_STYLES.get(own.get("num-format", "").partition(",")[0], "unknown")
        levels[depth] = Level(style=kind)
        numbers = (f"%{at}%" for at in shown if levels.get(at, Level()).style != "none")
        template = own.get("num-prefix", "") + ".".join(numbers) + own.get("num-suffix", "")
        start = whole_number(own.get("start-value"))
        levels[depth] = Level(own.get("num-list-format", template), kind, start)
    return levels
