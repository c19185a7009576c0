import gzip
from pathlib import Path

import pytest

from hintgate.corpus.readers.files import read
from hintgate.errors import InvalidInput

HARBOUR = gzip.decompress(Path(__file__).with_name("harbour.doc.gz").read_bytes())
"""Saved by LibreOffice, with a tracked deletion, hidden text and a comment."""


def lines(name, content):
    return [line for line in read(name, content).documents[0].text.splitlines() if line]


def rtf(body):
    fonts = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset128 Mincho;}{\f2\fcharset2 Symbol;}}"
    return (r"{\rtf1\ansi\deff0" + fonts + r"{\stylesheet{\s1 heading 1;}}" + body + "}").encode()


def test_a_word_97_file_reads_as_it_is_shown():
    assert lines("a.doc", HARBOUR) == [
        "Harbour rules, edition 7",
        "1 Berths",
        "A berth costs $700 [1] a year. [Note 1: Tax is extra.] It holds 10^3 litres. "
        "係留料は五千円 café.",
        "Book on the form (https://example.com/book).",
        "Boxed notice.",
        *("1. Mooring", "1.1 Ropes", "1.1(a) Bow line", "1.1(b) Stern line"),
        *("Then rest.", "2. Leaving"),
        "Pier: North; Boat: Yacht; Fee: 40",
        "Pier: North; Fee: 15",
        "Pier: Guests; Boat: Guests; Fee: 9",
        "The end.",
    ]
    assert read("a.doc", HARBOUR).warnings == ["These were left out: comments, hidden text."]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"caf\'e9 {\f1\'87\'40\'95\\} \u-10179?\u-8704?{\uc2\u20870\'89\'7e}", ["café ①表 😀円"]),
        (r"5 {\f2 m}g of H{\sub 2}O in 10{\super 3}", ["5 μg of H2O in 10^3"]),
        (r"Pay {\deleted 4}{\v 5}6{\*\annotation 7}{\pict\bin2 }}}.", ["Pay 6."]),
        (r"Pay $5{\super\chftn{\footnote\chftn Net.}}. Go.", ["Pay $5. [Note 1: Net.] Go."]),
        (
            r'{\field{\*\fldinst HYPERLINK "https://example.com"}{\fldrslt Us}}',
            ["Us (https://example.com)"],
        ),
        (r"{\field{\*\fldinst EQ \\o\\ad(\\s\\up 9(kana),Word)}{\fldrslt}}", ["Word"]),
        (r"{\listtext 4.2\tab}\ls1 A\par{\listtext (b)\tab}\ilvl1 B\par", ["4.2 A", "4.2(b) B"]),
        (
            r"\trowd\trhdr\cellx10\cellx20\cellx30\intbl Pier\cell Boat\cell Fee\cell\row"
            r"\trowd\trleft10\cellx20\cellx30 Yacht\cell 40\cell\row"
            r"\trowd\cellx10\cellx20\cellx30 East\cell\cell 7\cell\row\pard After",
            ["Boat: Yacht; Fee: 40", "Pier: East; Fee: 7", "After"],
        ),
    ],
)
def test_rtf_reads_as_it_is_shown(body, expected):
    assert lines("a.rtf", rtf(body)) == expected


def test_rtf_has_sections_and_warns_when_it_is_cut_short():
    reading = read("a.rtf", rtf(r"Hello.\par\s1 Fees\par\pard None.")[:-1])
    assert reading.documents[0].layout[-1].section == "Fees"
    assert "cut short" in reading.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.doc", rtf("Words."), "Words."),
        ("a.rtf", HARBOUR, "The end."),
        ("a.doc", "<html><p>Words.".encode("utf-16"), "Words."),
        ("a.doc", b"MIME-Version: 1.0\nContent-Type: text/html\n\n<p>Words.", "Words."),
        ("a.xls", b"<table><tr><th>Pier<th>Fee<tr><td>East<td>7</table>", "Pier: East; Fee: 7"),
        ("a.xls", b"Pier\tFee\nWest\t8\nEast\t7", "Pier: East; Fee: 7"),
    ],
    ids=range(6),
)
def test_a_file_is_read_as_what_it_really_is(name, content, text):
    assert lines(name, content)[-1] == text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.rtf", rtf("{" * 100_000), "nested too deeply"),
        ("a.rtf", b"Words.", "damaged"),
        ("a.doc", HARBOUR[:3000], "damaged"),
        ("a.doc", HARBOUR[:64] + b"\xff\xff\xff\x7f" + HARBOUR[68:], "damaged"),
        ("a.xls", b'<?xml version="1.0"?><Workbook xmlns="urn:a"><Table >', "Office XML"),
    ],
    ids=range(5),
)
def test_a_broken_file_is_refused(name, content, cause):
    with pytest.raises(InvalidInput, match=f"{name} .*{cause}"):
        read(name, content)
