"""Excel workbooks, with each value as it is shown."""

import io
import re
import warnings
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from hintgate.corpus import limits
from hintgate.corpus.readers.cells import shown
from hintgate.corpus.readers.hidden_cells import hidden_cells
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import open_package
from hintgate.corpus.readers.tables import add_table

# openpyxl's streaming reader knows neither merges nor a sheet's true size, so the XML is scanned.
_ROW = re.compile(rb"<(?:\w+:)?row[ >]")
_VALUE = re.compile(rb"</(?:\w+:)?(?:v|is)>")
_MERGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_EMPTY_TEXT = re.compile(rb't="str"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)</c>')
_DEFAULT_NAME = re.compile(r"(?:Sheet|Tabelle|Feuil|Hoja|Лист|シート) ?\d*")


def read_sheets(outline: Outline, content: bytes) -> None:
    with open_package(content, outline.name) as package, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about features that only matter when saving
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        merges, hidden, rows = {}, {}, 0
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                outline.warnings.append(f"The hidden sheet {sheet.title!r} was left out.")
                continue
            xml = package.read(sheet._worksheet_path)
            rows += sum(bool(_VALUE.search(row)) for row in _ROW.split(xml))
            limits.require_within(rows, limits.MAX_ROWS, outline.name, "rows")
            merges[sheet] = [range_boundaries(area.decode()) for area in _MERGE.findall(xml)]
            hidden[sheet] = hidden_cells(xml)
            if count := len(_UNCALCULATED.findall(xml)) - len(_EMPTY_TEXT.findall(xml)):
                outline.warnings.append(
                    f"{count} formulas on the sheet {sheet.title!r} have no stored value. "
                    "Open and save the file in a spreadsheet program."
                )
        for sheet, areas in merges.items():
            outline.move_to(f"sheet {sheet.title}", new_section=True)
            whole = _grid(outline, sheet, areas)
            if left_out := hidden[sheet].describe(whole):
                outline.warnings.append(
                    f"Hidden cells of the sheet {sheet.title!r} were left out: {left_out}."
                )
            if grid := hidden[sheet].remove_from(whole):
                outline.heading(1, "" if _DEFAULT_NAME.fullmatch(sheet.title) else sheet.title)
                add_table(outline, grid, spreadsheet=True, hidden_rows=hidden[sheet].rows)
    outline.title = outline.stem


def _grid(outline: Outline, sheet: Any, merges: list[Any]) -> dict[int, dict[int, str]]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
    grid: dict[int, dict[int, str]] = {}
    for row in sheet.iter_rows():
        for cell in (cell for cell in row if cell.value is not None):
            grid.setdefault(cell.row, {})[cell.column] = shown(cell.value, cell.number_format)
    last_row = max(grid, default=0)
    last_column = max((max(row) for row in grid.values()), default=0)
    cells = 0
    for left, top, right, bottom in merges:
        if text := grid.get(top, {}).get(left):
            columns = range(left, min(right, last_column) + 1)
            for at in range(top, min(bottom, last_row) + 1):
                cells += len(columns)
                limits.require_within(cells, limits.MAX_CELLS, outline.name, "merged cells")
                grid.setdefault(at, {}).update(dict.fromkeys(columns, text))
    return grid
