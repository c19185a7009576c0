"""The values of a chart in a Word or PowerPoint file, as rows."""

from datetime import datetime, timedelta
from typing import Any

from hintgate.corpus.readers.cells import shown
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import parse_xml

_DAY_ZERO = datetime.fromisoformat("1899-12-30")


def add_chart(outline: Outline, xml: bytes) -> None:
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
