import pytest
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.platypus import Frame

from hintgate.corpus.readers.files import read
from tests.pdfs import BOLD, column, flowed, paragraph, pdf, placed
from tests.reading import cited, texts

PROSE = (
    "Contractors undertaking electrical maintenance throughout the International Terminal must "
    "carry identification, notwithstanding arrangements previously communicated, and surrender "
    "temporary passes within 24 hours whenever responsibilities change unexpectedly."
)


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("The fine is $80<super>2</super> a day.", "The fine is $80^2 a day."),
        ("Dilute to 10<super>-6</super>, or 2<super>10</super>.", "Dilute to 10^-6, or 2^10."),
        ("It emits CO<sub>2</sub> on the 3<super>rd</super> day.", "It emits CO2 on the 3rd day."),
        ("Write 101<sub>2</sub> here.", "Write 101 2 here."),
        ("The fine is $80² a day.", "The fine is $80^2 a day."),
        ("Room 1<font size=7>2</font> is free.", "Room 12 is free."),
    ],
)
def test_raised_and_lowered_text(marked, plain):
    assert texts("a.pdf", flowed(paragraph(marked))) == [plain]


def test_a_footnote_follows_the_paragraph_with_its_mark():
    body = [(60, 0, "The deposit is 300"), (60, 3, "Keys are handed over at noon on weekdays.")]
    mark = (60 + stringWidth(body[0][2], "Helvetica", 10), -0.3, "1", "Helvetica", 6)
    note = (60, 58, "1 Waived for members.", "Helvetica", 8)
    assert texts("a.pdf", pdf([*body, note, mark])) == [
        "The deposit is 300 [1]\n[1] Waived for members.",
        body[1][2],
    ]


@pytest.mark.parametrize("width", range(110, 200, 12))
def test_justified_prose_is_no_table(width):
    content = flowed(paragraph(PROSE, alignment=4), pagesize=(width + 156, 600))
    assert texts("a.pdf", content) == [PROSE]


def test_justified_columns_are_read_in_turn():
    def draw(canvas):
        rest = [paragraph(" ".join([PROSE] * 3), alignment=4)]
        for left in (60, 200, 340):
            frame = Frame(left, 500, 138, 180)
            first, *rest = frame.split(rest[0], canvas)
            frame.add(first, canvas)

    assert texts("a.pdf", pdf([draw])) == [" ".join([PROSE] * 3)]


@pytest.mark.parametrize(
    ("angle", "grey", "alpha"), [(40, 0, 1), (0, 0.85, 1), (0, 0, 0.2), (90, 0, 1)]
)
def test_a_watermark_is_left_out_with_a_warning(angle, grey, alpha):
    def stamp(canvas):
        canvas.translate(200, 300)
        canvas.rotate(angle)
        canvas.setFillGray(grey, alpha)
        canvas.setFont(BOLD, 60)
        canvas.drawString(0, 0, "SPECIMEN")

    first = [(60, 0, "Rules", BOLD, 30), (60, 3, "Dogs stay outside at all times."), stamp]
    content = pdf(first, [stamp, (60, 0, "Cats may come in.")])
    assert read("a.pdf", content).documents[0].title == "Rules"
    assert texts("a.pdf", content) == ["Dogs stay outside at all times.", "Cats may come in."]
    assert '"SPECIMEN" was left out on pages 1, 2' in read("a.pdf", content).warnings[0]


@pytest.mark.parametrize(("size", "leading"), [(10, 12), (16, 19), (16, 26)])
def test_a_wrapped_heading_is_one(size, leading):
    heading = "Storage of Bicycles and Scooters Belonging to Residents of the Eastern"
    heading += " Blocks and Their Overnight Guests"
    title = paragraph(heading, fontName=BOLD, fontSize=size, leading=leading)
    assert cited("a.pdf", flowed(paragraph(PROSE), title, paragraph(PROSE)))[1] == (
        f"page 1, {heading}",
        PROSE,
    )


@pytest.mark.parametrize("label_line", [-2, 1.2])
@pytest.mark.parametrize("beside", [False, True])
def test_large_figures_stay_with_their_labels(label_line, beside):
    drawn = [(60, 0, "This is how the harbour did during the last season.")]
    for at, (label, figure) in enumerate([("Berths let", "92%"), ("Fees", "€1.4m")]):
        left, line = (60 + 150 * at, 6) if beside else (60, 6 + 7 * at)
        drawn += [(left, line, figure, BOLD, 24), (left, line + label_line, label, BOLD, 10)]
    found = cited("a.pdf", pdf(drawn))[1:]
    assert "; ".join(text for _, text in found) == "Berths let: 92%; Fees: €1.4m"
    assert {place for place, _ in found} == {"page 1"}


@pytest.mark.parametrize("heading", ["2 Scope", "4.2 Fees", "2031 outlook", "ISO 9001"])
def test_a_heading_may_hold_a_number(heading):
    content = pdf([(60, 0, "Read this first."), (60, 3, heading, BOLD, 16), (60, 5, "It applies.")])
    assert cited("a.pdf", content)[1] == (f"page 1, {heading}", "It applies.")


@pytest.mark.parametrize("rest", ["the harbour master.", "Captain Ruiz."])
def test_a_sentence_goes_on_past_a_footer_and_a_header(rest):
    def page(number, *body):
        return [(60, -3, "Marina rules"), (400, -3, "Spring"), *body, (290, 62, f"{number + 6}")]

    start = "Boats longer than twelve metres may only be moored with the consent of"
    content = pdf(page(1, (60, 57, start)), page(2, (60, 1, rest), (60, 4, "Fuel is sold daily.")))
    assert ("pages 1–2", f"{start} {rest}") in cited("a.pdf", content)
    assert ("page 2", "Fuel is sold daily.") in cited("a.pdf", content)


def test_a_finished_page_is_not_joined_to_the_next():
    content = pdf([(60, 57, "Signed for the board")], [(60, 0, "Fuel is sold daily.")])
    assert [place for place, _ in cited("a.pdf", content)] == ["page 1", "page 2"]


def test_no_paragraph_is_cited_as_many_pages():
    found = cited("a.pdf", flowed(paragraph(" ".join([PROSE] * 12)), pagesize=(400, 300)))
    assert " ".join(text for _, text in found) == " ".join([PROSE] * 12)
    assert [place for place, _ in found][:2] == ["pages 1–2", "pages 2–3"]


def test_columns_drawn_backwards_are_read_from_the_left():
    left = [
        "Visitors sign the book at the",
        "gate and wear a yellow badge",
        "while they are in the yard.",
    ]
    right = [
        "Lorries wait in the outer lane",
        "until the marshal waves them",
        "on to the weighbridge.",
    ]
    assert texts("a.pdf", pdf(column(right, 320) + column(left))) == [
        " ".join(left),
        " ".join(right),
    ]


def test_bullets_are_no_column():
    items = [("•", "Bring a towel"), ("•", "Shower first")]
    assert texts("a.pdf", pdf(placed(items, (60, 80)))) == ["• Bring a towel\n• Shower first"]


def test_vertical_japanese_is_read_from_the_right():
    registerFont(UnicodeCIDFont("HeiseiKakuGo-W5", isVertical=True))
    lines = ["図書室の本は2週間まで", "借りられます。"]
    drawn = [(300 - 16 * at, 0, line, "HeiseiKakuGo-W5", 10) for at, line in enumerate(lines)]
    assert texts("a.pdf", pdf(drawn)) == ["".join(lines)]


def test_a_subscript_in_a_heading_stays_in_it():
    title = paragraph("CO<sub>2</sub> limits", fontName=BOLD, fontSize=16, leading=26)
    assert (
        cited("a.pdf", flowed(paragraph(PROSE), title, paragraph(PROSE)))[1][0]
        == "page 1, CO2 limits"
    )
