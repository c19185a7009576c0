"""What an Excel file keeps beside a sheet: notes, drawings, check boxes and defined tables."""

from collections.abc import Iterable
from typing import Any
from zipfile import ZipFile

import lxml.etree
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries

from hintgate.corpus.readers.packages import parse_xml
from hintgate.corpus.readers.sheets.worksheet import Run, Worksheet, rich_text
from hintgate.corpus.readers.tables.clues import Area, DefinedTable

_LEVELS = {"superscript": 1, "subscript": -1}
# A control's corner is given in pixels from a cell's. These are the usual sizes of a cell.
_ROW_PIXELS = 20
_COLUMN_PIXELS = 64


def area_of(reference: str) -> Area:
    return Area(*(edge or 1 for edge in range_boundaries(reference)))


def relations(package: ZipFile, path: str) -> dict[str, Any]:
    listed = get_rels_path(path)
    found = get_dependents(package, listed) if listed in package.NameToInfo else []
    return {relation.id: relation for relation in found}


def cell_runs(string: Any) -> list[Run]:
    """The runs of a cell's or a note's text, without the readings that Japanese text carries."""

    def stated(run: Any, name: str) -> str:
        element = run.find(f"{{*}}rPr/{{*}}{name}")
        return "" if element is None else str(element.get("val", ""))

    return [
        Run(
            run.findtext("{*}t", ""), stated(run, "rFont"), _LEVELS.get(stated(run, "vertAlign"), 0)
        )
        for run in (string, *string.iterfind("{*}r"))
    ]


def add_parts(sheet: Worksheet, package: ZipFile, related: Iterable[Any]) -> None:
    notes: dict[str, str] = {}
    threads: dict[str, list[str]] = {}
    for kind, path in dict.fromkeys(
        (part.Type.rpartition("/")[2], part.target) for part in related
    ):
        if path not in package.NameToInfo:
            continue
        if kind == "comments":
            for note in parse_xml(package.read(path)).iterfind(".//{*}comment/{*}text"):
                notes[note.getparent().get("ref")] = rich_text(cell_runs(note))
        elif kind == "threadedComment":
            for comment in parse_xml(package.read(path)).iterfind("{*}threadedComment"):
                threads.setdefault(comment.get("ref"), []).append(comment.findtext("{*}text", ""))
        elif kind == "table":
            table = parse_xml(package.read(path))
            defined = DefinedTable(area_of(table.get("ref")), table.get("headerRowCount") != "0")
            sheet.clues.tables.setdefault(defined.area.top, []).append(defined)
        elif kind == "drawing":
            _add_drawing(sheet, parse_xml(package.read(path)))
        elif kind == "vmlDrawing":
            _add_check_boxes(sheet, package.read(path))
        elif kind in ("oleObject", "package", "control"):
            sheet.left_out["embedded object"] += 1
    # A thread is also saved as a note, with a notice for older versions of Excel.
    for reference, texts in ({at: [text] for at, text in notes.items()} | threads).items():
        area = area_of(reference)
        for text in texts:
            sheet.add_note(area.top, area.left, text)


def _add_drawing(sheet: Worksheet, drawing: Any) -> None:
    lxml.etree.strip_elements(drawing, "{*}Fallback")
    for anchor in drawing.iter("{*}twoCellAnchor", "{*}oneCellAnchor", "{*}absoluteAnchor"):
        row = int(anchor.findtext("{*}from/{*}row", "0")) + 1
        column = int(anchor.findtext("{*}from/{*}col", "0")) + 1
        for shape in anchor.iter("{*}sp", "{*}pic", "{*}graphicFrame"):
            kind = lxml.etree.QName(shape).localname
            text = "\n".join(map(_paragraph, shape.iterfind("{*}txBody/{*}p"))).strip()
            if kind == "pic":
                sheet.left_out["picture"] += 1
            elif kind == "graphicFrame":
                sheet.left_out["diagram" if shape.find(".//{*}chart") is None else "chart"] += 1
            elif not text or shape.find(".//{*}compatExt") is not None:
                continue  # a control's double, which is read from the older drawing
            elif _is_hidden(shape):
                sheet.left_out["hidden text box"] += 1
            else:
                sheet.add_note(row, column, text, floats=True)


def _is_hidden(shape: Any) -> bool:
    owners = (shape, *shape.iterancestors("{*}grpSp"))
    names = (name for owner in owners for name in owner.iterfind("*/{*}cNvPr"))
    return any(name.get("hidden") in ("1", "true") for name in names)


def _paragraph(paragraph: Any) -> str:
    runs = []
    for run in paragraph.iterchildren("{*}r", "{*}fld", "{*}br"):
        style, font = run.find("{*}rPr"), run.find("{*}rPr/{*}latin")
        height = 0 if style is None else float(style.get("baseline", "0").rstrip("%"))
        name = "" if font is None else font.get("typeface", "")
        runs.append(Run(run.findtext("{*}t", "\n"), name, (height > 0) - (height < 0)))
    return rich_text(runs)


def _add_check_boxes(sheet: Worksheet, vml: bytes) -> None:
    if b"Checkbox" not in vml and b"Radio" not in vml:
        return
    lenient = lxml.etree.XMLParser(recover=True, resolve_entities=False)  # Excel writes <br>
    for control in lxml.etree.fromstring(vml, lenient).iter("{*}ClientData"):
        shape = control.getparent()
        hidden = "visibility:hidden" in shape.get("style", "").replace(" ", "")
        if control.get("ObjectType") not in ("Checkbox", "Radio") or hidden:
            continue
        corners = map(int, control.findtext("{*}Anchor").split(","))
        left, indent, top, drop, right, _, bottom, overhang = corners
        middle = (
            top + bottom + min(drop / _ROW_PIXELS, 0.9) + min(overhang / _ROW_PIXELS, 0.9)
        ) / 2
        column = left + (right > left and indent > 0.75 * _COLUMN_PIXELS)
        label = "".join(text for box in shape.iterfind("{*}textbox") for text in box.itertext())
        mark = "☑" if control.findtext("{*}Checked", "").strip() == "1" else "☐"
        sheet.add_text(int(middle) + 1, column + 1, f" {mark} {label}")
