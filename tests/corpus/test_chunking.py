import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.corpus.attributes import Attributes
from hintgate.corpus.chunking import CHUNK_CHARS, WHOLE_BLOCK_CHARS, chunk
from hintgate.corpus.documents import Document
from hintgate.corpus.readers.outline import Outline, tidy

PAGE = """# Tool

[![build](https://example.com/badge.svg)](https://example.com) A **fast** [tool](https://example.com/x).

## Install

Run these:

1. Fetch it.
2. Build it.

## Prices

### Europe

| Plan | Price |
|---|---|
| Basic | 5 |
| Pro | 9 |
"""

pieces = st.sampled_from(
    ["word ", "Long sentence. " * 60, "\n", "\n\n", "\r\n", "\r", "- item\n", "a | b\n", "日本語。"]
)
markup = st.sampled_from(["# Head\n", "```\n", "> ", "|-|-|\n", "<b>", "---\n", "\u2028", "\x0c"])


def markdown(text):
    return chunk(Document("page.md", "Tool", text, "markdown"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_is_cut_at_headings_and_read_without_its_markup(newline):
    about, install, prices = markdown(PAGE.replace("\n", newline))
    assert (about.location, about.plain) == ("line 3", "A fast tool.")
    assert install.section == "Install"
    assert [block.quote for block in install.blocks] == [
        "Run these:\n\n1. Fetch it.\n2. Build it.".replace("\n", newline)
    ]
    assert prices.heading == "Tool > Prices > Europe"
    assert [(block.quote, block.plain) for block in prices.blocks] == [
        ("| Basic | 5 |", "Plan: Basic; Price: 5"),
        ("| Pro | 9 |", "Plan: Pro; Price: 9"),
    ]


def test_a_table_in_plain_text_keeps_its_headers():
    (only,) = chunk(Document("t", "", "Leave by year\nYear | Days\n2025 | 20\n2026 | 22"))
    assert only.blocks[-1].plain == "Year: 2026; Days: 22"


def test_a_table_inside_a_list_keeps_its_headers():
    (only,) = markdown("- Limits:\n\n  | City | Limit |\n  |-|-|\n  | Oslo | 300 |")
    assert only.plain == "Limits:\nCity: Oslo; Limit: 300"


def test_a_page_that_opens_with_a_rule_loses_nothing():
    assert markdown("---\n\nKept.\n\n---\n\nToo.")[0].plain == "Kept.\nToo."
    assert markdown("---\nowner: HR\n---\n\nKept.")[0].plain == "Kept."


def test_every_piece_of_a_long_list_quotes_the_whole_list():
    text = "\n".join(f"- Item number {number} is a thing to bring along." for number in range(70))
    chunks = markdown(text)
    assert len(chunks) > 1
    assert {block.quote for piece in chunks for block in piece.blocks} == {text}


def test_a_paragraph_of_several_stretches_loses_and_breaks_no_word():
    text = " ".join(f"word{number}" for number in range(20_000))
    assert " ".join(piece.text for piece in chunk(Document("a", "", text))) == text


def test_a_heading_with_nothing_under_it_is_still_searchable():
    assert [piece.plain for piece in markdown("## Closed on Mondays\n\n## Hours\n\nNine.")] == [
        "Closed on Mondays",
        "Nine.",
    ]


def test_a_changed_document_has_new_chunk_ids():
    (one,), (same,), (other,) = (
        chunk(Document("a", "", text)) for text in ("Five.", "Five.", "Nine.")
    )
    assert one.id == same.id != other.id


@given(st.lists(pieces | markup | st.text(max_size=5)).map("".join), st.booleans())
def test_offsets_are_true_and_quotes_verbatim(text, is_markdown):
    chunks = chunk(Document("d", "T", text, "markdown" if is_markdown else "text"))
    assert len({piece.id for piece in chunks}) == len(chunks)
    for piece in chunks:
        assert text[piece.start : piece.end] == piece.text
        assert all(block.quote in text for block in piece.blocks)
        assert max(len(block.plain) for block in piece.blocks) <= WHOLE_BLOCK_CHARS + CHUNK_CHARS


@given(st.lists(pieces).map("".join))
def test_plain_text_loses_nothing(text):
    kept = "".join(piece.text for piece in chunk(Document("d", "", text)))
    assert "".join(kept.split()) == "".join(text.split())


@given(
    st.lists(
        st.tuples(
            st.sampled_from([1, 2, "page", "paragraph", "list", "row"]),
            st.lists(pieces | markup | st.text(max_size=3), max_size=5).map("".join),
        )
    )
)
def test_a_layout_loses_no_text_and_its_offsets_are_true(parts):
    outline = Outline("a.pdf")
    for number, (kind, text) in enumerate([*parts, ("paragraph", "End.")]):
        if kind == "page":
            outline.move_to(f"page {number}")
        else:
            (outline.heading if isinstance(kind, int) else outline.add)(kind, text)
    title, text, layout = outline.finish()
    chunks = chunk(Document("a.pdf", title or "", text, layout=layout))
    read = "".join("".join(passage.searchable.split()) for passage in chunks)
    given = (text for kind, text in parts if kind != "page")
    assert all(word in read for text in given for word in tidy(text).split())
    for piece in chunks:
        assert text[piece.start : piece.end] == piece.text
        assert len({block.place for block in piece.blocks}) == 1
        assert all(block.quote in text for block in piece.blocks)


def test_a_shell_sample_is_read_as_a_command():
    (piece,) = markdown("```sh\nmake test\n```\n\n```python\nrun()\n```")
    assert piece.plain == "Command: make test\nrun()"


ROWS = "| Year | Parcels |\n|---|---|\n" + "".join(
    f"| {year} | 12 |\n" for year in range(1800, 2000)
)


@pytest.mark.parametrize(
    ("above", "later"),
    [
        ("Parcels that were returned:", "Post > Parcels that were returned"),
        ("We ship a lot. " * 20 + "These were returned.", "Post > These were returned."),
        ("- a list", "Post"),
    ],
)
def test_later_rows_keep_the_words_that_introduce_their_table(above, later):
    first, second, *_, last = markdown(f"## Post\n\n{above}\n\n{ROWS}\nThat is all.")
    assert (first.section, second.section, last.section) == ("Post", later, "Post")


def addresses(text, url="https://a.test/p", **more):
    document = Document("a", "A", text, attributes=Attributes(url=url), **more)
    return [piece.url.removeprefix("https://a.test/p") for piece in chunk(document)]


def test_an_address_leads_to_the_section_or_page():
    text = "Top.\n\n## Sick pay?\n\nA.\n\n### Notes\n\nB.\n\n## Leave\n\n### Notes\n\nC."
    assert addresses(text, markup="markdown") == ["", "#sick-pay", "#notes", "#notes-1"]
    assert set(addresses(text, "https://a.test/p#own", markup="markdown")) == {"#own"}
    outline = Outline("a")
    outline.add("paragraph", "Top.")
    outline.heading(2, "Pay", anchor="p 1")
    outline.heading(3, "Sick")
    outline.add("paragraph", "A.")
    outline.move_to("page 3")
    outline.add("paragraph", "B.")
    _, text, layout = outline.finish()
    assert addresses(text, layout=layout) == ["", "#p%201", "#page=3"]
