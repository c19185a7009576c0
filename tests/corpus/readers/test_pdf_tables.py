import pytest
from reportlab.platypus import Table

from tests.pdfs import BOLD, flowed, paragraph, pdf, placed
from tests.reading import cited, texts

RULES = {
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "inner": [("INNERGRID", (0, 0), (-1, -1), 0.5, "black")],
    "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "header": [("LINEBELOW", (0, 0), (-1, 0), 0.5, "black")],
    "none": [],
}
HEADER = ["Fault", "First step to take", "Longest Repair Time"]
FAULTS = [
    [
        "Boiler loses pressure during the night",
        "Close the Main Valve and ring Facilities",
        "4 days",
    ],
    ["Lift stops", "Press the alarm and wait for the engineer to arrive on site", "3 hours"],
    ["Door badge is refused at the North Gate", "Ask reception", "1 day"],
]


def spelled(header, rows):
    return ["; ".join(map(": ".join, zip(header, row, strict=True))) for row in rows]


def wrapped(header, rows, style, **options):
    cells = [[paragraph(f"<b>{name}</b>") for name in header]]
    cells += [[paragraph(text) for text in row] for row in rows]
    return Table(cells, [120, 130, 75], style=style, **options)


@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("rules", RULES)
def test_wrapped_cells_and_headers_are_whole(rules, alignment):
    table = wrapped(HEADER, FAULTS, [*RULES[rules], ("VALIGN", (0, 0), (-1, -1), alignment)])
    assert texts("a.pdf", flowed(table)) == spelled(HEADER, FAULTS)


@pytest.mark.parametrize("repeated", [0, 1])
@pytest.mark.parametrize("rules", ["grid", "none"])
def test_a_table_of_wrapped_cells_goes_on_over_pages(rules, repeated):
    rows = [[fault, step, f"{days} days"] for days in range(9) for fault, step, _ in FAULTS]
    table = wrapped(HEADER, rows, RULES[rules], repeatRows=repeated)
    assert texts("a.pdf", flowed(table, pagesize=(600, 500))) == spelled(HEADER, rows)


@pytest.mark.parametrize("step", [1, 1.3])
def test_a_plain_table_drawn_line_by_line(step):
    lines = [
        ("Room", "Hourly", "Most"),
        ("", "charge", "guests"),
        ("Garden hall with the", "35", "80"),
        ("covered terrace", "", ""),
        ("Library", "20", "12"),
    ]
    assert texts("a.pdf", pdf(placed(lines, (60, 200, 280), step=step))) == [
        "Room: Garden hall with the covered terrace; Hourly charge: 35; Most guests: 80",
        "Room: Library; Hourly charge: 20; Most guests: 12",
    ]


@pytest.mark.parametrize("rules", ["grid", "none"])
def test_a_header_over_several_columns_names_each(rules):
    rows = [["", "Summer", "", "Winter", ""], ["Hut", *["Adult", "Child"] * 2], ["Pine", *"9573"]]
    style = [
        ("SPAN", (1, 0), (2, 0)),
        ("SPAN", (3, 0), (4, 0)),
        ("ALIGN", (1, 0), (-1, -1), "CENTER"),
    ]
    assert texts("a.pdf", flowed(Table(rows, 70, style=style + RULES[rules]))) == [
        "Hut: Pine; Summer Adult: 9; Summer Child: 5; Winter Adult: 7; Winter Child: 3"
    ]


def test_rows_with_no_rule_between_them_stay_apart():
    rows = [["Item", "Amount"], ["Rope", "14.00"], ["Tent pegs", "3.50"]]
    style = [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEAFTER", (0, 0), (0, -1), 1, "black")]
    table = Table(rows, style=style + RULES["header"])
    assert texts("a.pdf", flowed(table)) == spelled(rows[0], rows[1:])


@pytest.mark.parametrize("rules", ["grid", "none"])
@pytest.mark.parametrize(("colon", "font"), [(":", "Helvetica"), ("", BOLD), ("", "Helvetica")])
def test_blocks_of_labels_side_by_side(rules, colon, font):
    pairs = [("Tenant", "Mia Holm"), ("Floor", "3"), ("Lease", "L-204"), ("Agent", "Roe and Co")]
    pairs += [("Rent", "900 a month"), ("Keys", "2 sets")]
    cells = [text for label, value in pairs for text in (label + colon, value)]
    style = [*RULES[rules], *(("FONT", (at, 0), (at, -1), font) for at in (0, 2))]
    table = Table([cells[:4], cells[4:8], cells[8:]], [60, 150, 60, 100], style=style)
    assert sorted(texts("a.pdf", flowed(table))) == sorted(map(": ".join, pairs))


def test_a_table_of_four_columns_is_no_pair_of_blocks():
    rows = [
        ("Name", "Age", "City", "Score"),
        ("Ana", "31", "Porto", "7"),
        ("Bo", "45", "Umeå", "9"),
    ]
    assert texts("a.pdf", pdf(placed(rows, (60, 120, 260, 320)))) == spelled(rows[0], rows[1:])


def test_a_first_row_of_figures_is_no_header():
    rows = [("2.1", "Moorings", "4"), ("2.2", "Slipway", "6"), ("2.3", "Fuel", "9")]
    assert texts("a.pdf", pdf(placed(rows, (60, 120, 260)))) == list(map("; ".join, rows))


def test_an_invoice_with_titled_blocks_and_sums():
    blocks = [("Name:", "Ida Berg", "Name:", "Tor Lind"), ("Town:", "Bodø", "Town:", "Alta")]
    items = [("Item", "Count", "Each", "Amount"), ("Oar", "2", "30", "60"), ("Net", "1", "9", "9")]
    page = [(60, 0, "Buyer", BOLD, 10), (300, 0, "Seller", BOLD, 10)]
    page += placed(blocks, (60, 110, 300, 350), first=1.3)
    page += placed([*items, ("", "", "Total", "69")], (60, 250, 330, 420), first=6)
    assert texts("a.pdf", pdf(page)) == [
        *("Buyer", "Name: Ida Berg", "Town: Bodø", "Seller", "Name: Tor Lind", "Town: Alta"),
        *spelled(items[0], items[1:]),
        "Total: 69",
    ]


def test_labels_over_their_values_in_boxes():
    def box(label, value):
        return [paragraph(label, fontSize=7), paragraph(value)]

    rows = [[box("Vessel", "Alba"), box("Port", "Vigo")], [box("Berth", "4"), box("Crew", "11")]]
    found = texts("a.pdf", flowed(Table(rows, 120, style=RULES["grid"])))
    assert found == ["Vessel: Alba", "Port: Vigo", "Berth: 4", "Crew: 11"]


def test_a_table_drawn_last_and_by_columns_stays_under_its_heading():
    rows = [("Day", "Fee"), ("Monday", "5"), ("Friday", "8")]
    table = sorted(placed(rows, (60, 160), first=2))
    headings = [(60, 0, "Pool", BOLD, 14), (60, 8, "Sauna", BOLD, 14), (60, 10, "It is closed.")]
    assert cited("a.pdf", pdf(headings + table)) == [
        ("page 1, Pool", "Day: Monday; Fee: 5"),
        ("page 1, Pool", "Day: Friday; Fee: 8"),
        ("page 1, Sauna", "It is closed."),
    ]
