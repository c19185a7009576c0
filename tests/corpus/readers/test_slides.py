"""PowerPoint."""

import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn

from hintgate.corpus.readers.files import read
from tests.reading import cited, saved, texts


def test_slides_with_notes_groups_tables_and_charts():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 5))
    first.shapes.title.text, second.shapes.title.text = "Plan", "Results"
    first.placeholders[1].text = "Hire two\nShip in May"
    first.shapes.add_group_shape().shapes.add_textbox(0, 6_000_000, 9, 9).text = "Grouped."
    first.notes_slide.notes_text_frame.text = "The budget is 40,000."
    table = second.shapes.add_table(3, 2, 0, 0, 900, 900).table
    for at, text in enumerate(["Team", "Lead", "Red", "Ada", "", "Bo"]):
        table.cell(*divmod(at, 2)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    data = CategoryChartData(number_format="0.0%")
    data.categories = ["2025", "2026"]
    data.add_series("Churn", [0.075, None])
    data.add_series("Growth", [0.2, 0.31])
    chart = second.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 1000, 900, 900, data).chart
    chart.chart_title.text_frame.text = "By year"
    assert cited("a.pptx", saved(deck)) == [
        ("slide 1, Plan", "Hire two\nShip in May"),
        ("slide 1, Plan", "Grouped."),
        ("slide 1, Plan", "Notes: The budget is 40,000."),
        ("slide 2, Results", "Team: Red; Lead: Ada"),
        ("slide 2, Results", "Team: Red; Lead: Bo"),
        ("slide 2, Results > By year", "2025; Churn: 7.5%; Growth: 20.0%"),
        ("slide 2, Results > By year", "2026; Growth: 31.0%"),
    ]


def test_hidden_slides_and_shapes_are_left_out_and_the_rest_keep_their_numbers():
    deck = pptx.Presentation()
    hidden, shown = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    hidden.shapes.title.text, shown.shapes.title.text = "Layoffs", "Plan"
    hidden.notes_slide.notes_text_frame.text = "Not yet."
    hidden.element.set("show", "0")
    shown.placeholders[1].text = "Hire two."
    (aside := shown.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9)).text = "Or none."
    aside.element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    assert cited("a.pptx", saved(deck)) == [("slide 2", "Hire two.")]
    assert read("a.pptx", saved(deck)).warnings == [
        "The hidden slide 1 was left out.",
        "Hidden shapes on slide 2 were left out.",
    ]


def blank_slide():
    deck = pptx.Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[6])


def boxes(rows, grouped=False):
    """What is read of a grid of boxes, drawn row by row. A star makes a box bold."""
    deck, slide = blank_slide()
    for top, row in enumerate(rows):
        shapes = slide.shapes.add_group_shape().shapes if grouped else slide.shapes
        for left, text in enumerate(row.split("|")):
            box = shapes.add_textbox(left * 2_100_000, top * 600_000, 2_000_000, 650_000)
            run = box.text_frame.paragraphs[0].add_run()
            run.text, run.font.bold = text.lstrip("*"), text.startswith("*")
    return "/".join(texts("a.pptx", saved(deck))).replace("\n", "/")


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Bus|Tram", "2 km|5 km"], "Bus/2 km/Tram/5 km"),
        (["Bus|Tram|Ship", "Red|Blue|Grey"], "Bus/Red/Tram/Blue/Ship/Grey"),
        (["*Bus|*Tram", "2 km|5 km", "Red|Blue"], "Bus/2 km/Red/Tram/5 km/Blue"),
        (["*A|*B", "a|b", "*C|*D", "c|d"], "A/a/B/b/C/c/D/d"),
        (["Bus|2 km", "Tram|5 km"], "Bus/2 km/Tram/5 km"),
        (["*Bus|Red", "*Tram|Blue", "*Ship|Grey"], "Bus/Red/Tram/Blue/Ship/Grey"),
        (["Bus|Red", "Tram|Blue"], "Bus/Red/Tram/Blue"),
        (
            ["*Line|*Length", "Bus|2 km", "Tram|5 km"],
            "Line: Bus; Length: 2 km/Line: Tram; Length: 5 km",
        ),
        (["|Bus|Tram", "Seats|40|90"], "Seats; Bus: 40; Tram: 90"),
    ],
)
def test_columns_of_boxes_are_read_down_and_tables_across(rows, expected, grouped):
    assert boxes(rows, grouped) == expected


def test_the_columns_of_a_comparison_keep_their_headings():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[4])
    for at, text in enumerate(["Before", "Slow", "After", "Fast"], 1):
        slide.placeholders[at].text = text
    assert texts("a.pptx", saved(deck)) == ["Before", "Slow", "After", "Fast"]


SPACES = (
    'xmlns="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main"'
)
STEP = '<pPr><buAutoNum type="arabicPeriod" startAt="4"/></pPr><r><t>Go</t></r>'
SUBSTEP = '<pPr lvl="1"><buAutoNum type="alphaLcParenR"/></pPr><r><t>Look</t></r>'


@pytest.mark.parametrize(
    ("paragraphs", "expected"),
    [
        (['<r><t>$70</t></r><r><rPr baseline="30000"/><t>2</t></r>'], "$70^2"),
        (['<r><t>CO</t></r><r><rPr baseline="-25000"/><t>2</t></r>'], "CO2"),
        ([STEP, SUBSTEP, "", STEP, SUBSTEP], "4. Go\na) Look\n5. Go\na) Look"),
        (['<r><rPr><sym typeface="Wingdings"/></rPr><t>\uf0fc up</t></r>'], "✓ up"),
        (
            ['<pPr><buFont typeface="Wingdings"/><buChar char="û"/></pPr><r><t>Pets</t></r>'],
            "✗ Pets",
        ),
        (["<a14:m><m:oMath><m:r><m:t>a=1</m:t></m:r></m:oMath></a14:m>"], "a=1"),
    ],
)
def test_what_a_box_shows(paragraphs, expected):
    deck, slide = blank_slide()
    box = slide.shapes.add_textbox(0, 0, 9, 9).element
    box.txBody.extend(parse_xml(f"<p {SPACES}>{inner}</p>") for inner in paragraphs)
    space = "http://schemas.openxmlformats.org/markup-compatibility/2006"
    box.addnext(
        choices := parse_xml(f'<AlternateContent xmlns="{space}"><Choice/></AlternateContent>')
    )
    choices[0].extend([box, box.makeelement(qn("p:contentPart"))])
    (found,) = texts("a.pptx", saved(deck))
    assert found.replace(" = ", "=") == expected


def test_a_link_in_several_runs_has_its_address_once():
    deck, slide = blank_slide()
    paragraph = slide.shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    for text, address in [
        ("The ", "https://a.org/f"),
        ("form ", "https://a.org/f"),
        ("is new", None),
    ]:
        run = paragraph.add_run()
        run.text, run.hyperlink.address = text, address
    assert texts("a.pptx", saved(deck)) == ["The form (https://a.org/f) is new"]


def test_equal_cells_that_are_not_merged_are_all_kept():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    table = shapes.add_table(1, 4, 0, 0, 900, 900).table
    for column, text in enumerate(["Parking", "Yes", "Yes", "4"]):
        table.cell(0, column).text = text
    assert texts("a.pptx", saved(deck)) == ["Parking; Yes; Yes; 4"]
