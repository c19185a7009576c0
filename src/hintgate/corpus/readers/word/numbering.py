"""Counts Word's numbered paragraphs, whose numbers the file does not hold."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from hintgate.corpus.readers.numerals import numeral
from hintgate.corpus.readers.word.markup import Element, W, find, integer, is_on, value
from hintgate.corpus.readers.word.runs import TICKS, in_font
from hintgate.corpus.readers.word.styles import Styles, settings_of

BULLET = "-"

_DEPTHS = range(9)
_PLACEHOLDER = re.compile(r"%([1-9])")
_OPENING = ("(", "（")
_LETTER_FORMATS = ("lowerLetter", "lowerRoman")
_LABEL_CHARS = 100


@dataclass(frozen=True)
class _Level:
    pattern: str = ""
    format: str = "decimal"
    start: int = 0
    legal: bool = False
    restarts_after: int | None = None
    style: str | None = None


@dataclass
class _Count:
    """How far a definition has counted. All the lists that use it count together."""

    numbers: dict[int, int] = field(default_factory=dict)
    cited: dict[int, str] = field(default_factory=dict)
    """The open clauses as people cite them, by depth. At -1 is a clause of another list."""
    section: int = 0


@dataclass
class _List:
    count: _Count
    levels: dict[int, _Level]
    starts: dict[int, int]
    used: set[int] = field(default_factory=set)

    def level(self, depth: int) -> _Level:
        return self.levels.get(depth, _Level(start=1))

    def start(self, depth: int) -> int:
        return self.starts.get(depth, self.level(depth).start)


class Numbering:
    def __init__(self, root: Element, styles: Styles, warn: Callable[[str], None]) -> None:
        self._styles, self._warn = styles, warn
        self._instances = {node.get(f"{W}numId"): node for node in root.iterfind(f"{W}num")}
        self._definitions = {
            node.get(f"{W}abstractNumId"): node for node in root.iterfind(f"{W}abstractNum")
        }
        self._counts: defaultdict[Element, _Count] = defaultdict(_Count)
        self._lists: dict[str, _List] = {}
        self._clause_above = ""
        self._last_count: _Count | None = None
        self._section = 0

    def label(self, paragraph: Element, is_heading: bool) -> str:
        """The next paragraph's number or bullet, if any. A sub-clause (b) of 4.2 is `4.2(b)`."""
        above, self._clause_above = self._clause_above, ""
        self._section += is_heading
        if (place := self._place(paragraph)) is None:
            return ""
        listed, depth = place
        level, count = listed.level(depth), listed.count
        if count.section != self._section - is_heading:  # another list's heading came between
            count.cited.clear()
        count.section = self._section
        _advance(listed, depth)
        if level.format == "bullet":
            return level.pattern if level.pattern in TICKS else BULLET
        if not (shown := self._shown(listed, depth)):
            return ""
        bracketed, first = shown.startswith(_OPENING), count.numbers[depth] == listed.start(depth)
        if first and self._last_count is not count:
            count.cited.clear()
        # Sub-clauses are often a list of their own, which begins just under its clause.
        if first and bracketed and not is_heading and not any(at >= 0 for at in count.cited):
            count.cited[-1] = above
        elif above and self._last_count is not count:
            count.cited.pop(-1, None)
        outer = count.cited[max(count.cited)] if count.cited else ""
        cited = shown if _stands_alone(level.pattern) else _joined(outer, shown)
        count.cited[depth], self._last_count = cited, count
        self._clause_above = "" if bracketed else cited
        return cited if bracketed or level.format in _LETTER_FORMATS else shown

    def _shown(self, listed: _List, depth: int) -> str:
        level = listed.level(depth)

        def number(placeholder: re.Match[str]) -> str:
            if (of := int(placeholder[1]) - 1) > depth:
                return ""
            style, count = listed.level(of).format, listed.count.numbers[of]
            if level.legal and style != "decimalZero":
                style = "decimal"
            if (text := numeral(count, "none" if style == "bullet" else style)) is None:
                self._warn(f"List numbers in the format {style} were written as 1, 2, 3.")
            return str(count) if text is None else text

        return _PLACEHOLDER.sub(number, level.pattern).strip()

    def _place(self, paragraph: Element) -> tuple[_List, int] | None:
        """The paragraph's list and its depth there, from itself or else from its style."""
        styles = self._styles.chain(value(paragraph, "pPr/pStyle"))
        ids = (value(source, "pPr/numPr/numId") for source in (paragraph, *styles))
        list_id = next(filter(None, ids), "0")
        if list_id == "0" or list_id not in self._instances:
            return None
        listed = self._list(list_id)
        depths = [integer(paragraph, "pPr/numPr/ilvl")]
        for style in styles:
            style_id = style.get(f"{W}styleId")
            depths += [at for at, level in listed.levels.items() if level.style == style_id]
            depths.append(integer(style, "pPr/numPr/ilvl"))
        depth = next((depth for depth in depths if depth is not None), 0)
        return (listed, depth) if depth in listed.levels else None

    def _list(self, list_id: str) -> _List:
        if list_id not in self._lists:
            instance = self._instances[list_id]
            definition = self._definitions.get(value(instance, "abstractNumId"))
            for style in self._styles.chain(value(definition, "numStyleLink"))[:1]:
                linked = self._instances.get(value(style, "pPr/numPr/numId"))
                definition = self._definitions.get(value(linked, "abstractNumId"), definition)
            levels, starts = {}, {}
            for depth in _DEPTHS:
                override = instance.find(f"{W}lvlOverride[@{W}ilvl='{depth}']")
                if (start := integer(override, "startOverride")) is not None:
                    starts[depth] = start
                if (level := find(override, "lvl")) is None and definition is not None:
                    level = definition.find(f"{W}lvl[@{W}ilvl='{depth}']")
                if level is not None:
                    levels[depth] = _level(level)
            self._lists[list_id] = _List(self._counts[definition], levels, starts)
        return self._lists[list_id]


def _level(element: Element) -> _Level:
    settings = settings_of(element)
    pattern = (value(element, "lvlText") or "")[:_LABEL_CHARS]
    stated: Element = next(element.iter(f"{W}numFmt"), {})
    style = stated.get(f"{W}format") or stated.get(f"{W}val", "decimal")
    if style == "bullet":
        pattern = in_font(pattern, settings.get("rFonts"))
    return _Level(
        pattern="" if is_on(settings.get("vanish")) else pattern,
        format=style,
        start=integer(element, "start") or 0,
        legal=is_on(find(element, "isLgl")),
        restarts_after=integer(element, "lvlRestart"),
        style=value(element, "pStyle"),
    )


def _advance(listed: _List, depth: int) -> None:
    numbers = listed.count.numbers
    for outer in range(depth):
        # Word restarts a sub-list by repeating every level's start, which moves no outer level.
        moved = outer not in listed.used and listed.start(outer) != listed.level(outer).start
        if moved or outer not in numbers:
            numbers[outer] = listed.start(outer)
            listed.count.cited.pop(outer, None)
            listed.used.add(outer)
    restarts = depth not in numbers or (depth in listed.starts and depth not in listed.used)
    numbers[depth] = listed.start(depth) if restarts else numbers[depth] + 1
    listed.used.add(depth)
    for inner in _DEPTHS[depth:]:
        listed.count.cited.pop(inner, None)
        after = listed.level(inner).restarts_after
        if inner > depth and (after is None or depth < after):
            numbers.pop(inner, None)


def _stands_alone(pattern: str) -> bool:
    """Whether a label says by itself which clause it is, as 4.2 and Article 7 do."""
    return len(_PLACEHOLDER.findall(pattern)) > 1 or any(map(str.isalpha, pattern))


def _joined(outer: str, inner: str) -> str:
    if inner.startswith(_OPENING):
        return outer.rstrip(" .．:-–—") + inner
    return outer + inner if outer.endswith(".") else f"{outer} {inner}".strip()
