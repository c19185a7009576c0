"""Writes OpenDocument's paragraphs, lists and tables as HTML, with tracked changes accepted."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from hintgate.corpus import limits
from hintgate.corpus.readers.opendocument.styles import (
    Element,
    Styles,
    attributes,
    heading_level,
    name_of,
    restyled,
    whole_number,
)
from hintgate.corpus.readers.rich_text.list_labels import Level, ListCounter
from hintgate.corpus.readers.rich_text.stories import PLAIN, Look, Paragraph, cell_html, table_html

_MAX_REPEATED_CHARS = 2_000_000
_MAX_COLUMNS = 1000
_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}
_LEFT_OUT = {
    **{"annotation": "comments", "image": "pictures", "control": "form fields"},
    **{"object": "embedded objects", "object-ole": "embedded objects", "plugin": "media"},
}
_UNSEEN = {
    *("table-of-content", "page-number", "page-count", "ruby-text", "number", "title", "desc"),
    *("binary-data", "script", "forms", "notes"),
}


class TextWriter:
    def __init__(self, name: str, styles: Styles, formula: Callable[[str], str]) -> None:
        self.left_out: set[str] = set()
        self._name, self._styles, self._formula = name, styles, formula
        self._counters = defaultdict[str, ListCounter](ListCounter)
        """By a list's id, and by its style for the latest list of that style."""
        self._headings = ListCounter()
        self._deletions: set[str] = set()
        self._deleting = False
        self._repeated_chars = 0

    def blocks(self, elements: Iterable[Element]) -> str:
        return "".join(map(self.block, elements))

    def block(self, element: Element) -> str:
        name = name_of(element)
        if not name or self._passes_over(element, name):
            return ""
        own = attributes(element)
        match name:
            case "p" | "h":
                return self._paragraph(element, self._heading_label(element))
            case "list":
                return self._outer_list(element)
            case "numbered-paragraph":
                counter = self._counters[own.get("list-id", "")]
                depth = whole_number(own.get("level"))
                return self._item(element, own.get("style-name", ""), counter, depth)
            case "table":
                return self._table(element)
            case "frame":  # its children are forms of one thing, the best first
                return self.blocks(element[:1])
        return self.blocks(element)

    def _passes_over(self, element: Element, name: str) -> bool:
        if name == "tracked-changes":
            regions = element.iterfind("{*}changed-region[{*}deletion]")
            self._deletions |= {attributes(region).get("id", "") for region in regions}
            return True
        own = attributes(element)
        if name in ("change-start", "change-end") and own.get("change-id") in self._deletions:
            self._deleting = name == "change-start"
        if own.get("display") == "none" or own.get("is-hidden") == "true":
            self.left_out.add("hidden text")
            return True
        if name in _LEFT_OUT:
            self.left_out.add(_LEFT_OUT[name])
        drawing = "drawing" in element.tag or "svg" in element.tag
        return name in _LEFT_OUT or (name in _UNSEEN and (name != "title" or drawing))

    def _style(self, element: Element, family: str = "paragraph") -> dict[str, str]:
        return self._styles.of(family, attributes(element).get("style-name", ""))

    def _heading_label(self, element: Element) -> str:
        own = attributes(element)
        unnumbered = self._style(element).get("list-style-name") == ""
        if name_of(element) != "h" or unnumbered or own.get("is-list-header") == "true":
            return ""
        levels, depth = self._styles.headings, whole_number(own.get("outline-level"))
        start = own.get("start-value") if own.get("restart-numbering") == "true" else None
        return self._label(self._headings, levels, depth, start) if depth in levels else ""

    def _label(
        self, counter: ListCounter, levels: dict[int, Level], depth: int, start: str | None
    ) -> str:
        if levels.get(depth, Level()).style == "unknown":
            self.left_out.add("the form of some list numbers, which are given in digits")
        return counter.label(levels, depth, whole_number(start) if start else None)

    def _paragraph(self, element: Element, label: str) -> str:
        paragraph, style = Paragraph(), self._style(element)
        paragraph.label = label
        hiders = (attributes(field) for field in element.iterchildren("{*}hidden-paragraph"))
        if any(own.get("is-hidden") == "true" for own in hiders):
            style = {"display": "none"}
        self._inline(element, paragraph, PLAIN, style)
        return paragraph.html(heading_level(element, style))

    def _inline(
        self, element: Element, paragraph: Paragraph, look: Look, style: dict[str, str]
    ) -> None:
        if style.get("display") == "none":
            self.left_out.add("hidden text")
            return
        look = restyled(look, style)
        paragraph.write(self._kept(element.text), look)
        for child in element:
            self._inline_child(child, paragraph, look)
            paragraph.write(self._kept(child.tail), look)

    def _kept(self, text: str | None) -> str:
        return "" if self._deleting or not text else text.replace("\n", " ")

    def _inline_child(self, child: Element, paragraph: Paragraph, look: Look) -> None:
        name = name_of(child)
        if not name or self._passes_over(child, name) or (self._deleting and name != "span"):
            return
        if name in _CHARACTERS:
            paragraph.write(_CHARACTERS[name], look)
        elif name == "note":
            mark = child.findtext("{*}note-citation") or "*"
            paragraph.add_note(mark, self.blocks(child.iterfind("{*}note-body/*")))
        elif ":drawing:" not in child.tag:
            link = attributes(child).get("href", "") if name == "a" else look.link
            self._inline(child, paragraph, look._replace(link=link), self._style(child, "text"))
        elif (embedded := child.find("{*}object")) is not None and (
            formula := self._formula(attributes(embedded).get("href", ""))
        ):
            paragraph.write(f" {formula} ")
        else:
            paragraph.boxes.append(self.block(child))

    def _outer_list(self, element: Element) -> str:
        own, first = attributes(element), next(element.iter("{*}p", "{*}h"), element)
        style = own.get("style-name") or self._style(first).get("list-style-name", "")
        if "continue-list" in own:
            counter = self._counters[own["continue-list"]]
        elif self._styles.lists.get(style) is self._styles.headings:
            counter = self._headings
        else:
            resumed = own.get("continue-numbering") == "true"
            counter = self._counters[f"style {style}"] if resumed else ListCounter()
        self._counters[own.get("id", "")] = self._counters[f"style {style}"] = counter
        return self._list(element, style, counter, 1)

    def _list(self, element: Element, style: str, counter: ListCounter, depth: int) -> str:
        style = attributes(element).get("style-name", style)
        items = element.iterchildren("{*}list-item", "{*}list-header")
        return "".join(self._item(item, style, counter, depth) for item in items)

    def _item(self, item: Element, style: str, counter: ListCounter, depth: int) -> str:
        own, blocks, numbered = attributes(item), [], name_of(item) != "list-header"
        levels = self._styles.lists.get(own.get("style-override", style), {})
        for child in item:
            if name_of(child) == "list":
                blocks.append(self._list(child, style, counter, depth + 1))
            elif name_of(child) in ("p", "h"):
                start = own.get("start-value")
                label = self._label(counter, levels, depth, start) if numbered else ""
                blocks.append(self._paragraph(child, label))
            else:
                blocks.append(self.block(child))
                continue
            numbered = False
        return "".join(blocks)

    def _table(self, table: Element) -> str:
        rows: list[str] = []
        heads = 0
        groups = [iter(table)]
        while groups:
            if (row := next(groups[-1], None)) is None:
                groups.pop()
            elif name_of(row) in ("table-header-rows", "table-rows", "table-row-group"):
                groups.append(iter(row))
            elif name_of(row) == "table-row":
                own = attributes(row)
                if own.get("visibility", "visible") != "visible":
                    self.left_out.add("hidden rows")
                    continue
                cells = "".join(map(self._cell, row.iterchildren("{*}table-cell")))
                count = whole_number(own.get("number-rows-repeated"))
                count = self._repeats(cells, count) if "".join(row.itertext()).strip() else 1
                if name_of(row.getparent()) == "table-header-rows" and heads == len(rows):
                    heads += count
                rows += [f"<tr>{cells}</tr>"] * count
        return table_html(rows, heads)

    def _cell(self, cell: Element) -> str:
        own, html = attributes(cell), self.blocks(cell)
        across, down = (
            whole_number(own.get(f"number-{way}-spanned")) for way in ("columns", "rows")
        )
        count = whole_number(own.get("number-columns-repeated"))
        if not html:
            return cell_html("", min(across * count, _MAX_COLUMNS), down)
        html = cell_html(html, across, down)
        return html * self._repeats(html, count)

    def _repeats(self, html: str, count: int) -> int:
        self._repeated_chars += len(html) * max(count - 1, 0)
        what = "characters in repeated cells"
        limits.require_within(self._repeated_chars, _MAX_REPEATED_CHARS, self._name, what)
        return count
