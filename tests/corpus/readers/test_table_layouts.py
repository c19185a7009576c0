"""Where tables start and end in a grid, and which rows are their headers."""

import pytest
from openpyxl import Workbook
from openpyxl.styles import Border, Font, PatternFill, Side
from openpyxl.worksheet.table import Table

from hintgate.corpus.readers.files import read
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.tables.grid import add_table
from tests.reading import cited, saved, texts


def book_of(text, merges=""):
    book = Workbook()
    for line in text.split("/"):
        book.active.append([cell or None for cell in line.split(",")])
    for area in merges.split():
        book.active.merge_cells(area)
    return book


def lines(book):
    return " / ".join(texts("a.xlsx", saved(book)))


def csv_lines(text):
    return " / ".join(texts("a.csv", text.replace("/", "\n")))


def grid_lines(text, header_rows=None, first=0):
    grid = {at: dict(enumerate(row.split(","))) for at, row in enumerate(text.split("/"), first)}
    add_table(outline := Outline("a"), grid, header_rows)
    _, written, layout = outline.finish()
    return " / ".join(written[region.start : region.end] for region in layout)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Bird,Eggs,,,/Owl,3,,Tree,Height/Jay,5,,Oak,30/Tit,9,,Elm,25",
            "Bird: Owl; Eggs: 3 / Bird: Jay; Eggs: 5 / Bird: Tit; Eggs: 9 / "
            "Tree: Oak; Height: 30 / Tree: Elm; Height: 25",
        ),
        (
            "Bird,Eggs,,Bird,Eggs/Owl,3,,Tit,9/Jay,5,,Emu,7",
            "Bird: Owl; Eggs: 3 / Bird: Jay; Eggs: 5 / Bird: Tit; Eggs: 9 / Bird: Emu; Eggs: 7",
        ),
        (
            ",,,Year,Rate/Name,Role,,2025,4%/Ann,Cook,,2026,5%/Bo,Clerk,,,",
            "Name: Ann; Role: Cook / Name: Bo; Role: Clerk / "
            "Year: 2025; Rate: 4% / Year: 2026; Rate: 5%",
        ),
        (
            "Name,Role,,Site,Owner/Ann,Cook,,Dock,Eve/Bo,Clerk,,,//Item,Qty,Size,Price/Nut,1,M,2",
            "Name: Ann; Role: Cook / Name: Bo; Role: Clerk / Site: Dock; Owner: Eve / "
            "Item: Nut; Qty: 1; Size: M; Price: 2",
        ),
    ],
)
def test_tables_side_by_side_are_read_one_after_the_other(text, expected):
    assert csv_lines(text) == lines(book_of(text)) == expected


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Item,Q1,,Q2,Q3/Nut,1,,2,3/Pin,4,,5,6", "Item: Pin; Q1: 4; Q2: 5; Q3: 6"),
        ("Item,,Low,High/Nut,,2,3/Pin,,5,6", "Item: Pin; Low: 5; High: 6"),
        ("Item,Qty,,Note/Nut,1,,/Pin,4,,Bent", "Item: Pin; Qty: 4; Note: Bent"),
        (
            "Name,Role,,Site,Phone/Ann,Cook,,Dock,555-01/Bo,Clerk,,Yard,555-02",
            "Name: Bo; Role: Clerk; Site: Yard; Phone: 555-02",
        ),
        (
            "Month,Plan,,Spent,Left/May,9,,,/June,9,,4,5/July,8,,2,6",
            "Month: July; Plan: 8; Spent: 2; Left: 6",
        ),
        (
            ",2025,,,2026,/Item,Low,High,,Low,High/Nut,1,2,,3,4/Pin,5,6,,7,8",
            "Item: Pin; 2025 Low: 5; 2025 High: 6; 2026 Low: 7; 2026 High: 8",
        ),
    ],
)
def test_a_spacer_column_does_not_tear_a_table(text, last):
    assert csv_lines(text).split(" / ")[-1] == last


def test_sides_of_one_height_stay_whole_with_a_warning():
    text = "Boat,Berth,,Skipper,Crew/Tern,3,,Ann,4/Skua,5,,Bo,2"
    assert csv_lines(text).endswith("Boat: Skua; Berth: 5; Skipper: Bo; Crew: 2")
    (warning,) = read("a.csv", text.replace("/", "\n").encode()).warnings
    assert "'Skipper'" in warning


def test_a_table_with_a_stated_header_is_never_parted():
    text = "Boat,Berth,,Skipper,Crew/Tern,3,,Ann,4/Skua,5,,,"
    assert (
        grid_lines(text, 1) == "Boat: Tern; Berth: 3; Skipper: Ann; Crew: 4 / Boat: Skua; Berth: 5"
    )


@pytest.mark.parametrize("header_rows", [None, 1])
def test_a_first_record_with_a_remark_is_no_header(header_rows):
    text = "Coast,Port,Pilot,/,Oslo,Ann,new/West,Bergen,Bo,/East,Tartu,Cy,"
    assert grid_lines(text, header_rows).endswith("Coast: East; Port: Tartu; Pilot: Cy")


def test_outside_a_spreadsheet_two_columns_need_figures_to_have_a_header():
    assert grid_lines("Cook,Ann/Clerk,Bo/Porter,Cy") == "Cook: Ann / Clerk: Bo / Porter: Cy"
    assert grid_lines("Depot,Bays/Oslo,4/Tartu,120").endswith("Depot: Tartu; Bays: 120")


def test_a_title_heads_both_sides_and_each_keeps_its_caption():
    text = "Survey//Birds,,,Trees,//Bird,Eggs,,Tree,Height/Owl,3,,Oak,30/Jay,5,,Elm,25/Ask Ann."
    places = dict(map(reversed, cited("a.xlsx", saved(book_of(text, "A1:E1 A8:E8")))))
    assert places["Bird: Jay; Eggs: 5"] == "sheet Sheet, row 7, Survey > Birds"
    assert places["Tree: Oak; Height: 30"] == "sheet Sheet, row 6, Survey > Trees"
    assert "Ask Ann." in places


def test_defined_tables_say_where_each_ends():
    book = book_of("Bird,Call,Tree,Leaf/Owl,Hoot,Oak,Lobed/Fish,Water/Eel,Fresh")
    for name, area in {"Birds": "A1:B2", "Trees": "C1:D2", "Fish": "A3:B4"}.items():
        book.active.add_table(Table(displayName=name, ref=area))
    assert sorted(lines(book).split(" / ")) == [
        "Bird: Owl; Call: Hoot",
        "Fish: Eel; Water: Fresh",
        "Tree: Oak; Leaf: Lobed",
    ]


FANS = "Fan,Airflow,Noise/Small,40 cfm,20 dB/Large,90 cfm,35 dB"
FAN_LINES = "Fan: Small; Airflow: 40 cfm; Noise: 20 dB / Fan: Large; Airflow: 90 cfm; Noise: 35 dB"


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("Acme,Fan list,Draft/Hall,North,Open//", "Acme; Fan list; Draft / Hall; North; Open / "),
        (
            "Sheet 4,Fan list,Draft/Hall,North,Open/",
            "Sheet 4; Fan list; Draft / Hall; North; Open / ",
        ),
        ("Acme,Fan list,Draft//", ""),
        ("Made by,Acme/Checked,Ann//", "Made by: Acme / Checked: Ann / "),
        ("Made by,Acme/Checked,Ann/", "Made by: Acme / Checked: Ann / "),
        ("Fans/By:,Ann,On:,Monday/", "By: Ann; On: Monday / "),
        ("By: Ann,,On: Monday/", "By: Ann; On: Monday / "),
    ],
)
def test_a_title_block_does_not_name_the_columns(block, expected):
    assert csv_lines(block + FANS) == lines(book_of(block + FANS)) == expected + FAN_LINES


@pytest.mark.parametrize("mark", ["bold", "fill", "border", "frozen", "filter", "printed"])
def test_formatting_tells_the_header_where_words_cannot(mark):
    sheet = (book := book_of("Acme,Birds,Draft/Bird,Call,Nest/Owl,Hoot,Barn/Jay,Rasp,Oak")).active
    sheet["C1"] = None if mark == "fill" else "Draft"  # or the fill might only highlight a record
    styles = {
        "bold": ("font", Font(bold=True)),
        "fill": ("fill", PatternFill("solid", fgColor="CCCCCC")),
        "border": ("border", Border(bottom=Side("thin"))),
    }
    for cell in sheet[2] if mark in styles else ():
        setattr(cell, *styles[mark])
    sheet.freeze_panes = "A3" if mark == "frozen" else None
    sheet.auto_filter.ref = "A2:C4" if mark == "filter" else None
    sheet.print_title_rows = "1:2" if mark == "printed" else None
    assert lines(book).endswith("Bird: Jay; Call: Rasp; Nest: Oak")


def test_a_highlighted_record_is_no_header():
    book = book_of("Bird,Call,Nest/Owl,Hoot,Barn/Jay,Rasp,Oak/Tit,Chirp,Box/Emu,Drum,Sand")
    for cell in book.active[3]:
        cell.fill = PatternFill("solid", fgColor="FFFF00")
    assert lines(book).endswith("Bird: Emu; Call: Drum; Nest: Sand")


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (
            "/".join(f"Is gate {gate} open?,It is shut." for gate in "ABCDEFGHIJKLMN"),
            "Is gate N open?: It is shut.",
        ),
        ("Firm,Acme/Founded,1999/Staff,120", "Staff: 120"),
        ("Model,Alpha/Airflow,40 cfm/Noise,20 dB", "Noise: 20 dB"),
        ("Cook:,Ann/Clerk:,Bo/Porter:,Cy", "Porter: Cy"),
        ("Ann,Sales/Bo,Stores/Cy,Sales", "Cy: Sales"),
        ("Ann,ann@a.org/Bo,bo@a.org", "Bo: bo@a.org"),
        ("2026-01-01,New Year/2026-05-01,May Day", "2026-05-01: May Day"),
        ("Firm,Acme/Founded,1999/Staff,120/Depots,4", "Depots: 4"),
        ("Name,Ann/Role,Cook/Town,Oslo", "Town: Oslo"),
        ("Boat,Tern/Hull,Steel/Length,12 m/Built,1999", "Built: 1999"),
        ("Depot,Loading bays/Oslo,4/Tartu,120", "Depot: Tartu; Loading bays: 120"),
        ("Berth,Mooring/A,310/B,3800/C,Ask", "Berth: C; Mooring: Ask"),
        ("Crew,Rest (days)/Full time,25/Part time,12.5", "Crew: Part time; Rest (days): 12.5"),
        ("Bird,Call/Owl,Hoot/Jay,Rasp", "Bird: Jay; Call: Rasp"),
        ("鳥,巣/梟,納屋/鳩,屋根", "鳥: 鳩; 巣: 屋根"),
        (",Dinghy,Yacht/Booking,Email,Phone/Crew,2,6/Fee,9,80", "Fee; Dinghy: 9; Yacht: 80"),
        (
            "Bird,Call,Nest/Owl,Hoot,Barn/TBC,TBC,TBC/Jay,Rasp,Oak",
            "Bird: Jay; Call: Rasp; Nest: Oak",
        ),
        ("Ann,Sales,Oslo/Bo,Stores,Bergen/Cy,Sales,Tartu", "Cy; Sales; Tartu"),
        ("Nut,5,5/Pin,7,7", "Pin; 7; 7"),
        ("Asked,Told/Who pays?,We do./When?,In May.", "Asked: When?; Told: In May."),
        ("Item,Qty,Price/Nut,4,7/Pin,5,8//Tax,7.5%", "Tax: 7.5%"),
        ("Item,Qty,Price/Nut,4,7/Pin,5,8//Total,,15", "Item: Total; Price: 15"),
        (
            "Tier,Monthly,Yearly/Trial,Free,None/Pro,5,50/Max,9,90",
            "Tier: Max; Monthly: 9; Yearly: 90",
        ),
        (
            "Bird,Call,Nest/Owl,Hoot,Barn//Jay,Rasp,Oak/Emu,Drum,Sand",
            "Bird: Emu; Call: Drum; Nest: Sand",
        ),
        ("Bird,Eggs,Days/Owl,3,30//Tree,Height,Age/Oak,30,200", "Tree: Oak; Height: 30; Age: 200"),
    ],
)
def test_a_header_is_taken_only_on_evidence(text, last):
    assert csv_lines(text).split(" / ")[-1] == last


@pytest.mark.parametrize(
    ("text", "merges", "first"),
    [
        (
            ",Indoor,,,Outdoor/,Pool,,Gym,Track/May,Ann,Bo,Cy,Di/June,Ed,Flo,Gus,Hal",
            "B1:D1 B2:C2",
            "May; Indoor Pool: Ann; Indoor Pool: Bo; Indoor Gym: Cy; Outdoor Track: Di",
        ),
        (
            "Who,Reach,/Ann,Mornings,Dock/Bo,Evenings,Yard",
            "B1:C1",
            "Who: Ann; Reach: Mornings; Reach: Dock",
        ),
        (
            "Day,Open,/,Early,Late/Sunday,Shut,/Monday,Ann,Bo",
            "A1:A2 B1:C1 B3:C3",
            "Day: Sunday; Open Early: Shut; Open Late: Shut",
        ),
        (
            "Site,2026,,,/,Sold,,,Kept/,Home,,Away,/,New,Used,,/Dock,1,2,3,4",
            "A1:A4 B1:E1 B2:D2 E2:E4 B3:C3 D3:D4",
            "Site: Dock; 2026 Sold Home New: 1; 2026 Sold Home Used: 2; 2026 Sold Away: 3; "
            "2026 Kept: 4",
        ),
        (
            ",Hotel,,/Site,Town,Rural,Meals/Dock,1,2,3",
            "B1:C1",
            "Site: Dock; Hotel Town: 1; Hotel Rural: 2; Meals: 3",
        ),
    ],
)
def test_a_deep_header_ends_where_the_records_start(text, merges, first):
    assert lines(book_of(text, merges)).split(" / ")[0] == first


@pytest.mark.parametrize("colon", [":", ""])
def test_blocks_of_labels_and_values_are_pairs(colon):
    text = "Buyer:,Acme,Ref:,A-17/Ship:,By sea,Crates:,6/Due:,In 9 days,Mass:,84 kg"
    expected = "Buyer: Acme; Ref: A-17 / Ship: By sea; Crates: 6 / Due: In 9 days; Mass: 84 kg"
    text = text.replace(":", colon)
    assert csv_lines(text) == grid_lines(text) == expected


def test_bold_labels_make_pairs_and_colons_in_a_header_do_not():
    book = book_of("Buyer,Acme,Seller,Bolts/Ship,Sea,Port,Oslo")
    for cell in (*book.active["A"], *book.active["C"]):
        cell.font = Font(bold=True)
    assert lines(book) == "Buyer: Acme; Seller: Bolts / Ship: Sea; Port: Oslo"
    assert csv_lines("Bird:,Call:,Nest:/Owl,Hoot,Barn") == "Bird: Owl; Call: Hoot; Nest: Barn"


@pytest.mark.parametrize(
    ("caption", "header_rows", "first"), [("Birds", 1, -1), ("Birds,Birds", 2, 0)]
)
def test_a_stated_header_holds_under_a_caption(caption, header_rows, first):
    text = f"{caption}/Bird,Call/Owl,Hoot"
    assert grid_lines(text, header_rows, first) == "Bird: Owl; Call: Hoot"


def test_a_column_that_only_a_later_table_fills_keeps_its_name():
    text = "Item,Qty,Remarks/Nut,4,//City,Owner,Phone/Oslo,Ann,555"
    assert csv_lines(text).startswith("Item: Nut; Qty: 4 / Remarks / City: Oslo")
