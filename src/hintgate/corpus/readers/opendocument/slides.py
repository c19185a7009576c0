"""A slide of an OpenDocument presentation: its title, boxes, tables and notes."""

import re
from collections.abc import Iterator

from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.opendocument.styles import Element, Styles, attributes, name_of
from hintgate.corpus.readers.opendocument.text import TextWriter
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.slides.layout import Box, BoxTable, Span, reading_order
from hintgate.corpus.readers.tables.grid import add_table

_FOOTERS = ("page-number", "footer", "header", "date-time")
_LENGTH = re.compile(r"(-?\d{0,9}\.?\d{1,20})(cm|mm|in|pt|pc)")
_EMU = {"cm": 360_000, "mm": 36_000, "in": 914_400, "pt": 12_700, "pc": 152_400}


def add_slide(
    outline: Outline, page: Element, number: int, styles: Styles, writer: TextWriter
) -> None:
    style = styles.of("drawing-page", attributes(page).get("style-name", ""))
    if style.get("visibility") == "hidden":
        outline.warnings.append(f"The hidden slide {number} was left out.")
        return
    outline.move_to(f"slide {number}", new_section=True)
    boxes, titles = [], []
    for drawn, shape in enumerate(_shapes(page)):
        role, html = attributes(shape).get("class"), writer.block(shape)
        if role == "title":
            titles.append(_text(outline, html))
        elif html.startswith("<table"):
            boxes.append(Box(html, drawn, *_extent(shape)))
        elif role not in _FOOTERS and (text := _text(outline, html)):
            boxes.append(Box(html, drawn, *_extent(shape), text, _look(shape, styles)))
    outline.heading(1, " ".join(titles))
    if number == 1 and any(attributes(shape).get("class") == "subtitle" for shape in page):
        outline.title = " ".join(titles)
    for item in reading_order(boxes):
        if isinstance(item, BoxTable):
            rows = ({at: box.text for at, box in row.items()} for row in item.rows)
            add_table(outline, dict(enumerate(rows)), 1)
        elif item.text:
            outline.add("list" if "\n" in item.text else "paragraph", item.text)
        else:
            read_html(outline, item.shape)
    frames = page.iterfind("{*}notes/{*}frame")
    notes = writer.blocks(frame for frame in frames if attributes(frame).get("class") == "notes")
    if text := _text(outline, notes):
        outline.add("paragraph", f"Notes: {text}")


def _shapes(group: Element) -> Iterator[Element]:
    for shape in group:
        if name_of(shape) in ("g", "a") and attributes(shape).get("display") != "none":
            yield from _shapes(shape)
        elif name_of(shape):
            yield shape


def _text(outline: Outline, html: str) -> str:
    scratch = Outline(outline.name)
    scratch.warnings = outline.warnings
    read_html(scratch, f"<html><body>{html}</body></html>")
    return scratch.finish()[1].replace("\n\n", "\n")


def _extent(shape: Element) -> tuple[Span, Span]:
    own = attributes(shape)
    moved = _lengths(own.get("transform", "").partition("translate")[2])
    corner = _lengths(f"{own.get('x', '')} {own.get('y', '')}")
    left, top, *_ = *corner, *moved, 0, 0
    width, height, *_ = *_lengths(f"{own.get('width', '')} {own.get('height', '')}"), 0, 0
    return (left, left + width), (top, top + height)


def _lengths(text: str) -> list[float]:
    return [float(amount) * _EMU[unit] for amount, unit in _LENGTH.findall(text)]


def _look(shape: Element, styles: Styles) -> tuple[str | None, ...]:
    span = next(shape.iter("{*}span"), shape)
    style = styles.of("text", attributes(span).get("style-name", ""))
    return style.get("font-size"), style.get("font-weight"), style.get("color")
