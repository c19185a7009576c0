"""OpenDocument texts and presentations."""

from collections.abc import Iterator
from functools import cache, partial
from typing import IO
from zipfile import ZipFile

import lxml.etree

from hintgate.corpus import limits
from hintgate.corpus.readers.opendocument.slides import add_slide
from hintgate.corpus.readers.opendocument.styles import Element, Styles, attributes, name_of
from hintgate.corpus.readers.opendocument.text import TextWriter
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import open_package, parse_xml
from hintgate.corpus.readers.rich_text.stories import read_stories, warn_of
from hintgate.errors import InvalidInput, TooLarge

_CONTENT, _STYLES, _MANIFEST = "content.xml", "styles.xml", "META-INF/manifest.xml"
_SMALL_PART_BYTES = 2**20
_MAX_EXPANSION = 200


def read_opendocument(outline: Outline, content: bytes) -> None:
    name = outline.name
    with open_package(content, name) as package:
        parts = [part for part in package.infolist() if part.filename.endswith(".xml")]
        allowed = _SMALL_PART_BYTES + _MAX_EXPANSION * len(content)
        if sum(part.file_size for part in parts) > allowed:
            cause = f"{name} unpacks to more than {_MAX_EXPANSION} times its size."
            raise TooLarge(cause, "Split it up.")
        if _MANIFEST in package.NameToInfo and b"encryption-data" in package.read(_MANIFEST):
            raise InvalidInput(f"{name} is protected by a password.", "Save a copy without one.")
        styles = Styles()
        writer = TextWriter(name, styles, cache(partial(_formula, package)))
        margins = list(_read_styles(package, styles, writer))
        blocks, slides = [], 0
        with package.open(_CONTENT) as xml:
            for kind, element in _body(xml, styles):
                if kind == "text":
                    blocks.append(writer.block(element))
                elif name_of(element) == "page":
                    limits.require_within(slides := slides + 1, limits.MAX_PAGES, name, "slides")
                    add_slide(outline, element, slides, styles, writer)
    if blocks:
        read_stories(outline, margins, "".join(blocks))
    warn_of(outline, writer.left_out)


def _read_styles(package: ZipFile, styles: Styles, writer: TextWriter) -> Iterator[str]:
    """Add the shared styles, and yield the page headers and footers that are kept with them."""
    if _STYLES not in package.NameToInfo:
        return
    root = parse_xml(package.read(_STYLES))
    for group in root.iterchildren("{*}styles", "{*}automatic-styles"):
        styles.add(group)
    for part in root.iterfind("{*}master-styles/{*}master-page/*"):
        shown = attributes(part).get("display") != "false"
        if shown and name_of(part).startswith(("header", "footer")):
            yield writer.blocks(part)


def _body(xml: IO[bytes], styles: Styles) -> Iterator[tuple[str, Element]]:
    """The kind of document with each outermost block, of which one at a time is in memory."""
    tags = [f"{{*}}{name}" for name in ("automatic-styles", "body", "p", "h", "table", "page")]
    for _, element in lxml.etree.iterparse(xml, tag=tags, resolve_entities=False):
        parent = element.getparent()
        if name_of(element) == "automatic-styles":
            styles.add(element)
        elif name_of(element) == "body":
            yield from ((name_of(document), block) for document in element for block in document)
        elif parent.getparent() is not None and name_of(parent.getparent()) == "body":
            while (earlier := parent[0]) is not element:
                yield name_of(parent), earlier
                earlier.clear()
                parent.remove(earlier)


def _formula(package: ZipFile, address: str) -> str:
    """An embedded formula as its author typed it, such as `{a} over {b}`."""
    part = f"{address.removeprefix('./').rstrip('/')}/{_CONTENT}"
    root = parse_xml(package.read(part)) if part in package.NameToInfo else None
    if root is None or name_of(root) != "math":
        return ""
    return " ".join((root.findtext(".//{*}annotation") or "").split())
