"""What a workbook holds besides its values, in each of its three formats."""

import io
import struct
from datetime import date
from zipfile import ZipFile

import pytest
import xlsxwriter
import xlwt
from PIL import Image

from hintgate.corpus.readers.files import read
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.sheets.ods import read_ods
from hintgate.corpus.readers.sheets.xls import read_xls
from hintgate.errors import InvalidInput, TooLarge
from tests.reading import saved, texts


def workbook(fill, **options):
    with xlsxwriter.Workbook(file := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Item", "Price", "Status"])
        fill(book, sheet)
    return file.getvalue()


def outlined(reader, content):
    reader(outline := Outline("a"), content)
    _, text, layout = outline.finish()
    return [text[region.start : region.end] for region in layout], outline.warnings


def test_notes_and_text_boxes_stand_beside_their_rows():
    def fill(_, sheet):
        for row, item in enumerate(["Nut", "Pin", "Cog"], 1):
            sheet.write_row(row, 0, [item, row, "Sold"])
        sheet.write_comment("B1", "Before tax.")
        sheet.write_comment("B2", "Per\nbox.")
        sheet.write_comment("B4", "Secret.")
        sheet.set_row(3, options={"hidden": True})
        sheet.insert_textbox("E2", "Order by noon.")

    assert texts("a.xlsx", workbook(fill)) == [
        "Note on Price: Before tax.",
        "Item: Nut; Price: 1; Status: Sold; Note on Price: Per box.",
        "Order by noon.",
        "Item: Pin; Price: 2; Status: Sold",
    ]


def test_a_thread_replaces_its_notice_for_older_versions():
    def fill(_, sheet):
        sheet.write_row(1, 0, ["Nut", 1])
        sheet.write_comment("B2", "[Threaded comment] Your version...")

    link = b'<Relationship Id="t" Type="http://a/threadedComment" Target="../t.xml"/></Rel'
    with ZipFile(io.BytesIO(workbook(fill))) as old, ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, part.replace(b"</Rel", link) if "sheets/_rels" in name else part)
        comment = '<threadedComment ref="B2"><text>{}</text></threadedComment>'.format
        new.writestr("xl/t.xml", f"<all>{comment('Each?')}{comment('Yes.')}</all>")
    assert texts("a.xlsx", file.getvalue())[-1] == (
        "Item: Nut; Price: 1; Note on Price: Each?; Note on Price: Yes."
    )


def test_links_keep_their_addresses():
    def fill(_, sheet):
        sheet.write_url("A2", "https://example.com/nut#size", string="Nut")
        sheet.write_formula("A3", '=HYPERLINK("https://example.com/pin","Pin")')
        sheet.write_formula("A4", '=HYPERLINK("https://example.com/"&B4,"Cog")', value="Cog")
        sheet.write_formula("A5", '=HYPERLINK(LOWER(B4),"Hub")', value="Hub")
        sheet.write_url("A6", "internal:Sheet1!A1", string="Top")
        sheet.write_column("B2", [1, 2, 3, 4, 5])

    assert texts("a.xlsx", content := workbook(fill))[1:] == [
        "Item: Nut (https://example.com/nut#size); Price: 1",
        "Item: Pin (https://example.com/pin); Price: 2",
        "Item: Cog (https://example.com/3); Price: 3",
        "Item: Hub; Price: 4",
        "Item: Top; Price: 5",
    ]
    assert "1 calculated link address" in read("a.xlsx", content).warnings[0]


@pytest.mark.parametrize("inline", [False, True])
def test_raised_digits_and_ticks(inline):
    def fill(book, sheet):
        sheet.write_rich_string("A2", "H", book.add_format({"font_script": 2}), "2", "O")
        sheet.write_rich_string("B2", "$500", book.add_format({"font_script": 1}), "1")
        sheet.write("C2", "ü", book.add_format({"font_name": "Wingdings"}))

    content = workbook(fill, constant_memory=inline)
    assert texts("a.xlsx", content) == ["Item: H2O; Price: $500^1; Status: ✓"]


def test_check_boxes_show_their_state():
    def fill(_, sheet):
        sheet.write_row(1, 0, ["Nut", 1])
        sheet.write_row(2, 0, ["Pin", 2])
        sheet.write_comment("A9", " ")

    box = (
        '<shape><textbox>Sent<br/></textbox><ClientData ObjectType="Checkbox">'
        "<Anchor>2,3,{},17,3,0,{},2</Anchor>{}</ClientData></shape>"
    ).format
    vml = f"<xml>{box(0, 2, '<Checked>1</Checked>')}{box(1, 3, '')}</xml>"
    with ZipFile(io.BytesIO(workbook(fill))) as old, ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, vml if name.endswith(".vml") else old.read(name))
    assert texts("a.xlsx", file.getvalue()) == [
        "Item: Nut; Price: 1; Status: ☑ Sent",
        "Item: Pin; Price: 2; Status: ☐ Sent",
    ]


def test_pictures_and_charts_are_left_out_with_a_warning():
    def fill(book, sheet):
        Image.new("L", (4, 4)).save(picture := io.BytesIO(), "png")
        sheet.insert_image("E1", "a.png", {"image_data": picture})
        for place in ("E5", "E30"):
            (chart := book.add_chart({"type": "bar"})).add_series({"values": "=Sheet1!B2:B3"})
            sheet.insert_chart(place, chart)

    assert read("a.xlsx", workbook(fill)).warnings == [
        "Left out of the sheet 'Sheet1': 1 picture, 2 charts."
    ]


def old_workbook():
    sheet = (book := xlwt.Workbook()).add_sheet("Rates")
    for column, name in enumerate(["Region", "Tax", "Fee", "From", "Cost"]):
        sheet.write(0, column, name)
    sheet.write_merge(1, 3, 0, 0, "North")
    values = [(0.075, "0.0%"), (1200, '"$"#,##0.00'), (date(2026, 3, 1), "M/D/YY"), (9, "0")]
    for column, (value, code) in enumerate(values, 1):
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=code))
    sheet.write(2, 1, "secret")
    sheet.write_rich_text(3, 2, ["10", ("3", xlwt.easyfont("escapement superscript"))])
    sheet.row(2).hidden = sheet.col(4).hidden = True
    book.add_sheet("Pay").visibility = 1
    return saved(book)


def open_workbook(rows, manifest=""):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    with ZipFile(file := io.BytesIO(), "w") as package:
        package.writestr("META-INF/manifest.xml", manifest)
        package.writestr(
            "content.xml",
            f"""<office:document-content {spaces}><office:automatic-styles>
            <style:style style:name="up"><style:text-properties style:text-position="super 58%"/>
            </style:style>
            <style:style style:name="off"><style:table-properties table:display="false"/>
            </style:style></office:automatic-styles><office:body><office:spreadsheet>
            <table:table table:name="Rates"><table:table-column table:number-columns-repeated="4"/>
            <table:table-column table:visibility="collapse"/>{rows}</table:table>
            <table:table table:name="Pay" table:style-name="off">{row(cell("secret"))}</table:table>
            </office:spreadsheet></office:body></office:document-content>""",
        )
    return file.getvalue()


def cell(text, attributes="", note=""):
    note = note and f"<office:annotation><text:p>{note}</text:p></office:annotation>"
    return f"<table:table-cell {attributes}>{note}<text:p>{text}</text:p></table:table-cell>"


def row(*cells, attributes=""):
    return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"


RATES = ["Region: North; Tax: 7.5%; Fee: $1,200.00; From: 2026-03-01", "Region: North; Fee: 10^3"]
HIDDEN = [
    "Hidden cells of the sheet 'Rates' were left out: row 3; column E.",
    "The hidden sheet 'Pay' was left out.",
]


def test_an_old_workbook_is_read_as_it_is_shown():
    assert outlined(read_xls, old_workbook()) == (RATES, HIDDEN)


def test_an_open_workbook_is_read_as_it_is_shown():
    covered = "<table:covered-table-cell/>"
    rest = '<table:table-cell table:number-columns-repeated="16000"/>'
    rows = [
        row(*map(cell, ["Region", "Tax", "Fee", "From", "Cost"]), rest),
        row(
            cell("North", 'table:number-rows-spanned="3"'),
            cell("0.075", 'office:value-type="percentage" office:value="0.075"'),
            *map(cell, ["$1,200.00", "2026-03-01", "9"]),
        ),
        row(covered, cell("secret"), attributes='table:visibility="filter"'),
        row(
            covered, cell(""), cell('10<text:span text:style-name="up">3</text:span>', note="Yen.")
        ),
        row(rest, attributes='table:number-rows-repeated="1048000"'),
    ]
    found, warnings = outlined(read_ods, open_workbook("".join(rows)))
    assert found == [RATES[0], f"{RATES[1]}; Note on Fee: Yen."]
    assert sorted(warnings) == HIDDEN


@pytest.mark.parametrize(("down", "across", "what"), [(10**9, 1, "rows"), (9000, 10**9, "cells")])
def test_repeats_beyond_the_limits_are_refused_unmade(down, across, what):
    wide = cell("a", f'table:number-columns-repeated="{across}"')
    with pytest.raises(TooLarge, match=what):
        outlined(
            read_ods, open_workbook(row(wide, attributes=f'table:number-rows-repeated="{down}"'))
        )


def test_a_password_is_named():
    header, password = struct.pack("<HH", 0xE1, 2), struct.pack("<HH", 0x2F, 2)
    with pytest.raises(InvalidInput, match="password"):
        outlined(read_xls, old_workbook().replace(header, password, 1))
    with pytest.raises(InvalidInput, match="password"):
        outlined(read_ods, open_workbook("", "<manifest:encryption-data/>"))
