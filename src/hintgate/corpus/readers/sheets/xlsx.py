"""Excel workbooks, with each value as it is shown."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any
from zipfile import ZipFile

import lxml.etree
import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from hintgate.corpus import limits
from hintgate.corpus.readers.cells import shown
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import open_package
from hintgate.corpus.readers.sheets.hidden_cells import hidden_cells
from hintgate.corpus.readers.sheets.worksheet import (
    Run,
    Size,
    Worksheet,
    add_sheets,
    leave_out_hidden_sheet,
    rich_text,
)
from hintgate.corpus.readers.sheets.xlsx_parts import add_parts, area_of, cell_runs, relations
from hintgate.corpus.readers.tables.clues import Look

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ROW = re.compile(rb"<(?:\w+:)?row[ >]")
_VALUE = re.compile(rb"</(?:\w+:)?(?:v|is)>")
_RICH = re.compile(rb"vertAlign|rFont")
_NO_FILL = ("FFFFFFFF", "00FFFFFF")


def read_sheets(outline: Outline, content: bytes) -> None:
    with open_package(content, outline.name) as package, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about features that only matter when saving
        book = openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=True, keep_links=False
        )
        visible = [source for source in book.worksheets if source.sheet_state == "visible"]
        rows = 0
        for source in visible:  # a scan refuses a file long before the parser would
            xml = package.read(source._worksheet_path)
            rows += sum(bool(_VALUE.search(row)) for row in _ROW.split(xml))
            limits.require_within(rows, limits.MAX_ROWS, outline.name, "rows")
            del xml
        add_sheets(outline, _sheets(outline, package, book))


def _sheets(outline: Outline, package: ZipFile, book: Any) -> Iterator[Worksheet]:
    size, rich = Size(outline.name), _rich_strings(package)
    for source in book.worksheets:
        if source.sheet_state != "visible":
            leave_out_hidden_sheet(outline, source.title)
            continue
        path = source._worksheet_path
        sheet = Worksheet(source.title, size, hidden=hidden_cells(package.read(path)))
        with package.open(path) as xml:
            parser = _Parser(xml, source, rich)
            _add_cells(sheet, parser, source)
        if parser.uncalculated:
            outline.warnings.append(
                f"{parser.uncalculated} formulas on the sheet {sheet.name!r} have no stored value. "
                "Open and save the file in a spreadsheet program."
            )
        if parser.pictures:
            sheet.left_out["picture"] += parser.pictures
        related = relations(package, path)
        sheet.add_link_formulas(parser.links)
        for link in parser.hyperlinks.hyperlink:
            if link.id in related:
                anchor = f"#{link.location}" if link.location else ""
                sheet.add_link(area_of(link.ref), related[link.id].target + anchor)
        if parser.merged_cells:
            sheet.merges = [area_of(merge.coord) for merge in parser.merged_cells.mergeCell]
        sheet.clues.pinned_rows = _pinned_rows(parser, source)
        add_parts(sheet, package, related.values())
        yield sheet
    for chart in book.chartsheets:
        outline.warnings.append(f"The chart on the sheet {chart.title!r} was left out.")


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's streaming parser, which on its own drops fonts within a text, and formulas."""

    def __init__(self, xml: Any, source: Any, rich: dict[int, list[Run]]) -> None:
        book = source.parent
        super().__init__(
            xml,
            source._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        self._rich = rich
        self.links: dict[tuple[int, int], str] = {}
        self.uncalculated = self.pictures = 0

    def parse_row(self, row: Any) -> Any:
        self.row_dimensions.clear()  # which would be kept for every row
        return super().parse_row(row)

    def parse_cell(self, element: Any) -> Any:
        cell, kind = super().parse_cell(element), element.get("t")
        if kind == "s" and self._rich and cell["value"]:
            cell["runs"] = self._rich.get(int(element.findtext(f"{_MAIN}v")))
        elif kind == "inlineStr" and element.find(f"{_MAIN}is/{_MAIN}r") is not None:
            cell["runs"] = cell_runs(element.find(f"{_MAIN}is"))
        elif kind == "e" and element.get("vm"):  # a picture that is placed in the cell
            cell["value"] = None
            self.pictures += 1
        elif (formula := element.find(f"{_MAIN}f")) is not None:
            links = "HYPERLINK(" in (formula.text or "").upper()
            if links or formula.get("si") in self.shared_formulae:
                text = self.parse_formula(element)
                self.links[cell["row"], cell["column"]] = getattr(text, "text", text)
            elif cell["value"] is None and kind != "str":
                self.uncalculated += 1
        return cell


def _rich_strings(package: ZipFile) -> dict[int, list[Run]]:
    """The shared strings that change their font, by number."""
    names = [name for name in package.namelist() if name.lower().endswith("/sharedstrings.xml")]
    if not names or not _RICH.search(xml := package.read(names[0])):
        return {}
    strings = lxml.etree.iterparse(io.BytesIO(xml), tag=f"{_MAIN}si", resolve_entities=False)
    rich = {}
    for number, (_, string) in enumerate(strings):
        if string.find(f"{_MAIN}r") is not None:
            rich[number] = cell_runs(string)
        string.clear()
    return rich


def _add_cells(sheet: Worksheet, parser: _Parser, source: Any) -> None:
    @cache
    def style(number: int) -> tuple[str, str, Look]:
        cell = ReadOnlyCell(source, 1, 1, None, style_id=number)
        border = cell.border.bottom and cell.border.bottom.style
        look = Look(bool(cell.font.b), _fill(cell.fill), border or "")
        return cell.number_format, cell.font.name or "", look

    for number, row in parser.parse():
        cells: dict[int, str] = {}
        looks: dict[int, Look] = {}
        for cell in (cell for cell in row if cell["value"] is not None):
            code, font, looks[cell["column"]] = style(cell["style_id"] or 0)
            runs = cell.get("runs") or [Run(shown(cell["value"], code))]
            cells[cell["column"]] = rich_text(
                [Run(text, own or font, level) for text, own, level in runs]
            )
        sheet.add_row(number, cells, looks)


def _fill(fill: Any) -> str:
    if fill.tagname != "patternFill":
        return "gradient"
    colour = fill.fgColor
    white = colour.value in _NO_FILL or (colour.type, colour.value, colour.tint) == ("theme", 0, 0)
    return "" if not fill.patternType or white else f"{colour.type} {colour.value} {colour.tint}"


def _pinned_rows(parser: _Parser, source: Any) -> set[int]:
    """The rows that end the frozen rows or the print titles, or have the filter's buttons."""
    views = parser.views.sheetView if hasattr(parser, "views") else []
    panes = [view.pane for view in views if view.pane and "frozen" in (view.pane.state or "")]
    rows = {int(pane.ySplit or 0) for pane in panes}
    if hasattr(parser, "auto_filter") and parser.auto_filter.ref:
        rows.add(area_of(parser.auto_filter.ref).top)
    if titles := getattr(source, "_print_rows", None):
        rows.add(titles.max_row)
    return rows
