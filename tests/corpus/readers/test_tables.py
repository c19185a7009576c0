"""CSV and Excel."""

import io
from datetime import date, datetime, time, timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from hintgate.corpus import limits
from hintgate.corpus.readers.cells import shown
from hintgate.corpus.readers.files import read
from hintgate.corpus.readers.sheets.hidden_cells import HiddenCells, hidden_cells
from hintgate.errors import TooLarge
from tests.reading import cited, saved, texts

PRICES = ["Item: Desk, oak; Price: 1,5", "Item: Lamp; Price: 20"]


@pytest.mark.parametrize(
    "text",
    [
        'Item,Price\n"Desk, oak","1,5"\nLamp,20',
        "Item;Price\r\nDesk, oak;1,5\r\nLamp;20\r\n",
        "Item\tPrice\rDesk, oak\t1,5\rLamp\t20",
        "sep=;\nItem;Price\nDesk, oak;1,5\nLamp;20",
        "\ufeff;;\n\n;Item;Price\n;Desk, oak;1,5\n;;\n;Lamp;20\n",
        'Item, Price\n"Desk,\noak", "1,5"\nLamp, 20',
    ],
)
def test_however_a_table_is_saved_its_rows_keep_their_headers(text):
    assert texts("Prices.CSV", text) == PRICES


def test_rows_above_the_header_head_the_table():
    text = "Prices, 2026;;;\nExported:;2026-01-05;;\n\nItem;Size;Colour;Price\nDesk;L;Oak;90\n"
    assert cited("a.csv", text) == [
        ("row 2, Prices, 2026", "Exported: 2026-01-05"),
        ("row 5, Prices, 2026", "Item: Desk; Size: L; Colour: Oak; Price: 90"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bob,30,Oslo\nAda,41,Bergen", ["Bob; 30; Oslo", "Ada; 41; Bergen"]),
        ("Founded,1999\nStaff,120", ["Founded: 1999", "Staff: 120"]),
        ("Zone,0-5,31/01/2026\nEU,4,7", ["Zone: EU; 0-5: 4; 31/01/2026: 7"]),
        ("Item,Unit,10,25\nBolt,box,4,7", ["Item: Bolt; Unit: box; 10: 4; 25: 7"]),
        ("Item,Weight,Price\n,(kg),$\nBolt,4,7", ["Item: Bolt; Weight (kg): 4; Price $: 7"]),
        ("Stock list,,March 2026\nItem,Qty,Price\nBolt,4,7", ["Item: Bolt; Qty: 4; Price: 7"]),
        (
            "Plan,Limit\nPro,5\n\nMax,Unlimited",
            ["Plan: Pro; Limit: 5", "Plan: Max; Limit: Unlimited"],
        ),
        ("Team,2025,2026\nRed,4,5", ["Team: Red; 2025: 4; 2026: 5"]),
        ("Ticket\nINC-1\nINC-2", ["Ticket: INC-1", "Ticket: INC-2"]),
        ("Name,Role,Note\nBob,,\nAda,Lead,", ["Note", "Name: Bob", "Name: Ada; Role: Lead"]),
        (
            "Region,2025,,2026,\n,Q1,Q2,Q1,Q2\nNorth,1,2,3,4",
            ["Region: North; 2025 Q1: 1; 2025 Q2: 2; 2026 Q1: 3; 2026 Q2: 4"],
        ),
        (
            "Item,Cost\nDesk,9\n\nCity,Head\nOslo,Ada",
            ["Item: Desk; Cost: 9", "City: Oslo; Head: Ada"],
        ),
    ],
)
def test_headers_are_told_from_data(text, expected):
    assert texts("a.csv", text) == expected


def test_a_sheet_with_a_title_merged_cells_and_formats():
    book = Workbook()
    sheet = book.active
    sheet.title = "Rates"
    rows = [
        ["Travel rates"],
        [],
        ["Region", "City", "Allowance", None, "From"],
        [None, None, "Daily", "Tax"],
        ["North", "Oslo", 1234.5, 0.075, date(2026, 3, 1)],
        [None, "Bergen", 90, "=1/10"],
    ]
    for row in rows:
        sheet.append(row)
    for area in ("A1:E1", "A3:A4", "B3:B4", "C3:D3", "E3:E4", "A5:A6"):
        sheet.merge_cells(area)
    sheet["C5"].number_format, sheet["D5"].number_format = '"$"#,##0.00', "0.0%"
    book.create_sheet("Salaries").sheet_state = "hidden"
    assert cited("a.xlsx", saved(book)) == [
        (
            "sheet Rates, row 5, Rates > Travel rates",
            "Region: North; City: Oslo; Allowance Daily: $1,234.50; Allowance Tax: 7.5%; "
            "From: 2026-03-01",
        ),
        (
            "sheet Rates, row 6, Rates > Travel rates",
            "Region: North; City: Bergen; Allowance Daily: 90",
        ),
    ]
    formulas, hidden = read("a.xlsx", saved(book)).warnings
    assert formulas.startswith("1 formulas on the sheet 'Rates' have no stored value")
    assert hidden == "The hidden sheet 'Salaries' was left out."


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.07, "0%", "7%"),
        (2.675, "0.00", "2.68"),
        (1234567, "#,##0", "1,234,567"),
        (1234567, '#,##0.0,,"M"', "1.2M"),
        (1200, "[$¥-411]#,##0", "¥1,200"),
        (1200, '#,##0"円"', "1,200円"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(5.00)"),
        (-5, "0;[Red]0", "-5"),
        (-0.25, "0.0%", "-25.0%"),
        (42, "00000", "00042"),
        (1000001, "000\\-0000", "100-0001"),
        (0.5, "# ?/?", "0.5"),
        (12345.678, "0.00E+00", "12345.678"),
        (7, "@", "7"),
        (True, "General", "TRUE"),
        (datetime.fromisoformat("2026-03-01"), "mm-dd-yy", "2026-03-01"),
        (datetime.fromisoformat("2026-03-01"), "d-mmm-yy", "1-Mar-2026"),
        (datetime.fromisoformat("2026-03-01"), 'yyyy"年"m"月"d"日"', "2026年3月1日"),
        (datetime.fromisoformat("2026-03-01"), '[$-411]ggge"年"m"月"d"日"', "2026-03-01"),
        (datetime.fromisoformat("2026-03-01 14:05"), "dd/mm/yyyy hh:mm", "01/03/2026 14:05"),
        (time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (timedelta(hours=37, minutes=30), "[h]:mm", "37:30"),
    ],
)
def test_a_value_is_shown_as_its_format_says(value, code, text):
    assert shown(value, code) == text


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    book = Workbook()
    for number in range(3):
        book.active.append(["a", number])
    files = {"a.xlsx": saved(book), "a.csv": b"a\nb\nc", "a.jsonl": b"{}\n" * 3}
    for name, content in files.items():
        with pytest.raises(TooLarge, match=f"{name} has more than 2 rows"):
            read(name, content)


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx"])
def test_a_package_that_unpacks_to_too_much_is_refused_unread(monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as package:
        package.writestr("a.xml", bytes(2**21))
    with pytest.raises(TooLarge, match="unpacks to more than 1 MB"):
        read(name, file.getvalue())


def test_hidden_rows_and_columns_are_left_out_and_do_not_part_a_table():
    sheet = (book := Workbook()).active
    sheet.title = "Staff"
    rows = [
        ["Name", "Salary", "Bonus", "Team", "Note"],
        ["Ada", 91_000, 5, "Red", "secret"],
        ["Leaver", 1, 1, "Blue"],
        ["Flat", 2, 2, "Green"],
        ["Bo", 72_000, 6],
    ]
    for row in rows:
        sheet.append(row)
    sheet.merge_cells("D3:D5")  # its text is shown in the row that is left
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[9].hidden = True
    sheet.row_dimensions[4].hidden = True
    sheet.column_dimensions.group("B", "C", hidden=True)
    sheet.column_dimensions["E"].hidden = True
    assert cited("a.xlsx", saved(book)) == [
        ("sheet Staff, row 2, Staff", "Name: Ada; Team: Red"),
        ("sheet Staff, row 5, Staff", "Name: Bo; Team: Blue"),
    ]
    assert read("a.xlsx", saved(book)).warnings == [
        "Hidden cells of the sheet 'Staff' were left out: rows 3, 4; columns B, C, E."
    ]


def test_a_size_of_zero_hides_and_a_row_need_not_state_its_number():
    xml = b"""<x:cols><x:col min='2' max='3' width='0'/><x:col min="4" max="4" hidden="0"/></x:cols>
    <x:row r="5" ht="0"/><x:row/><x:row hidden="true"></x:row><x:rowBreaks/>"""
    assert hidden_cells(xml) == HiddenCells(rows={5, 7}, columns={2, 3})
