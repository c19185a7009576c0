import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.corpus.readers.files import read
from tests.reading import cited, texts

PAGE = """<?xml version="1.0" encoding="utf-8"?>
<html><head><title>Leave | Intranet</title><style>p {}</style></head><body>
<nav><a href="/">Home</a></nav><div class="side-menu"><a href="/a">Pay</a> <a href="/b">IT</a></div>
<h1>Leave</h1><script>track("x")</script><p hidden>Draft.</p>
<h2>Days<a class="headerlink">¶</a></h2>
<p>You get <del>20</del> 2<b>5</b>&nbsp;days,
   see <a href="/x">the form</a>.<br>Desks have 10 m<sup>2</sup>.</p>
<ol start="3"><li>Ask<ul><li>in time</li></ul></li><li><p>Book</p></li></ol>
<dl><dt>Carry-over</dt><dd>Five days.</dd></dl>
<h2>Contacts</h2>
<footer>© The firm</footer></body></html>"""


def test_a_page_without_its_furniture():
    assert read("a.html", PAGE.encode()).documents[0].title == "Leave"
    assert cited("a.HTM", PAGE) == [
        ("Days", "You get 25 days, see the form.\nDesks have 10 m^2."),
        ("Days", "3. Ask\n- in time\n4. Book"),
        ("Days", "Carry-over: Five days."),
        ("line 14", "Contacts"),
    ]


def test_text_that_a_browser_shows_or_can_unfold_is_kept():
    page = (
        "<style>p {}</style><article>Open.</article><div class=faq-answer style='display: none'>"
        "Folded.</div><p><span>10</span><span>20</span>"
    )
    assert texts("a.html", page) == ["Open.", "Folded.", "10 20"]


SPANNED = """<table><caption>Limits</caption>
<tr><th rowspan=2>Region<th rowspan=2>Grade<th colspan=2>Hotel
<tr><th>City<th>Rural
<tr><td rowspan=2>North<td>A<td>200<td>120
<tr><td>B<td colspan=2>90</table>"""
ROWS = [
    "Region: North; Grade: A; Hotel City: 200; Hotel Rural: 120",
    "Region: North; Grade: B; Hotel City: 90; Hotel Rural: 90",
]


def test_spanned_cells_fill_their_rows_and_columns():
    assert cited("a.html", f"<p>Rates.</p>{SPANNED}")[1:] == [("Limits", row) for row in ROWS]
    assert texts("a.md", SPANNED)[0].splitlines()[-2:] == ROWS


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>Name<td>Ada<tr><th>Role<td>Lead", ["Name: Ada", "Role: Lead"]),
        (
            "<tr><td>Author<td>Ann Lee<tr><td>Checked by<td>Bo",
            ["Author: Ann Lee", "Checked by: Bo"],
        ),
        ("<tr><td><b>Bird</b><td><b>Call</b><tr><td>Owl<td>Hoot", ["Bird: Owl; Call: Hoot"]),
        ("<tr><td>Nevada<td>20-81<tr><td>(State)<td>(Tax id)", ["State: Nevada; Tax id: 20-81"]),
        ("<tr><td><h2>News</h2><p>One.<td><p>Two.", ["One.", "Two."]),
    ],
)
def test_tables_that_are_no_lists_of_records(rows, expected):
    assert texts("a.html", f"<table>{rows}</table>") == expected


TAGS = "p div h1 h3 ul ol li table tr td th caption dl dt dd pre b br span".split()  # noqa: SIM905
PIECES = [f"<{end}{tag}>" for tag in TAGS for end in ("", "/")] + ["<td colspan=2 rowspan=2>"]


@given(st.lists(st.sampled_from(PIECES) | st.none(), max_size=30))
def test_no_word_is_lost_in_any_nesting(pieces):
    words = {at: f"w{at}w" for at, piece in enumerate([*pieces, None]) if piece is None}
    markup = "".join(piece or f" {words[at]} " for at, piece in enumerate([*pieces, None]))
    title = read("a.html", markup.encode()).documents[0].title
    found = f"{title} {cited('a.html', markup)}"
    assert [word for word in words.values() if word not in found] == []
