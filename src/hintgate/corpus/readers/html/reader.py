"""HTML, without its navigation and scripts."""

import re
from collections.abc import Callable, Iterator
from functools import cache

import lxml.etree
import lxml.html

from hintgate.corpus.readers.html import inline
from hintgate.corpus.readers.html.elements import HEADINGS, Element, replace_with, text_of
from hintgate.corpus.readers.html.icons import UNNAMED, name_icons
from hintgate.corpus.readers.html.lists import item_lines, item_numbers
from hintgate.corpus.readers.html.mathml import write_math
from hintgate.corpus.readers.html.notes import mark_references, place_notes
from hintgate.corpus.readers.html.tables import add_html_table, holds_data
from hintgate.corpus.readers.outline import Outline, tidy

_UNREAD = """
    //script|//style|//noscript|//template|//nav|//iframe|//datalist|//del|//s|//rt|//rp
    |//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']
    |//title[not(parent::svg)]|//a[contains(@class, 'headerlink')]
    |//span[@class='katex-html']|//img[contains(@class, 'math-fallback')]
    |//footer[not(ancestor::article or ancestor::main or ancestor::section or ancestor::blockquote
        or descendant-or-self::*[contains(@class, 'footnote') or @role='doc-endnotes'])]
"""
_WITH_BOLD = "//p[b or strong][not(ancestor::td or ancestor::th or ancestor::li)]"
_HIDDEN = "//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
_EXPANDABLE = re.compile(r"tab|panel|collaps|accordion|faq|answer|toggle|until-found", re.I)
_MENU = re.compile(r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?)(?:$|[\s_-])")
_BLOCKS = frozenset(
    """
    address article aside blockquote body caption center dd details div dl fieldset figcaption
    figure footer head header hr li main p section summary tbody td tfoot th thead tr
    """.split()  # noqa: SIM905
)
_LIKE_A_HEADING = re.compile(r".{2,100}[^.:,;。：]")
_CONTROLS = re.compile(
    r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0*(?:1?[0-8bcef]|1[9ad])|0*(?:[0-8]|1[124-9]|2\d|3[01]));",
    re.IGNORECASE,
)


def read_html(outline: Outline, markup: str) -> None:
    if (root := _parse(markup)) is None:
        return
    title, base = root.findtext("head/title"), inline.base_address(root)
    for heading in root.iter(*HEADINGS):
        heading.set("id", _anchor(heading))
    _drop_unseen(root)
    _mark_bold(root)
    if any(map(text_of, root.iter("text"))):
        outline.warnings.append("The text inside SVG drawings was left out.")
    is_data = cache(holds_data)
    if nameless := _write_out(root, base, is_data):
        outline.warnings.append(
            f"Pictures with no name were left out of {nameless} of the table cells, "
            f"which read {UNNAMED}."
        )
    mains = root.xpath("//main|//*[@role='main']")
    content = mains[0] if len(mains) == 1 and text_of(mains[0]) else root
    if len(root.findall(".//h1")) == 1 and (heading := content.find(".//h1")) is not None:
        title = text_of(heading)
    outline.title = outline.title or title
    _TextWalker(outline, is_data).walk(content)


def fragment_text(markup: str, in_cell: bool = False) -> str:
    """The words of a piece of HTML on one line. Only in a table's cell do links keep addresses."""
    root = _parse(f"<table><tr><td>{markup}" if in_cell else f"<div>{markup}")
    _drop_unseen(root, furniture=False)
    _write_out(root, "" if in_cell else None, lambda _: True)
    return text_of(root)


def _parse(markup: str) -> Element:
    # lxml parses control characters but cannot write them back. A few of them are white space.
    markup = _CONTROLS.sub(lambda found: " " if found[0] in "\v\f" else "", markup)
    # As bytes in a stated encoding, since lxml refuses text that declares one of its own.
    parser = lxml.html.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    return lxml.etree.fromstring(markup.encode(), parser)


def _drop_unseen(root: Element, furniture: bool = True) -> None:
    inline.apply_styles(root)
    for formula in root.xpath("//script[starts-with(@type, 'math/tex')]"):
        replace_with(formula, formula.text or "")
    unseen = root.xpath(_UNREAD if furniture else "//script|//style|//del|//s")
    for element in (*unseen, *_hidden(root), *(_menus(root) if furniture else ())):
        if element.getparent() is not None:
            element.drop_tree()


def _mark_bold(root: Element) -> None:
    """Make a heading of a short paragraph all in bold, and a header of such a cell."""
    for paragraph in root.xpath(_WITH_BOLD):
        words, bold = text_of(paragraph), "".join(map(text_of, paragraph.xpath("b|strong")))
        all_bold = words.replace(" ", "") == bold.replace(" ", "")
        links_out = paragraph.xpath(".//a[contains(@href, ':')]")
        if all_bold and _LIKE_A_HEADING.fullmatch(words) and not links_out:
            paragraph.tag = "h7"
            paragraph.set("id", _anchor(paragraph))
    for cell in root.xpath("//td[.//b or .//strong]"):
        bold = "".join(cell.xpath(".//text()[ancestor::b or ancestor::strong]"))
        if bold.split() == cell.text_content().split() and bold.strip():
            cell.tag = "th"


def _write_out(root: Element, base: str | None, is_data: Callable[[Element], bool]) -> int:
    """Turn all that is within a line into text. Returns how many cells hold a nameless picture.

    Links keep their addresses unless `base` is None.
    """
    for table in root.iter("table"):
        is_data(table)  # judged while its links are still links
    write_math(root)
    inline.write_fields(root)
    nameless = name_icons(root, is_data)
    references = mark_references(root)
    if base is not None:
        inline.write_addresses(root, base)
    inline.flatten(root)
    place_notes(references)
    return nameless


def _anchor(heading: Element) -> str:
    """The name by which an address opens the page at this heading, if there is one."""
    places = [heading, *heading.iterdescendants("a", "span")]
    opening = heading
    for _ in range(3):  # a section may open with a header that holds the heading
        before = opening.getprevious()
        while before is not None and before.tag in ("a", "span", "p") and _is_marker(before):
            places += before.iter()
            before = before.getprevious()
        opening = opening.getparent()
        if before is not None or opening is None or (opening.text or "").strip():
            break
        if opening.tag in ("section", "article", "a") or "sect" in opening.get("class", ""):
            places.insert(1 if opening.tag == "section" else len(places), opening)
    return next(filter(None, (place.get("id") or place.get("name") for place in places)), "")


def _is_marker(element: Element) -> bool:
    return not (element.text_content().strip() or (element.tail or "").strip())


class _TextWalker:
    """Gathers running text until a block ends it."""

    def __init__(self, outline: Outline, is_data: Callable[[Element], bool]) -> None:
        self._outline = outline
        self._is_data = is_data
        self._buffer: list[str] = []
        self._numbers: dict[Element, str] = {}
        self._number = ""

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
        if tag in HEADINGS:
            self._flush().heading(HEADINGS[tag], text_of(element), anchor=element.get("id", ""))
        elif tag == "pre":
            for gap in element.iter("br"):
                gap.text = "\n"
            self._flush().add("code", element.text_content())
        elif tag in ("ul", "ol") and element.find(".//table") is None:
            self._flush().add("list", "\n".join(item_lines(element)))
        elif tag in ("ul", "ol"):
            self._flush()
            self._numbers |= item_numbers(element)
            self.walk(element)
        elif element in self._numbers:
            self._flush()
            self._number = f"{self._numbers[element]} "
            self.walk(element)
            self._number = ""
        elif tag == "table" and self._is_data(element):
            add_html_table(self._flush(), element, self._cell_text)
        elif tag == "dt":
            self._flush()
            self._buffer.append(f"{text_of(element).rstrip(':')}: ")
        elif tag in _BLOCKS or tag == "table":
            if not "".join(self._buffer).rstrip(" ").endswith(":") or tag not in ("dd", "p"):
                self._flush()
            self.walk(element)
        elif tag == "textarea":
            self._buffer.append(f" {element.text_content()} ")
        elif isinstance(tag, str):
            self._children(element)

    def _cell_text(self, cell: Element) -> str:
        """The cell's words. A table inside it is read row by row, and kept within brackets."""
        for table in cell.findall(".//table") if len(cell) else ():
            if cell not in table.iterancestors():
                continue  # it was read with the table around it
            inner = Outline(self._outline.name)
            _TextWalker(inner, self._is_data)._element(table)
            rows = list(filter(None, inner.finish()[1].splitlines()))
            self._outline.warnings += inner.warnings
            replace_with(table, f" ({' | '.join(rows)}) " if rows[1:] else f" {''.join(rows)} ")
        return text_of(cell)

    def _flush(self) -> Outline:
        if (text := "".join(self._buffer)).strip():
            self._outline.add("paragraph", self._number + text.lstrip())
            self._number = ""
        self._buffer.clear()
        return self._outline


def _hidden(root: Element) -> Iterator[Element]:
    """The hidden elements, except those that a reader can expand, such as a tab or an answer."""
    controlled = {id_ for listed in root.xpath("//@aria-controls") for id_ in listed.split()}
    for element in root.xpath(_HIDDEN):
        marks = " ".join(element.xpath("@role|@class|@id|@hidden|../@class"))
        unfolds = element.get("id") in controlled or _EXPANDABLE.search(marks)
        if not unfolds and element.find("math") is None:  # hidden in favour of a picture of it
            yield element


def _menus(root: Element) -> Iterator[Element]:
    """The elements that are named like a menu and are nearly all links."""
    for element in root.iter("div", "ul", "header", "aside"):
        named = f"{element.get('id', '')} {element.get('class', '')}".lower()
        if "footnote" not in named and (element.tag in ("header", "aside") or _MENU.search(named)):
            linked = sum(len(tidy(link.text_content())) for link in element.iter("a"))
            if linked > 0.6 * len(tidy(element.text_content())) and element.find(".//h1") is None:
                yield element


def _spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")
