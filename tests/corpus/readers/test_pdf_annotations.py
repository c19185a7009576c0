import io

import pypdfium2

from hintgate.corpus.readers.files import read
from tests.pdfs import BOLD, flowed, height_of, paragraph, pdf
from tests.reading import texts


def field(kind, left, line, **options):
    size = {"size": 11} if kind == "checkbox" else {"width": 110, "height": 15}
    return lambda canvas: getattr(canvas.acroForm, kind)(
        name=f"{left}-{line}", x=left, y=height_of(line) - 3, **size, **options
    )


def test_values_stand_beside_their_labels():
    page = [(60, 0, "Owner", BOLD, 10), field("textfield", 130, 0, value="Ida Berg")]
    page += [(300, 0, "Phone:"), field("textfield", 350, 0)]
    page += [(60, 3, "Breed: ______________"), field("textfield", 93, 3, value="Collie")]
    sizes = [("Small", "s"), ("Large", "l")]
    page += [(60, 6, "Kennel"), field("choice", 130, 6, value="l", options=sizes)]
    page += [(60, 9, "Walks?"), field("checkbox", 130, 9, checked=True), (146, 9, "Yes")]
    page += [field("checkbox", 190, 9), (206, 9, "No")]
    page += [(60, 12, "Arrives"), field("textfield", 60, 13.3, value="3 May")]
    page += [(200, 12, "Leaves"), field("textfield", 200, 13.3, value="9 May")]
    assert texts("a.pdf", pdf(page)) == [
        "Owner: Ida Berg; Phone:",
        "Breed: Collie",
        "Kennel: Large",
        "Walks? Yes (checked); No (not checked)",
        "Arrives: 3 May; Leaves: 9 May",
    ]


def test_fields_in_rows_are_named_by_the_header():
    page = [(60, 0, "Tool", BOLD, 10), (200, 0, "Count", BOLD, 10)]
    for line, (tool, count) in enumerate([("Saw", "2"), ("Drill", "5")], 1):
        page += [field("textfield", 60, 1.5 * line, value=tool)]
        page += [field("textfield", 200, 1.5 * line, value=count)]
    assert texts("a.pdf", pdf(page)) == ["Tool: Saw; Count: 2", "Tool: Drill; Count: 5"]


def test_a_form_copied_into_another_file_keeps_its_values():
    form = pdf([(60, 0, "Owner:"), field("textfield", 130, 0, value="Ida Berg")])
    merged = pypdfium2.PdfDocument.new()
    merged.import_pages(pypdfium2.PdfDocument(form))
    merged.save(file := io.BytesIO())
    assert texts("a.pdf", file.getvalue()) == ["Owner: Ida Berg"]


def test_a_link_keeps_its_address():
    text = (
        'Use <a href="https://example.org/book">the booking page of the hall</a>, or '
        '<a href="https://example.org/">example.org</a>, not <a href="ftp://example.org/a">this</a>.'
    )
    assert texts("a.pdf", flowed(paragraph(text), pagesize=(270, 400))) == [
        "Use the booking page of the hall (https://example.org/book), or example.org, not this."
    ]


def test_comments_are_reported():
    def comment(canvas):
        canvas.textAnnotation("Is this right?", Rect=(10, 10, 30, 30))

    content = pdf([(60, 0, "The hall seats ninety."), comment])
    assert read("a.pdf", content).warnings == ["Comments were left out on page 1."]
