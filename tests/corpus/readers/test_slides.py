"""PowerPoint."""

import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from hintgate.corpus.readers.files import read
from tests.reading import cited, saved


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
