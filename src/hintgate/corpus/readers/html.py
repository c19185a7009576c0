"""HTML, without its navigation and scripts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import lxml.etree
import lxml.html

from hintgate.corpus import limits
from hintgate.corpus.readers.outline import Outline, tidy
from hintgate.corpus.readers.tables import add_table

Element = Any

_UNREAD = """
    //script|//style|//noscript|//template|//nav|//svg|//iframe|//select|//del|//s|//rt|//rp
    |//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']
    |//title|//a[contains(@class, 'headerlink')]
    |//footer[not(ancestor::article or ancestor::main or ancestor::section or ancestor::blockquote)]
"""
_WITH_BOLD = "//p[b or strong][not(ancestor::td or ancestor::th or ancestor::li)]"
_HIDDEN = "//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
_EXPANDABLE = re.compile(r"tab|panel|collaps|accordion|faq|answer|toggle|until-found", re.I)
_MENU = re.compile(r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?)(?:$|[\s_-])")
_INLINE = "a abbr b bdi big cite code em font i ins kbd label mark q ruby samp small span strong"
_BLOCKS = frozenset(
    """
    address article aside blockquote body caption center dd details div dl fieldset figcaption
    figure footer head header hr li main p section summary tbody td tfoot th thead tr
    """.split()  # noqa: SIM905
)
_HEADINGS = {f"h{level}": level for level in range(1, 8)}  # h7 is a paragraph all in bold
_LIKE_A_HEADING = re.compile(r".{2,100}[^.:,;。：]")
_MAX_COLSPAN = 1000


def read_html(outline: Outline, markup: str) -> None:
    # As bytes in a stated encoding, since lxml refuses text that declares one of its own.
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = lxml.etree.fromstring(markup.encode(), parser)
    if root is None:
        return
    title = root.findtext("head/title")
    for element in (*root.xpath(_UNREAD), *_hidden(root), *_menus(root)):
        if element.getparent() is not None:
            element.drop_tree()
    for raised in root.iter("sup"):  # 10<sup>2</sup> is not 102
        raised.text = f"^{raised.text}" if (raised.text or "")[:1].isdigit() else raised.text
    for paragraph in root.xpath(_WITH_BOLD):
        words, bold = _text(paragraph), " ".join(map(_text, paragraph.xpath("b|strong")))
        if words.replace(" ", "") == bold.replace(" ", "") and _LIKE_A_HEADING.fullmatch(words):
            paragraph.tag = "h7"
    for span in root.xpath("//span[following-sibling::node()[1][self::span]]"):
        if span.text_content()[-1:].isdigit() and span.getnext().text_content()[:1].isdigit():
            span.tail = " "  # a style sheet may part them, and two figures must not become a third
    for cell in root.xpath("//td[.//b or .//strong]"):
        bold = "".join(cell.xpath(".//text()[ancestor::b or ancestor::strong]"))
        if bold.split() == cell.text_content().split():
            cell.tag = "th"
    lxml.etree.strip_tags(root, "form", *_INLINE.split())
    mains = root.xpath("//main|//*[@role='main']")
    content = mains[0] if len(mains) == 1 and _text(mains[0]) else root
    if len(root.findall(".//h1")) == 1 and (heading := content.find(".//h1")) is not None:
        title = _text(heading)
    outline.title = outline.title or title
    _TextWalker(outline).walk(content)


class _TextWalker:
    """Gathers running text until a block ends it."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._buffer: list[str] = []

    def walk(self, element: Element) -> None:
        self._children(element)
        self._flush()

    def _children(self, element: Element) -> None:
        self._buffer.append(_spaced(element.text))
        for child in element:
            self._element(child)
            self._buffer.append(_spaced(child.tail))

    def _element(self, element: Element) -> None:
        tag = element.tag
        if tag == "br":
            self._buffer.append("\n")
        if tag in _HEADINGS:
            self._flush().heading(_HEADINGS[tag], _text(element))
        elif tag == "pre":
            for gap in element.iter("br"):
                gap.text = "\n"
            self._flush().add("code", element.text_content())
        elif tag in ("ul", "ol") and element.find(".//table") is None:
            self._flush().add("list", "\n".join(_items(element)))
        elif tag == "table" and _holds_data(element):
            _add_table(self._flush(), element)
        elif tag == "dt":
            self._flush()
            self._buffer.append(f"{_text(element).rstrip(':')}: ")
        elif tag in _BLOCKS or tag in ("table", "ul", "ol"):
            if not "".join(self._buffer).rstrip(" ").endswith(":") or tag not in ("dd", "p"):
                self._flush()
            self.walk(element)
        elif isinstance(tag, str):
            self._children(element)

    def _flush(self) -> Outline:
        self._outline.add("paragraph", "".join(self._buffer))
        self._buffer.clear()
        return self._outline


def _hidden(root: Element) -> Iterator[Element]:
    """The hidden elements, except those that a reader can expand, such as a tab or an answer."""
    controlled = {id_ for listed in root.xpath("//@aria-controls") for id_ in listed.split()}
    for element in root.xpath(_HIDDEN):
        marks = " ".join(element.xpath("@role|@class|@id|@hidden|../@class"))
        if element.get("id") not in controlled and not _EXPANDABLE.search(marks):
            yield element


def _menus(root: Element) -> Iterator[Element]:
    """The elements that are named like a menu and are nearly all links."""
    for element in root.iter("div", "ul", "header", "aside"):
        named = f"{element.get('id', '')} {element.get('class', '')}".lower()
        if element.tag in ("header", "aside") or _MENU.search(named):
            linked = sum(len(tidy(link.text_content())) for link in element.iter("a"))
            if linked > 0.6 * len(tidy(element.text_content())) and element.find(".//h1") is None:
                yield element


def _spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")


def _text(element: Element, without: tuple[str, ...] = ()) -> str:
    def pieces(node: Element) -> Iterator[str]:
        yield node.text or "" if isinstance(node.tag, str) else ""
        for child in node:
            gap = "" if child.tag in ("sup", "sub", "u", "tt", "var", "time") else " "
            if child.tag not in without:
                yield from (gap, *pieces(child), gap)
            yield child.tail or ""

    return tidy("".join(pieces(element)))


def _items(element: Element) -> Iterator[str]:
    numbers = count(_number(element, "start"))
    if loose := tidy(element.text or ""):
        yield loose
    for item in element:
        if item.tag in ("ul", "ol"):
            yield from _items(item)
            continue
        if text := f"{_text(item, without=('ul', 'ol'))} {item.tail or ''}".strip():
            yield f"{next(numbers)}. {text}" if element.tag == "ol" else f"- {text}"
        for nested in item.iter("ul", "ol"):
            if next(nested.iterancestors("ul", "ol")) is element:
                yield from _items(nested)


def _rows(table: Element) -> list[Element]:
    return list(table.xpath("thead/tr") + table.xpath("tr|tbody/tr") + table.xpath("tfoot/tr"))


def _holds_data(table: Element) -> bool:
    """False for a table that only lays out the page."""
    lays_out = table.get("role") == "presentation" or table.xpath(".//table|.//td//h1|.//td//h2")
    columns = max((len(row.xpath("td|th")) for row in _rows(table)), default=0)
    return bool(table.xpath("thead") or not lays_out) and columns > 1


def _add_table(outline: Outline, table: Element) -> None:
    rows = _rows(table)
    limits.require_within(len(rows), limits.MAX_ROWS, outline.name, "rows")
    grid: defaultdict[int, dict[int, str]] = defaultdict(dict)
    cells = 0
    for at, row in enumerate(rows):
        free = (column for column in count() if column not in grid[at])
        for cell in row.xpath("td|th"):
            first, text = next(free), _text(cell)
            columns = range(first, first + min(_number(cell, "colspan"), _MAX_COLSPAN))
            for spanned in range(at, min(at + _number(cell, "rowspan"), len(rows))):
                grid[spanned] |= dict.fromkeys(columns, text)
                cells += len(columns)
            limits.require_within(cells, limits.MAX_CELLS, outline.name, "cells")
    heads = [row.getparent().tag == "thead" or not any(map(_text, row.xpath("td"))) for row in rows]
    marked = sum(any(grid[at].values()) for at in range([*heads, False].index(False)))
    keyed = all(row.find("th") is not None for row in rows) and max(map(len, grid.values())) == 2
    if caption := table.findall("caption"):
        grid[-1] = {0: _text(caption[0])}
    add_table(outline, grid, marked if 0 < marked < len(rows) else 0 if keyed else None)


def _number(element: Element, attribute: str) -> int:
    match = re.match(r"\s*([0-9]{1,6})", element.get(attribute, ""))
    return max(1, int(match[1])) if match else 1
