"""A citation leads to the very place that was quoted."""

import io

import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from hintgate.app.documents.service import Documents
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import UNCLEAR, Document
from hintgate.graph.quoting import Quote
from tests.app.reviewing import ask, decide, put

TWICE = "# Chile 🙂\r\n\r\nNotice is 30 days.\r\n\r\n# Nepal\r\n\r\nNotice is 30 days."


@pytest.mark.parametrize(
    "text", [TWICE, "Intro.\n\n" + " ".join(f"Rule {number} holds." for number in range(300))]
)
def test_offsets_give_the_quote_also_of_a_block_that_was_cut(text):
    for piece in chunk(Document("a", "A", text, "markdown")):
        cited = Quote.spanning(piece, piece.blocks).citation()
        assert text[cited.start : cited.end] == cited.quote
        assert cited.start <= piece.start < cited.end


def test_a_row_of_bare_cells_comes_with_its_headers():
    table = "| Plan | Price |\n|---|---|\n| Basic | 5 |\n| Pro | 9 |"
    (piece,) = chunk(Document("a", "A", table, "markdown"))
    cited = Quote.spanning(piece, piece.blocks[1:]).citation()
    assert (cited.quote, cited.rows) == ("| Pro | 9 |", ["Plan: Pro; Price: 9"])


async def test_a_reviewer_cites_the_copy_that_they_picked(api, pending):
    await put(api, "notice", TWICE, markup="markdown")
    second = TWICE.rindex("Notice")
    picked = {"document_id": "notice", "quote": "30 days", "start": second}
    run = await decide(api, pending, action="edit", answer="30 days.", citations=[picked])
    (cited,) = run.json()["citations"]
    assert (cited["location"], cited["start"]) == ("Nepal", TWICE.rindex("30 days"))


async def test_an_answer_that_cites_an_unclear_figure_goes_to_a_reviewer(api):
    await put(api, "leave", f"Employees get 27 days of annual leave, or 35 {UNCLEAR} in Oslo.")
    review = (await api.get(f"/reviews/{(await ask(api))['review_id']}")).json()
    assert "could not be read with certainty" in review["reason"]


async def test_a_page_of_a_pdf_is_drawn_and_no_other_file_is(api, services):
    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(60, 700, "Leave is 27 days.")
    canvas.save()
    await api.put("/documents/a.pdf", content=file.getvalue())
    await services[Documents].wait_until_indexed("default")

    async def page(document_id, number):
        query = {"collection": "default", "id": document_id, "page": number}
        return await api.get("/console/source/page", params=query)

    darkest, lightest = Image.open(io.BytesIO((await page("a.pdf", 1)).content)).getextrema()[0]
    assert (darkest < 100, lightest) == (True, 255)
    assert [(await page(*bad)).status_code for bad in [("a.pdf", 2), ("leave", 1)]] == [404, 404]
