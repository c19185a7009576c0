"""The sheets of an Excel 97 to 2003 workbook."""

import io
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import xlrd
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from hintgate.corpus.readers.cells import shown
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.sheets.worksheet import (
    Run,
    Size,
    Worksheet,
    add_sheets,
    leave_out_hidden_sheet,
    rich_text,
)
from hintgate.corpus.readers.tables.clues import Area, Look
from hintgate.errors import InvalidInput

_LOCAL_DATES = (14, 22)
_LEVELS = {1: 1, 2: -1}
_WHITE = (255, 255, 255)
# From [MS-XLS]: the records that xlrd passes over, and the kinds of drawn object.
_BEGIN, _END, _OBJECT, _OBJECT_TEXT, _FORMULA = 0x809, 0x0A, 0x5D, 0x1B6, 0x06
_OBJECTS = {5: "chart", 8: "picture", 11: "check box", 12: "check box"}
_SHAPES = (2, 3, 6, 9, 30)
_HYPERLINK_CALL = b"\x67\x01"


def read_xls(outline: Outline, content: bytes) -> None:
    add_sheets(outline, _sheets(outline, content))


def _sheets(outline: Outline, content: bytes) -> Iterator[Worksheet]:
    size = Size(outline.name)
    with _open(outline.name, content) as book:
        for number, name in enumerate(book.sheet_names()):
            if book._sheet_visibility[number]:
                leave_out_hidden_sheet(outline, name)
                continue
            sheet = Worksheet(name, size, left_out=_unread(book, number))
            _fill(sheet, book.sheet_by_index(number))
            book.unload_sheet(number)
            yield sheet
        if others := book._all_sheets_map.count(-1):
            outline.warnings.append(f"Sheets of charts or macros were left out: {others}.")


def _open(name: str, content: bytes) -> Any:
    try:
        return xlrd.open_workbook(
            file_contents=content,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in content:
            cause = f"{name} is protected by a password."
            raise InvalidInput(cause, "Save a copy without one.") from None
        cause = f"{name} is damaged, or is not a workbook of Excel 97 to 2003."
        raise InvalidInput(cause, "Open it and save it as XLSX.") from None


def _fill(sheet: Worksheet, source: Any) -> None:
    book = source.book
    looks = [_look(book, style) for style in book.xf_list]
    for row in range(source.nrows):
        kinds = source.row_types(row)
        filled = [
            at
            for at, kind in enumerate(kinds)
            if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)
        ]
        sheet.size.add(cells=len(kinds) - len(filled))
        cells = {at + 1: _text(source, row, at) for at in filled}
        sheet.add_row(
            row + 1, cells, {at + 1: looks[source.cell_xf_index(row, at)] for at in filled}
        )
    sheet.merges = [
        Area(left + 1, top + 1, right, bottom) for top, bottom, left, right in source.merged_cells
    ]
    sheet.hidden.rows.update(
        at + 1
        for at, row in source.rowinfo_map.items()
        if row.hidden or not (row.height or row.has_default_height or not row.height_mismatch)
    )
    sheet.hidden.columns.update(
        at + 1 for at, column in source.colinfo_map.items() if column.hidden or not column.width
    )
    if source.panes_are_frozen:
        sheet.clues.pinned_rows.add(source.horz_split_pos)
    for (row, column), note in source.cell_note_map.items():
        sheet.add_note(row + 1, column + 1, note.text)
    for link in source.hyperlink_list:
        if link.type == "url":
            area = Area(link.fcolx + 1, link.frowx + 1, link.lcolx + 1, link.lrowx + 1)
            sheet.add_link(area, link.url_or_path + (f"#{link.textmark}" if link.textmark else ""))


def _look(book: Any, style: Any) -> Look:
    colour = book.colour_map.get(style.background.pattern_colour_index)
    filled = style.background.fill_pattern and colour != _WHITE
    bold = book.font_list[style.font_index].weight > 500
    return Look(bold, str(colour) if filled else "", str(style.border.bottom_line_style or ""))


def _text(source: Any, row: int, column: int) -> str:
    book, cell = source.book, source.cell(row, column)
    style = book.xf_list[source.cell_xf_index(row, column)]
    key, value = style.format_key, cell.value
    stated = book.format_map[key].format_str if key in book.format_map else None
    code = BUILTIN_FORMATS[key] if key in _LOCAL_DATES else stated
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        value = bool(value)
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        value = xlrd.error_text_from_code.get(value, "#N/A")
    elif cell.ctype == xlrd.XL_CELL_DATE:
        with suppress(OverflowError, ValueError):  # no such day: the number is shown
            epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH
            value = from_excel(value, epoch, is_timedelta_format(code))
    text = shown(value, code)
    changes = source.rich_text_runlist_map.get((row, column), [])
    runs = []
    for (start, number), (end, _) in pairwise([(0, style.font_index), *changes, (len(text), 0)]):
        font = book.font_list[number]
        runs.append(
            Run(text[start:end], font.name, _LEVELS.get(font.escapement, 0) if changes else 0)
        )
    return rich_text(runs)


def _unread(book: Any, number: int) -> Counter[str]:
    """How many things of each kind the sheet has that xlrd does not read."""
    unread: Counter[str] = Counter()
    at, depth, kind = book._sh_abs_posn[number], 0, 0
    while at + 4 <= len(book.mem):
        record, length = struct.unpack_from("<HH", book.mem, at)
        body, at = book.mem[at + 4 : at + 4 + length], at + 4 + length
        depth += (record == _BEGIN) - (record == _END)
        if depth <= 0:
            break
        if record == _OBJECT and (kind := int.from_bytes(body[4:6], "little")) in _OBJECTS:
            unread[_OBJECTS[kind]] += 1
        elif record == _OBJECT_TEXT and kind in _SHAPES and any(body[10:12]):
            unread["text box"] += 1
        elif record == _FORMULA and body.endswith(_HYPERLINK_CALL) and body[-4] & 0x1F == 2:
            unread["calculated link address"] += 1
    return unread
