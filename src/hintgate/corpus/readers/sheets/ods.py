"""The sheets of an OpenDocument spreadsheet, whose cells hold their text as it is shown."""

import re
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import lxml.etree

from hintgate.corpus.readers.cells import shown
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import open_package, parse_xml
from hintgate.corpus.readers.sheets.ods_styles import DRAW, OFFICE, STYLE, TABLE, Styles
from hintgate.corpus.readers.sheets.worksheet import (
    Size,
    Worksheet,
    add_sheets,
    leave_out_hidden_sheet,
)
from hintgate.corpus.readers.tables.clues import Area, Look
from hintgate.errors import InvalidInput

_SHEET, _ROW, _COLUMN, _CELL = (f"{TABLE}table{part}" for part in ("", "-row", "-column", "-cell"))
_STYLE, _SHAPES, _RANGE = f"{STYLE}style", f"{TABLE}shapes", f"{TABLE}database-range"
_SETTING = "{urn:oasis:names:tc:opendocument:xmlns:config:1.0}name"
_FIRST_CELL = re.compile(r"\$?('(?:[^']|'')*'|[^.']*)\.\$?[A-Z]+\$?(\d+)")
_STORED = ("value", "date-value", "time-value", "boolean-value", "string-value")
_LAST_COLUMN = 16_384
_LONGEST_HIDDEN_GAP = 100


def read_ods(outline: Outline, content: bytes) -> None:
    add_sheets(outline, _sheets(outline, content))


def _sheets(outline: Outline, content: bytes) -> list[Worksheet]:
    with open_package(content, outline.name) as package:
        manifest = "META-INF/manifest.xml"
        if manifest in package.NameToInfo and b"encryption-data" in package.read(manifest):
            cause = f"{outline.name} is protected by a password."
            raise InvalidInput(cause, "Save a copy without one.")
        styles = Styles()
        for style in _found(package, "styles.xml", _STYLE):
            styles.add(style)
        with package.open("content.xml") as xml:
            sheets = _read(outline, xml, styles)
        for view in _found(package, "settings.xml", "{*}config-item-map-entry"):
            settings = {item.get(_SETTING): item.text for item in view}
            if view.get(_SETTING) in sheets and settings.get("VerticalSplitMode") == "2":
                frozen = int(settings.get("VerticalSplitPosition") or 0)
                sheets[view.get(_SETTING)].clues.pinned_rows.add(frozen)
    return list(sheets.values())


def _found(package: ZipFile, path: str, tag: str) -> Any:
    return parse_xml(package.read(path)).iter(tag) if path in package.NameToInfo else []


def _read(outline: Outline, xml: Any, styles: Styles) -> dict[str, Worksheet]:
    size = Size(outline.name)
    sheets: dict[str, Worksheet] = {}
    reader: _SheetReader | None = None
    tags = (_STYLE, _SHEET, _COLUMN, _ROW, _SHAPES, _RANGE)
    for event, element in lxml.etree.iterparse(
        xml, ("start", "end"), tag=tags, resolve_entities=False
    ):
        if element.tag == _SHEET and element.getparent().tag == f"{OFFICE}spreadsheet":
            name = element.get(f"{TABLE}name", "")
            if event == "end" and reader:
                sheets[name if name not in sheets else f"{name} {len(sheets)}"] = reader.finish()
            if event == "end":
                reader = None
            elif styles.get(element.get(f"{TABLE}style-name"), "display") == "false":
                leave_out_hidden_sheet(outline, name)
            else:
                reader = _SheetReader(Worksheet(name, size), styles)
        elif event == "start":
            continue
        elif element.tag == _STYLE:
            styles.add(element)
        elif element.tag == _RANGE:
            _pin_filter(sheets, element)
        else:
            if reader:
                reader.add(element)
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
    return sheets


def _pin_filter(sheets: dict[str, Worksheet], element: Any) -> None:
    first = _FIRST_CELL.match(element.get(f"{TABLE}target-range-address", ""))
    has_buttons = element.get(f"{TABLE}display-filter-buttons") == "true"
    if first and has_buttons and (sheet := sheets.get(first[1].strip("'").replace("''", "'"))):
        sheet.clues.pinned_rows.add(int(first[2]))


class _SheetReader:
    """Rows and cells say how often they repeat: a sheet may end in a million blank rows."""

    def __init__(self, sheet: Worksheet, styles: Styles) -> None:
        self._sheet, self._styles = sheet, styles
        self._row = 1
        self._columns: list[tuple[str | None, bool]] = []  # each one's style, and if it is hidden
        self._links: dict[tuple[int, int], str] = {}

    def add(self, element: Any) -> None:
        if element.tag == _ROW:
            self._add_row(element)
        elif element.tag == _COLUMN:
            times = min(_times(element, "columns-repeated"), _LAST_COLUMN - len(self._columns))
            style = element.get(f"{TABLE}default-cell-style-name")
            self._columns += [(style, _is_hidden(element))] * times
        else:
            self._add_shapes(element, 0, 1)

    def finish(self) -> Worksheet:
        sheet = self._sheet
        sheet.add_link_formulas(self._links)
        noted = (note.column for notes in sheet.clues.notes.values() for note in notes)
        last = max([0, *map(max, sheet.grid.values()), *noted])
        sheet.hidden.columns.update(
            at for at, (_, hidden) in enumerate(self._columns[:last], 1) if hidden
        )
        return sheet

    def _add_row(self, row: Any) -> None:
        sheet, times = self._sheet, _times(row, "rows-repeated")
        cells: dict[int, str] = {}
        looks: dict[int, Look] = {}
        for columns, cell in self._cells(row):
            style = cell.get(f"{TABLE}style-name") or row.get(f"{TABLE}default-cell-style-name")
            if style is None and columns.start <= len(self._columns):
                style = self._columns[columns.start - 1][0]
            if text := self._text(cell, style):
                cells.update(dict.fromkeys(columns, text))
                looks.update(dict.fromkeys(columns, self._styles.look(style)))
        if cells:  # to refuse too many repeats before any is made
            characters = sheet.size.characters + times * sum(map(len, cells.values()))
            Size(sheet.size.name, sheet.size.rows, sheet.size.cells).add(
                times, times * len(cells), characters
            )
        numbers = range(self._row, self._row + times)
        for number in numbers if cells else ():
            sheet.add_row(number, dict(cells), looks)
        if _is_hidden(row) and (cells or times <= _LONGEST_HIDDEN_GAP):
            sheet.hidden.rows.update(numbers)
        if row.getparent().tag == f"{TABLE}table-header-rows":  # the print titles
            sheet.clues.pinned_rows = {numbers[-1]}
        self._row += times

    def _cells(self, row: Any) -> Iterator[tuple[range, Any]]:
        """The cells that no merge covers, once what is attached to each has been added."""
        column = 1
        for cell in row.iterchildren(_CELL, f"{TABLE}covered-table-cell"):
            end = min(column + _times(cell, "columns-repeated"), _LAST_COLUMN + 1)
            if len(cell):
                for note in cell.iterchildren(f"{OFFICE}annotation"):
                    self._sheet.add_note(self._row, column, self._styles.text(note))
                self._add_shapes(cell, self._row, column)
            if cell.tag == _CELL:
                right = column + _times(cell, "columns-spanned") - 1
                bottom = self._row + _times(cell, "rows-spanned") - 1
                if (right, bottom) != (column, self._row):
                    self._sheet.merges.append(Area(column, self._row, right, bottom))
                if "HYPERLINK(" in (formula := cell.get(f"{TABLE}formula", "")):
                    self._links[self._row, column] = formula
                yield range(column, end), cell
            column = end

    def _text(self, cell: Any, style: str | None) -> str:
        text = self._styles.text(cell, style) if len(cell) else ""
        kind, number = cell.get(f"{OFFICE}value-type"), cell.get(f"{OFFICE}value")
        if kind is None:
            if not text and cell.get(f"{TABLE}formula") and not len(cell):
                self._sheet.left_out["uncalculated formula"] += 1
            return text
        # Programs that only write files store the bare value, or no text at all.
        if kind == "percentage" and number and text in ("", number):
            return shown(float(number), "0.##########%")
        if kind == "currency" and number and text in ("", number):
            return f"{number} {cell.get(f'{OFFICE}currency', '')}"
        if text or len(cell):
            return text
        return next(filter(None, (cell.get(f"{OFFICE}{name}") for name in _STORED)), "")

    def _add_shapes(self, owner: Any, row: int, column: int) -> None:
        for shape in owner.iterchildren(f"{DRAW}*"):
            if shape.tag in (f"{DRAW}g", f"{DRAW}a"):
                self._add_shapes(shape, row, column)
            elif shape.tag == f"{DRAW}control":
                self._sheet.left_out["form control"] += 1
            elif shape.find(f"{DRAW}object") is not None:
                self._sheet.left_out["chart"] += 1
            elif shape.find(f"{DRAW}image") is not None:
                self._sheet.left_out["picture"] += 1
            else:
                box = shape.find(f"{DRAW}text-box")
                text = self._styles.text(shape if box is None else box)
                self._sheet.add_note(row, column, text, floats=True)


def _times(element: Any, what: str) -> int:
    return max(int(element.get(f"{TABLE}number-{what}", 1)), 1)


def _is_hidden(element: Any) -> bool:
    return element.get(f"{TABLE}visibility") in ("collapse", "filter")
