"""PowerPoint: each slide's text, tables, charts, diagrams and notes."""

import io
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from hintgate.corpus import limits
from hintgate.corpus.readers.cells import shown
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import open_package, parse_xml
from hintgate.corpus.readers.tables import add_table

_FOOTERS = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
_DAY_ZERO = datetime.fromisoformat("1899-12-30")


def read_slides(outline: Outline, content: bytes) -> None:
    open_package(content, outline.name).close()
    slides = Presentation(io.BytesIO(content)).slides
    limits.require_within(len(slides), limits.MAX_PAGES, outline.name, "slides")
    for number, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            outline.warnings.append(f"The hidden slide {number} was left out.")
            continue
        if _remove_hidden_shapes(slide):
            outline.warnings.append(f"Hidden shapes on slide {number} were left out.")
        outline.move_to(f"slide {number}", new_section=True)
        if (title := slide.shapes.title) is not None:
            outline.heading(1, title.text)
            if number == 1 and title.placeholder_format.type == PP_PLACEHOLDER.CENTER_TITLE:
                outline.title = title.text
        _add_shapes(outline, (shape for shape in slide.shapes if shape != title))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            outline.add("paragraph", f"Notes: {notes.text}")


def _remove_hidden_shapes(slide: Any) -> bool:
    hidden = slide.element.xpath(".//p:spTree//*[*/p:cNvPr[@hidden='1' or @hidden='true']]")
    for shape in hidden:
        shape.getparent().remove(shape)
    return bool(hidden)


def _add_shapes(outline: Outline, shapes: Iterable[Any]) -> None:
    for shape in sorted(shapes, key=_order):
        if isinstance(shape, GroupShape):
            _add_shapes(outline, shape.shapes)
        elif shape.is_placeholder and shape.placeholder_format.type in _FOOTERS:
            continue
        elif shape.has_text_frame:
            lines = [line.text for line in shape.text_frame.paragraphs if line.text.strip()]
            outline.add("list" if len(lines) > 1 else "paragraph", "\n".join(lines))
        elif getattr(shape, "has_table", False):
            _add_table(outline, shape.table)
        elif getattr(shape, "has_chart", False):
            _add_chart(outline, shape.chart.part.blob)
        else:
            for relation in shape.element.xpath(".//*[local-name()='relIds']/@r:dm"):
                texts = parse_xml(shape.part.related_part(relation).blob).iterfind(".//{*}p")
                outline.add("list", "\n".join("".join(node.itertext()) for node in texts))


def _order(shape: Any) -> tuple[int, ...]:
    """A sort key. Placeholders are numbered in reading order, a column's heading first."""
    if shape.is_placeholder:
        return 0, shape.placeholder_format.idx
    return 1, shape.top or 0, shape.left or 0


def _add_table(outline: Outline, table: Any) -> None:
    grid: dict[int, dict[int, str]] = {at: {} for at in range(len(table.rows))}
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            if not cell.is_spanned:
                down = cell.span_height if cell.is_merge_origin else 1
                across = cell.span_width if cell.is_merge_origin else 1
                for at in range(top, min(top + down, len(grid))):
                    grid[at] |= dict.fromkeys(range(left, left + across), cell.text)
    add_table(outline, grid)


def _add_chart(outline: Outline, xml: bytes) -> None:
    """Add the values cached in the chart's XML, as python-pptx does not know every kind."""
    chart = parse_xml(xml)
    title = chart.iterfind("{*}chart/{*}title//{*}t")
    outline.heading(2, "".join(node.text or "" for node in title))
    lines: dict[tuple[int, str], list[str]] = {}
    for series in chart.iter("{*}ser"):
        name = series.findtext("{*}tx//{*}v")
        labels = _points(series, "cat") or _points(series, "xVal")
        for at, value in (_points(series, "val") or _points(series, "yVal")).items():
            cell = f"{name}: {value}" if name else value
            lines.setdefault((at, labels.get(at, "")), []).append(cell)
    for (_, label), cells in sorted(lines.items()):
        outline.add("row", "; ".join(filter(None, [label, *cells])))
    outline.close(2)


def _points(series: Any, axis: str) -> dict[int, str]:
    code = series.findtext(f"{{*}}{axis}//{{*}}formatCode")
    points: dict[int, str] = {}
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        text = point.findtext("{*}v") or ""
        if code and text.replace(".", "", 1).lstrip("-").isdigit():
            dated = "yy" in code.lower()
            text = shown(_DAY_ZERO + timedelta(float(text)) if dated else float(text), code)
        at = int(point.get("idx"))
        points[at] = f"{text} {points[at]}" if at in points else text  # the outer of two levels
    return points
