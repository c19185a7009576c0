import io

import pytest
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import SimpleDocTemplate, Table

from hintgate.corpus import limits
from hintgate.corpus.readers.files import read
from hintgate.errors import InvalidInput, TooLarge
from tests.pdfs import SCAN, column, pdf
from tests.reading import cited, texts

LEFT = ["Travel must be approved by a", "manager before any booking", "is made by the employee."]
RIGHT = ["Receipts are kept for seven", "years in the finance archive."]


@pytest.mark.parametrize("across", [False, True])
def test_two_columns_are_read_one_after_the_other(across):
    drawn = column(LEFT) + column(RIGHT, 320)
    drawn = sorted(drawn, key=lambda item: item[1]) if across else drawn
    assert texts("a.pdf", pdf(drawn)) == [" ".join(LEFT), " ".join(RIGHT)]


def test_headings_tables_and_pages():
    def page(number, *body):
        return [*body, (60, 60, f"Internal, page {number}")]

    rows = [("City", "Hotel", "Meals"), ("Oslo", "200", "55"), ("Tartu", "", "30")]
    table = [
        (60 + 90 * across, 3 + down, text)
        for down, row in enumerate(rows)
        for across, text in enumerate(row)
    ]
    content = pdf(
        page(
            1,
            (60, -5, "Handbook", "Helvetica", 20),
            (60, -2, "Travel", "Helvetica", 14),
            *column(LEFT),
        ),
        page(2, (60, 1, "Limits", "Helvetica-Bold", 10), *table),
        page(3, (60, -2, "Records", "Helvetica", 14), *column(RIGHT)),
    )
    assert read("a.pdf", content).documents[0].title == "Handbook"
    assert cited("a.pdf", content) == [
        ("page 1, Travel", " ".join(LEFT)),
        ("page 1, Travel", "Internal, page 1"),
        ("page 2, Travel > Limits", "City: Oslo; Hotel: 200; Meals: 55"),
        ("page 2, Travel > Limits", "City: Tartu; Meals: 30"),
        ("page 3, Records", " ".join(RIGHT)),
    ]


@pytest.mark.parametrize(("size", "turned"), [(10, 0), (12, 0), (10, 90), (10, 270)])
def test_a_table_keeps_its_header_over_pages(size, turned):
    class Turned(Canvas):
        def __init__(self, *given, **more):
            super().__init__(*given, **more)
            self.setPageRotation(turned)

    rows = [[f"Bolt{number}", "-", f"{1000 + number}"] for number in range(60)]
    table = Table([["Item", "Fee", "Price"], *rows], style=[("SIZE", (0, 0), (-1, -1), size)])
    SimpleDocTemplate(file := io.BytesIO(), pagesize=(700, 700)).build([table], canvasmaker=Turned)
    assert texts("a.pdf", file.getvalue()) == [f"Item: {a}; Fee: -; Price: {c}" for a, _, c in rows]


def test_ligatures_and_words_broken_at_the_end_of_a_line():
    registerFont(TTFont("Vera", "Vera.ttf"))
    lines = [
        "The ofﬁce ﬂoor has a self-service desk. Reim-",
        "bursement is self-",
        "service for INC-",
        "20431.",
    ]
    assert texts("a.pdf", pdf(column(lines, 60, "Vera", 10))) == [
        "The office floor has a self-service desk. Reimbursement is self-service for INC-20431."
    ]


def test_japanese_lines_join_without_a_space():
    registerFont(UnicodeCIDFont("HeiseiMin-W3"))
    content = pdf(column(["年次有給休", "暇は二十日です。"], 60, "HeiseiMin-W3", 10))
    assert texts("a.pdf", content) == ["年次有給休暇は二十日です。"]


def test_scanned_pages_are_read_as_pictures_in_their_turn(monkeypatch):
    def read_picture(outline, image, place):
        outline.move_to(place)
        outline.add("paragraph", f"{image.width * image.height / 1e6:.0f} megapixels")

    monkeypatch.setattr("hintgate.corpus.readers.ocr.reader.read_picture", read_picture)
    assert cited("a.pdf", pdf(column(LEFT), SCAN, [], column(RIGHT))) == [
        ("page 1", " ".join(LEFT)),
        ("page 2", "4 megapixels"),
        ("page 4", " ".join(RIGHT)),
    ]
    poster = pdf([lambda canvas: canvas.circle(90, 90, 40)], pagesize=(4000, 4000))
    assert texts("a.pdf", poster) == ["12 megapixels"]


def test_too_many_scanned_pages_are_refused_before_any_is_read(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OCR_PAGES", 1)
    monkeypatch.delattr("hintgate.corpus.readers.ocr.reader.read_picture")
    with pytest.raises(TooLarge, match="pages to read by OCR"):
        read("a.pdf", pdf(SCAN, SCAN))


def test_empty_files_and_passwords_are_reported():
    for content, cause in (
        (pdf([]), "holds no text"),
        (pdf(column(LEFT), encrypt="sesame"), "password"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            read("a.pdf", content)


def test_too_many_pages_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 1)
    with pytest.raises(TooLarge, match="more than 1 pages"):
        read("a.pdf", pdf([], []))
