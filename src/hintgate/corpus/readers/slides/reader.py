"""PowerPoint: each slide's text, tables, charts, diagrams and notes."""

import io
import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from hintgate.corpus import limits
from hintgate.corpus.readers.charts import add_chart
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import open_package, parse_xml
from hintgate.corpus.readers.slides.layout import Box, BoxTable, Span, reading_order
from hintgate.corpus.readers.slides.text import link_address, text_lines
from hintgate.corpus.readers.tables.clues import Clues
from hintgate.corpus.readers.tables.grid import add_table
from hintgate.corpus.readers.typography import address_after

Scale = tuple[float, float]
"""The factor and the offset that turn a group's own coordinates into the slide's."""

_FOOTERS = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
_CHOICES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_PRIVATE_USE = re.compile(r"[\ue000-\uf8ff]")


def read_slides(outline: Outline, content: bytes) -> None:
    open_package(content, outline.name).close()
    slides = Presentation(io.BytesIO(content)).slides
    limits.require_within(len(slides), limits.MAX_PAGES, outline.name, "slides")
    for number, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            outline.warnings.append(f"The hidden slide {number} was left out.")
            continue
        _take_first_choices(slide)
        if _remove_hidden_shapes(slide):
            outline.warnings.append(f"Hidden shapes on slide {number} were left out.")
        outline.move_to(f"slide {number}", new_section=True)
        if (title := slide.shapes.title) is not None and title.has_text_frame:
            heading = " ".join(text_lines(title.element.get_or_add_txBody(), None))
            outline.heading(1, heading)
            if number == 1 and title.placeholder_format.type == PP_PLACEHOLDER.CENTER_TITLE:
                outline.title = heading
        _add_shapes(outline, (shape for shape in slide.shapes if shape != title), number)
        notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
        if notes is not None and (text := _text(notes)):
            outline.add("paragraph", f"Notes: {text}")


def _take_first_choices(slide: Any) -> None:
    """Unwrap what is written twice, such as a box with an equation and a picture of that box."""
    for choices in list(slide.element.cSld.iter(_CHOICES)):
        for chosen in choices.findall("{*}Choice[1]/*"):
            choices.addprevious(chosen)
        choices.getparent().remove(choices)
    for ink in slide.element.xpath(".//p:contentPart"):  # which python-pptx cannot open
        ink.getparent().remove(ink)


def _remove_hidden_shapes(slide: Any) -> bool:
    hidden = slide.element.xpath(".//p:spTree//*[*/p:cNvPr[@hidden='1' or @hidden='true']]")
    for shape in hidden:
        shape.getparent().remove(shape)
    return bool(hidden)


def _add_shapes(outline: Outline, shapes: Iterable[Any], number: int) -> None:
    boxes, pictures = [], []
    for drawn, (shape, across, down) in enumerate(_placed(shapes, (1, 0), (1, 0))):
        if shape.has_text_frame and (text := _text(shape)):
            boxes.append(Box(shape, drawn, across, down, text, _style(shape)))
        elif shape.element.tag.endswith("}graphicFrame"):
            boxes.append(Box(shape, drawn, across, down))
        elif shape.element.tag.endswith("}pic"):
            pictures.append(Box(shape, drawn, across, down))
    tables = [box for box in boxes if getattr(box.shape, "has_table", False)]
    if any(_lies_on(picture, table) for table in tables for picture in pictures):
        outline.warnings.append(f"Pictures that lie on a table on slide {number} were left out.")
    bodies = (body for table in tables for body in table.shape.element.iterfind(".//{*}txBody"))
    cells = (line for body in bodies for line in text_lines(body, None))
    if any(map(_PRIVATE_USE.search, (*(box.text for box in boxes), *cells))):
        outline.warnings.append(f"Some symbols on slide {number} could not be read.")
    for item in reading_order(boxes):
        if isinstance(item, BoxTable):
            rows = ({at: box.text for at, box in row.items()} for row in item.rows)
            add_table(outline, dict(enumerate(rows)), 1)
        elif item.text:
            several = len(item.shape.element.xpath("p:txBody/a:p[a:r]")) > 1
            outline.add("list" if several else "paragraph", item.text)
        else:
            _add_frame(outline, item.shape, number)


def _add_frame(outline: Outline, shape: Any, number: int) -> None:
    if getattr(shape, "has_table", False):
        _add_table(outline, shape.table)
    elif getattr(shape, "has_chart", False):
        add_chart(outline, shape.chart.part.blob)
    elif diagrams := shape.element.xpath(".//*[local-name()='relIds']/@r:dm"):
        for relation in diagrams:
            texts = parse_xml(shape.part.related_part(relation).blob).iterfind(".//{*}pt/{*}t")
            outline.add(
                "list", "\n".join(line for body in texts for line in text_lines(body, None))
            )
    else:
        outline.warnings.append(f"An embedded object on slide {number} was left out.")


def _placed(shapes: Iterable[Any], across: Scale, down: Scale) -> Iterator[tuple[Any, Span, Span]]:
    """The shapes, taken out of their groups, with where they are on the slide."""
    for shape in shapes:
        if shape.is_placeholder and shape.placeholder_format.type in _FOOTERS:
            continue
        wide, high = _span(shape.left, shape.width, across), _span(shape.top, shape.height, down)
        if isinstance(shape, GroupShape):
            origin, size = shape.element.chOff, shape.element.chExt
            scales = _scale(wide, origin.x, size.cx), _scale(high, origin.y, size.cy)
            yield from _placed(shape.shapes, *scales)
        else:
            yield shape, wide, high


def _span(start: int | None, size: int | None, scale: Scale) -> Span:
    factor, offset = scale
    first = (start or 0) * factor + offset
    return first, first + (size or 0) * factor


def _scale(span: Span, origin: int, size: int) -> Scale:
    factor = (span[1] - span[0]) / size if size else 1
    return factor, span[0] - origin * factor


def _lies_on(picture: Box, table: Box) -> bool:
    spans = ((picture.across, table.across), (picture.down, table.down))
    within = all(outer[0] < sum(inner) / 2 < outer[1] for inner, outer in spans)
    return within and picture.drawn > table.drawn


def _text(shape: Any) -> str:
    if (body := shape.element.txBody) is None:
        return ""
    inherited = []
    if shape.is_placeholder and hasattr(shape.part, "slide_layout"):
        in_layout = f".//p:sp[p:nvSpPr//p:ph/@idx={shape.placeholder_format.idx}]//a:lstStyle"
        inherited = shape.part.slide_layout.element.xpath(in_layout)
    text = "\n".join(text_lines(body, shape.part, inherited))
    address = link_address(shape.element.find("*/{*}cNvPr"), shape.part)
    return text and text + address_after(text, address)


def _style(shape: Any) -> Hashable:
    """What sets a heading or a label apart from other text, colours aside."""
    run = shape.element.find("{*}txBody/{*}p/{*}r/{*}rPr")
    usual = shape.element.find("{*}txBody/{*}p/{*}pPr/{*}defRPr")
    font = {**({} if usual is None else usual.attrib), **({} if run is None else run.attrib)}
    role = shape.placeholder_format.type if shape.is_placeholder else None
    filled = shape.element.find("{*}spPr/{*}solidFill") is not None
    return role, filled, font.get("sz"), font.get("b") in ("1", "true")


def _add_table(outline: Outline, table: Any) -> None:
    grid: dict[int, dict[int, str]] = {at: {} for at in range(len(table.rows))}
    width, merged = len(table.columns), set[int]()
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            if not cell.is_spanned:
                down = cell.span_height if cell.is_merge_origin else 1
                across = cell.span_width if cell.is_merge_origin else 1
                text = "\n".join(text_lines(cell.text_frame._txBody, table.part))
                for at in range(top, min(top + down, len(grid))):
                    grid[at] |= dict.fromkeys(range(left, min(left + across, width)), text)
                    if across > 1 and text:
                        merged.add(at)
    add_table(outline, grid, clues=Clues(merged_rows=merged))
