"""What a Word paragraph or run takes from its style, and from the styles that this extends."""

import re

from hintgate.corpus.readers.word.markup import Element, W, find, integer, value

_HEADING = re.compile(r"heading ?([1-9])?")
_LONGEST_CHAIN = 30
_BODY_LEVEL = 9


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get(f"{W}styleId"): style for style in root.iter(f"{W}style")}
        self._run_settings: dict[str | None, dict[str, Element]] = {}

    def chain(self, style_id: str | None) -> list[Element]:
        """The style, and then those that it extends."""
        styles: list[Element] = []
        while style_id and style_id in self._styles and len(styles) < _LONGEST_CHAIN:
            styles.append(self._styles[style_id])
            style_id = value(styles[-1], "basedOn")
        return styles

    def name(self, style_id: str | None) -> str:
        return (value(self._styles.get(style_id), "name") or style_id or "").lower()

    def heading_level(self, style_id: str | None) -> int | None:
        """0 for the title, 1 and more for headings, and None for other text."""
        if self.name(style_id) == "title":
            return 0
        if named := _HEADING.fullmatch(self.name(style_id)):
            return int(named[1] or 1)
        for style in self.chain(style_id):
            if (level := integer(style, "pPr/outlineLvl")) is not None:
                return level + 1 if 0 <= level < _BODY_LEVEL else None
            if named := _HEADING.fullmatch(self.name(style.get(f"{W}styleId"))):
                return int(named[1] or 1)
        return None

    def run_settings(self, style_id: str | None) -> dict[str, Element]:
        if style_id not in self._run_settings:
            self._run_settings[style_id] = {
                name: setting
                for style in reversed(self.chain(style_id))
                for name, setting in settings_of(style).items()
            }
        return self._run_settings[style_id]


def settings_of(element: Element | None) -> dict[str, Element]:
    """The run properties that the element sets itself, by name."""
    properties = find(element, "rPr")
    settings = () if properties is None else properties.iterchildren(f"{W}*")
    return {setting.tag.removeprefix(W): setting for setting in settings}
