"""Converts the simplified blocks of a Word file with Mammoth, and adds them to an outline."""

import io
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from zipfile import ZipFile

import lxml.etree
import lxml.html
import mammoth

from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.word.markup import Element, R, W, find, integer, is_on, new, replace

ITEM_STYLE = "Item"

_BATCH = 200  # blocks at a time, as Mammoth needs many times their size in memory
_RELATIONS = "{http://schemas.openxmlformats.org/package/2006/relationships}"
_LAYOUT = ("tblPr", "tblPrEx", "tblGrid", "tcW", "tcBorders", "tcMar", "shd", "sectPr")


def add_blocks(outline: Outline, blocks: Iterable[Element]) -> None:
    """Add paragraphs and tables. List items come with their labels, so HTML adds none."""
    for are_items, group in groupby(_converted(iter(blocks)), _is_item):
        if are_items:
            scratch = scratch_outline(outline)
            read_html(scratch, _page(group, "div"))
            outline.add("list", scratch.finish()[1])
        else:
            read_html(outline, _page(group))


def scratch_outline(outline: Outline) -> Outline:
    """An empty outline that warns as this one does, for text that is wanted as a string."""
    scratch = Outline(outline.name)
    scratch.warnings = outline.warnings
    return scratch


def _is_item(element: Element) -> bool:
    return bool(element.get("class") == "item")


def _page(elements: Iterable[Element], tag: str | None = None) -> str:
    pieces = []
    for element in elements:
        element.tag = tag or element.tag
        pieces.append(lxml.html.tostring(element, encoding="unicode"))
    return f"<html><body>{''.join(pieces)}</body></html>"


def _converted(blocks: Iterator[Element]) -> Iterator[Element]:
    parser = lxml.html.HTMLParser(huge_tree=True)
    while batch := list(islice(blocks, _BATCH)):
        html = mammoth.convert_to_html(
            _package(batch),
            style_map=f"p.{ITEM_STYLE} => p.item:fresh",
            include_embedded_style_map=False,
        ).value
        yield from lxml.etree.fromstring(f"<html><body>{html}</body></html>", parser)[0]


def _package(blocks: list[Element]) -> io.BytesIO:
    document = lxml.etree.Element(f"{W}document", nsmap={"w": W[1:-1], "r": R[1:-1]})
    lxml.etree.SubElement(document, f"{W}body").extend(blocks)
    lxml.etree.strip_elements(document, *(W + name for name in _LAYOUT))
    for properties in document.findall(f".//{W}trPr"):
        if skipped := integer(properties, "gridBefore"):  # a row that begins further right
            properties.addnext(new("tc", new("tcPr", new("gridSpan", val=str(skipped)))))
        if (header := find(properties, "tblHeader")) is not None and not is_on(header):
            replace(header)
    links = lxml.etree.Element(f"{_RELATIONS}Relationships")
    for address in {link.get(f"{R}id") for link in document.iter(f"{W}hyperlink")}:
        attributes = {"Id": address, "Target": address, "Type": "hyperlink"}
        lxml.etree.SubElement(links, f"{_RELATIONS}Relationship", attributes)
    with ZipFile(file := io.BytesIO(), "w") as package:
        package.writestr("word/document.xml", lxml.etree.tostring(document))
        package.writestr("word/_rels/document.xml.rels", lxml.etree.tostring(links))
    return file
