import json

import pytest

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.corpus.readers.document_rows import read_rows


def row(text):
    (document,), _ = read_rows("rows.jsonl", json.dumps({"id": "a", "title": "A", "text": text}))
    return document


@pytest.mark.parametrize(
    ("text", "section", "kind", "plain"),
    [
        ("## Leave\n\nYou get **25** days.", "Leave", "paragraph", "You get 25 days."),
        ("* a *pen*\n* a pad", "", "list", "a pen\na pad"),
        ("| Plan | Fee |\n|---|---|\n| Pro | $9 |", "", "row", "Plan: Pro; Fee: $9"),
        ("```\nmake\n\nmake test\n```", "", "code", "make\n\nmake test"),
        ("See [the form](https://example.com/form).", "", "paragraph", "See the form."),
    ],
)
def test_a_row_with_markdown_in_it_is_read_as_markdown(text, section, kind, plain):
    ((block,),) = (piece.blocks for piece in chunk(row(text)))
    assert (block.section, block.kind, block.plain) == (section, kind, plain)


@pytest.mark.parametrize(
    "text",
    [
        "M*A*S*H ran on <CBS> &amp; others [1].\nWrite to <info@example.com>.",
        "# of staff: 12",
        "29. Share-based payments\n30. Pensions",
        "Sales rose.\n\n* Unaudited.",
        "Year | Sales\n2018 | 5\n2019 | 7",
        "Give:\n* -d <domain>\n* -i <instance>",
        "Call us.\nWe answer.\n------\n* by day\n* by night",
        "First.\n\n    An indented paragraph.",
    ],
)
def test_a_row_of_prose_keeps_its_version_and_its_chunks(text):
    assert chunk(row(text)) == chunk(Document("a", "A", text))
