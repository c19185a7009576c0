import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.corpus.readers.files import read
from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.outline import Outline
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


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<a href="https://a.org/f">Apply</a>.', "Apply (https://a.org/f)."),
        ('<b><a href="https://a.org/f">Apply here</a></b>', "Apply here (https://a.org/f)"),
        ('<a href="https://www.a.org/">a.org</a>', "a.org"),
        ('<a href="mailto:it@a.org">IT</a>', "IT (mailto:it@a.org)"),
        ('<a href="f.html">A</a> <a href="#b">B</a> <a href="javascript:c()">C</a>', "A B C"),
        ('<base href="https://a.org/hr/"><a href="f">Apply</a>', "Apply (https://a.org/hr/f)"),
        ('<a href="http://[bad">Apply</a>', "Apply"),
        (
            "10<sup><i>3</i></sup>, 10<sup>-</sup><sup>6</sup>, 2<sup>n+1</sup>",
            "10^3, 10^-6, 2^(n+1)",
        ),
        ("the 1<sup>st</sup> Acme<sup>®</sup> 3<sup>1</sup>/<sub>2</sub>", "the 1st Acme® 3 1/2"),
        ('5<span class=gap> </span>10<span style="color:red">&nbsp;</span>days', "5 10 days"),
        ("H<sub>2</sub>O 101<sub>2</sub>", "H2O 101_2"),
        ('<span>$70</span><span style="vertical-align: super">2</span>', "$70^2"),
        ("<style>.c3{vertical-align:super}</style>$70<span class=c3>2</span>", "$70^2"),
        ('$70<sup><a href="#gone">2</a></sup> each', "$70 [2] each"),
        (
            "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msup><mn>10</mn><mn>3</mn>"
            "</msup></mfrac><annotation>tex</annotation></math>",
            "(a+1)/(10^3)",
        ),
        (
            "Name <input value=Ada><input type=password value=s><input type=hidden value=t>",
            "Name Ada",
        ),
        ("<input type=radio checked>Air <input type=radio>Sea", "[x] Air [ ] Sea"),
        ("Size <select><option>S<option selected>M</select>", "Size M"),
        ('<i class="fa fa-times"></i> Backups <img src=a.jpg alt="Our team">', "(No) Backups"),
        ("<font face=Wingdings>ü</font> Paid&#1;<sup>2</sup>", "✓ Paid^2"),
    ],
)
def test_what_a_line_shows(markup, expected):
    assert texts("a.html", f"<p>{markup}</p>") == [expected]


@pytest.mark.parametrize(
    ("reference", "note"),
    [
        ('<sup><a href="#n">1</a></sup>', '<ol><li id=n><p>Net. <a href="#r">↩</a></p></ol>'),
        ('<a role=doc-noteref href="#n">1</a>', "<p id=n><sup>1</sup> Net.</p>"),
        ('<a href="#_ftn1">[1]</a>', '<p><a name=_ftn1 href="#_ftnref1">[1]</a> Net.</p>'),
    ],
)
def test_a_footnote_follows_the_paragraph_that_refers_to_it(reference, note):
    page = f"<p>It is $70{reference} a day.</p><p>Other.</p>{note}"
    assert texts("a.html", page) == ["It is $70 [1] a day.\n[1] Net.", "Other."]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<ol type=a start=2><li>P<li value=5>Q<li>R", "b. P\ne. Q\nf. R"),
        ("<ol reversed type=I><li>P<li>Q", "II. P\nI. Q"),
        ("<ol start=0><li>P<li><li>Q", "0. P\n2. Q"),
        ("<ol start=4><li><p>P</p><table><tr><td></table>", "4. P"),
    ],
)
def test_lists_are_numbered_as_a_browser_does(markup, expected):
    assert texts("a.html", markup) == [expected]


@pytest.mark.parametrize(
    ("icon", "word"),
    [
        ('<img src=a.png alt="Included">', "Included"),
        ("<img src=/i/green-tick.png>", "Yes"),
        ("<svg><title>Missing</title><path/></svg>", "Missing"),
        ('<svg><use href="#icon-check"></use></svg>', "Yes"),
        ('<span title="Soon"><svg></svg></span>', "Soon"),
        ('<i class="fa fa-check"></i><span class=sr-only>Included</span>', "Included"),
        ('<i class="bi bi-x-circle-fill"></i>', "No"),
        ("<span class=material-icons>close</span>", "No"),
        ("<input type=checkbox checked>", "Yes"),
        ('<i class="fa fa-money-check"></i>', "(picture)"),
        ("<img src=cross-section.png>", "(picture)"),
    ],
)
def test_an_icon_in_a_cell_is_named_or_warned_of(icon, word):
    page = f"<table><tr><th>Feature<th>Free<tr><td>Export<td>{icon}</table>"
    assert texts("a.html", page) == [f"Feature: Export; Free: {word}"]
    assert bool(read("a.html", page.encode()).warnings) == (word == "(picture)")


INNER = "<table><tr><th>Day<th>Opens<tr><td>Mon<td>9<tr><td>Sat<td>11</table>"


@pytest.mark.parametrize("cell", ["th", "td"])
def test_a_table_in_a_cell_stays_in_its_row(cell):
    page = f"<table><tr><{cell}>Shop<{cell}>Hours<{cell}>Staff<tr><td>Quay<td>{INNER}<td>4</table>"
    assert texts("a.html", page) == [
        "Shop: Quay; Hours: (Day: Mon; Opens: 9 | Day: Sat; Opens: 11); Staff: 4"
    ]


def test_a_table_that_lays_out_a_page_is_not_a_record():
    menu = "<a href=a>Home</a> <a href=b>Jobs</a>"
    page = f"<table><tr><td>Acme<td>Welcome<tr><td>{menu}<td>{INNER}</table>"
    assert texts("a.html", page)[-2:] == ["Day: Mon; Opens: 9", "Day: Sat; Opens: 11"]


@pytest.mark.parametrize("title", ["<caption>Calls</caption>", "<tr><td colspan=2>Calls"])
def test_a_title_does_not_take_the_place_of_the_header(title):
    page = f"<p>Birds.</p><table>{title}<tr><th>Bird<th>Call<tr><td>Owl<td>Hoot</table>"
    assert cited("a.html", page)[1:] == [("Calls", "Bird: Owl; Call: Hoot")]


def test_headings_keep_their_anchors_and_no_addresses():
    found = {}

    class Recorder(Outline):
        def heading(self, level, text, anchor=""):
            found[text] = anchor

    read_html(
        Recorder("a.html"),
        '<h2 id=a><a href="https://a.org">A</a></h2><h2><a name=b></a>B</h2><a id=c></a><h2>C</h2>'
        "<section id=d><h2>D</h2><p>Text.</p><h2>E</h2></section>",
    )
    assert found == {"A": "a", "B": "b", "C": "c", "D": "d", "E": ""}


@pytest.mark.parametrize(
    ("icon", "shown"),
    [
        ('<i class="fa fa-check invisible"></i>', ""),
        ('<i class="material-icons opacity-0">check</i>', ""),
        ('<img src="tick.png" style="opacity: 0">', ""),
        ('<span style="visibility: hidden"><i class="fa fa-check"></i></span>', ""),
        ('<i class="fa fa-check" style="opacity:0.6"></i>', "; Power: Yes"),
        ('16 A <button aria-label="edit"><i class="fa fa-pen"></i></button>', "; Power: 16 A"),
    ],
)
def test_only_an_icon_that_shows_a_value_is_read(icon, shown):
    rows = f"<tr><th>Berth<th>Power<tr><td>North<td>{icon}<tr><td>South<td>No"
    page = f'<div style="opacity:0"><table>{rows}</table></div>'
    assert texts("a.html", page)[0] == f"Berth: North{shown}"


def test_equal_neighbours_are_one_cell_only_if_it_spans():
    rows = "<tr><td>Water<td>Yes<td>Yes<tr><td>Power<td>No<td>Yes<tr><td>Fuel<td colspan=2>Yes"
    assert texts("a.html", f"<table>{rows}</table>") == [
        "Water; Yes; Yes",
        "Power; No; Yes",
        "Fuel: Yes",
    ]
