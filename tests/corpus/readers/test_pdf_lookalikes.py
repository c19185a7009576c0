"""Ordinary text that resembles a header, a wrapped cell, a footer, a watermark or a footnote."""

import pytest
from reportlab.platypus import Spacer, Table

from hintgate.corpus.readers.files import read
from tests.pdfs import BOLD, flowed, height_of, paragraph, pdf, placed
from tests.reading import texts

GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
BOLD_HEADER = [("FONT", (0, 0), (-1, 0), BOLD)]
SENTENCE = "The harbour office is open on every weekday of the season."


def table_texts(rows, style):
    return texts("a.pdf", flowed(Table(rows, 110, style=style)))


def spelled(rows):
    pairs = (zip(rows[0], row, strict=True) for row in rows[1:])
    return [
        "; ".join(f"{name}: {text}".lstrip(": ") for name, text in row if text) for row in pairs
    ]


def styled(left, line, text, size=10, grey=0, angle=0):
    def draw(canvas):
        canvas.translate(left, height_of(line))
        canvas.rotate(angle)
        canvas.setFillGray(grey)
        canvas.setFont("Helvetica", size)
        canvas.drawString(0, 0, text)

    return draw


@pytest.mark.parametrize("rules", [GRID, []])
@pytest.mark.parametrize("look", [("FONT", BOLD), ("TEXTCOLOR", "red")])
def test_a_highlighted_first_record_is_no_header(rules, look):
    rows = [["Boat", "Skipper", "Port"], ["Alba", "Ida", "Vigo"], ["Tern", "Tor", "Alta"]]
    rows += [["Gull", "Mia", "Cork"], ["Skua", "Bo", "Oban"]]
    style = [*rules, *BOLD_HEADER, (look[0], (0, 1), (-1, 1), look[1])]
    assert table_texts(rows, style) == spelled(rows)


@pytest.mark.parametrize(
    "records",
    [
        [["Deck", "Maximilian Oberhaus", "Coiling the ropes"], ["", "Henrietta Vane", "Painting"]],
        [["harbour_master", "answers the radio", "daily"], ["night_watch", "walks the quay", ""]],
        [["Smoked mackerel", "two fillets", "cold"], ["rye bread", "one slice", ""]],
    ],
)
def test_evenly_spaced_rows_stay_apart(records):
    rows = [["Group", "Detail", "Remark"], *records, ["Galley", "Bo", "Soup"]]
    assert table_texts(rows, BOLD_HEADER) == spelled(rows)


@pytest.mark.parametrize("rules", [GRID, []])
@pytest.mark.parametrize(
    "top",
    [
        [["Boat", "Kind", "Crew"], ["", "Dinghy", "varies"]],
        [["", "Inner", "Outer"], ["Power", "Shared", "Metered"]],
    ],
)
def test_a_first_record_without_amounts_is_no_header(rules, top):
    rows = [*top, ["Alba", "12", "4"], ["Tern", "15", "6"]]
    assert table_texts(rows, rules) == spelled(rows)


def test_a_plain_table_with_mixed_values_keeps_its_names():
    rows = [["Goods", "Charge", "Maker", "Wait"], ["Oar", "8.00", "Roe", "2 days"]]
    rows += [["Map", "Free", "Lind", "Same day"], ["Net", "5.00", "Holm", "1 month"]]
    assert table_texts(rows, GRID) == spelled(rows)


def test_a_last_record_with_blank_cells_is_no_sum():
    rows = [
        ["Day", "Boat", "Catch", "Boxes"],
        ["Monday", "Alba", "Cod", "4"],
        ["", "", "Ling", "2"],
    ]
    assert table_texts(rows, GRID + BOLD_HEADER) == spelled(rows)


def test_equal_neighbours_are_one_only_in_a_spanning_cell():
    rows = [["1", "Yes", "Yes", "4"], ["2", "Yes", "No", "5"], ["3", "Shut", "", "6"]]
    found = table_texts(rows, [*GRID, ("SPAN", (1, 2), (2, 2))])
    assert found == ["1; Yes; Yes; 4", "2; Yes; No; 5", "3; Shut; 6"]


@pytest.mark.parametrize("depths", [(2, 2, 3, 3), (2, 2, 2, 2)])
def test_a_body_line_that_recurs_near_the_edge_is_kept(depths):
    pages = [[(60, 20, SENTENCE), (60, 54, f"Depth: {depth}0 feet")] for depth in depths]
    found = [text for text in texts("a.pdf", pdf(*pages)) if text != SENTENCE]
    assert found == [f"Depth: {depth}0 feet" for depth in depths]


def test_large_pale_text_in_its_own_place_is_kept():
    page = [(60, 0, SENTENCE), (60, 4, "Fees"), styled(60, 6.5, "€1.4 million", 30, 0.6)]
    assert texts("a.pdf", pdf(page)) == [SENTENCE, "Fees: €1.4 million"]


def test_large_pale_text_over_other_text_is_left_out():
    page = [(60, 9, SENTENCE), styled(60, 10, "Old copy", 50, 0.8), styled(60, 30, "Void", 50, 0.8)]
    assert texts("a.pdf", pdf(page)) == [SENTENCE]
    assert '"Old copy Void"' in read("a.pdf", pdf(page)).warnings[0]


def test_slanted_text_of_the_usual_size_is_kept():
    rows = [("", "Inner quay", "Outer quay"), ("Berths", "12", "30"), ("Cranes", "1", "2")]
    page = [
        styled(left, 5, name, angle=45) for left, name in [(160, rows[0][1]), (200, rows[0][2])]
    ]
    page += [*placed(rows[1:], (60, 160, 200), first=6.5), styled(300, 30, "New pier", angle=30)]
    assert texts("a.pdf", pdf(page)) == [*spelled(rows), "New pier"]


def test_a_power_is_no_mark_of_numbered_small_print():
    terms = [paragraph(text, fontSize=8) for text in ("1. Tax is added.", "2. Fuel is not.")]
    body = paragraph(f"{SENTENCE} The basin holds 10<super>2</super> boats.")
    found = texts("a.pdf", flowed(body, Spacer(1, 20), *terms))
    assert found == [f"{SENTENCE} The basin holds 10^2 boats.", "1. Tax is added.\n2. Fuel is not."]


def test_a_fraction_is_no_mark():
    body = paragraph("Moor for <super>1</super>/<sub>2</sub> a day.")
    assert texts("a.pdf", flowed(body)) == ["Moor for 1/2 a day."]


@pytest.mark.parametrize("ruled", [False, True])
def test_a_footnote_in_the_size_of_the_body(ruled):
    page = [(60, 0, "Fuel is extra."), (117, -0.3, "1", "Helvetica", 6), (60, 4, SENTENCE)]
    page += [lambda canvas: canvas.line(60, 100, 170, 100)] * ruled
    page += [(60, 58, "1 Not for members." if ruled else "1Not for members.")]
    assert texts("a.pdf", pdf(page)) == ["Fuel is extra. [1]\n[1] Not for members.", SENTENCE]


def test_short_numbered_clauses_are_no_table():
    clauses = [("7.1", "Dogs are kept on a lead."), ("7.2", "Fires"), ("7.3", "Nets stay ashore.")]
    found = texts("a.pdf", pdf(placed(clauses, (60, 96))))
    assert "\n".join(found).splitlines() == list(map(" ".join, clauses))
