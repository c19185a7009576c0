import gzip
import json

import pytest

from hintgate.corpus import limits
from hintgate.corpus.readers.files import read
from hintgate.errors import InvalidInput, TooLarge


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read_with_or_without_a_byte_order_mark(encoding):
    (document,) = read("HR/Leave.MD", "# 休暇\r\n\r\nZoë".encode(encoding)).documents
    assert (document.id, document.title, document.text) == (
        "HR/Leave.MD",
        "休暇",
        "# 休暇\r\n\r\nZoë",
    )


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("sick-leave.txt", "# not markup", "sick leave"),
        ("a.md", "---\ntitle: 'Stated'\n---\n# Heading", "Stated"),
        ("notes.md", "## Only a section", "notes"),
    ],
)
def test_titles(name, text, title):
    assert read(name, text.encode()).documents[0].title == title


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b" \n", "is empty"),
        ("a.txt", "Größe, Maß, ü\ncafé".encode()[:-1], "not valid UTF-8 at line 2"),
        ("a.txt", b"a\0b", "not text"),
        ("a.ppt", b"old", "extension .ppt"),
        ("a.pdf", b"%PDF", "damaged"),
        ("a.docx", b"PK cut short", "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.pptx", b"\xd0\xcf\x11\xe0", "before 2007"),
        ("a.html", b"<script>go()</script>", "holds no text"),
        ("a.csv", b'a,b\n1,"open\n2,x\n', "line 2 has a stray quotation mark"),
        ("a.jsonl.gz", gzip.compress(b"{}" * 99, mtime=0)[:-9], "not a whole gzip file"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(name, content, cause):
    with pytest.raises(InvalidInput, match=f"{name} .*{cause}"):
        read(name, content)


def test_a_small_archive_of_an_enormous_file_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(TooLarge):
        read("a.txt.gz", gzip.compress(b"a" * 2000))


def test_a_broken_row_is_reported_by_line_and_the_others_are_kept():
    lines = [
        json.dumps({"id": 7, "text": "one\u2028line"}, ensure_ascii=False),
        '{"id": "cut", "te',
        "",
        '["list"]',
        '{"id": "blank", "text": " "}',
        '{"text": "no id"}',
        '{"id": "7", "text": "again"}',
        '{"id": "half", "text": "\\ud800"}',
        "[" * 100_000,
        '{"id": "last", "title": null, "text": "fine", "other": 1}',
    ]
    reading = read("rows.jsonl.gz", gzip.compress("\r\n".join(lines).encode()))
    assert [(document.id, document.text) for document in reading.documents] == [
        ("7", "one\u2028line"),
        ("last", "fine"),
    ]
    assert [problem.cause.split()[2] for problem in reading.problems] == list("2456789")
    assert "already used on line 1" in reading.problems[4].cause


@pytest.mark.parametrize("before", ["", "Only ASCII so far. " * 20_000], ids=["early", "late"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("髙橋淳,名古屋,①", "cp932"),
        ("東京本社", "cp932"),
        ("The café costs €5 – it’s “fine”.", "cp1252"),
        ("Prix : 5 € – café “ok”", "cp1252"),
        ("Résumé of José Müller", "cp1252"),
        ("Bureau à Paris", "cp1252"),
        ("id,name\r\n1,田中\r\n2,Smith", "cp932"),
        ("Отпуск составляет 28 дней.", "cp1251"),
    ],
)
def test_a_legacy_encoding_is_recognised_and_named(text, encoding, before):
    reading = read("a.txt", (before + text).encode(encoding))
    assert reading.documents[0].text == before + text
    assert reading.warnings == [f"a.txt is not UTF-8, and was read as {encoding}."]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_mark(encoding):
    assert read("a.txt", "Leave: 休暇".encode(encoding)).documents[0].text == "Leave: 休暇"


def test_a_configured_or_declared_encoding_is_no_guess():
    configured = read("a.txt", "Zażółć".encode("cp1250"), encodings=["cp1250"])
    declared = read("a.html", "<meta charset=koi8-r><p>Отпуск".encode("koi8-r"))
    assert [
        (reading.documents[0].text, reading.warnings) for reading in (configured, declared)
    ] == [
        ("Zażółć", []),
        ("Отпуск", []),
    ]


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [("Shift_JIS", "cp932", "9時～5時"), ("latin1", "cp1252", "€5"), ("utf-8", "cp1252", "café")],
)
def test_a_page_may_declare_its_encoding_loosely(label, encoding, text):
    page = f"<meta charset={label}><p>{text}</p>".encode(encoding)
    assert read("a.html", page).documents[0].text == text


def test_an_uncertain_encoding_is_refused_until_it_is_named():
    content = "currency\nруб.\n".encode("cp1251")
    with pytest.raises(InvalidInput, match=r"line 2.*HINTGATE_ENCODINGS"):
        read("a.txt", content)
    assert "руб." in read("a.txt", content, ["cp1251"]).documents[0].text


def test_front_matter_gives_attributes():
    text = (
        "---\r\ntitle: Leave\r\nurl: https://example.com/leave\r\nvalid-from: 2026-01-01\r\n"
        "Groups: [hr, legal]\r\ncountry: no\r\nmetadata: {version: 1.10}\r\n---\r\nText."
    )
    assert read("a.md", text.encode()).documents[0].attributes.stated() == {
        "url": "https://example.com/leave",
        "metadata": {"country": ["no"], "version": ["1.10"]},
        "valid_from": "2026-01-01",
        "groups": ["hr", "legal"],
    }


@pytest.mark.parametrize(
    "stated",
    [
        "groups: [hr\n---",
        "groups: hr",
        "groups: {a: b}\n---",
        "valid_until: 2025\n---",
        "valid_until: 01/02/2025\n---",
        "valid_from: 2026-01-01\nvalid_until: 2025-01-01\n---",
    ],
)
def test_a_restriction_that_cannot_be_read_stops_the_file(stated):
    with pytest.raises(InvalidInput, match=r"front matter of a\.md"):
        read("a.md", f"---\n{stated}\nText.".encode())


@pytest.mark.parametrize(
    "opening",
    [
        "---\nlast reviewed: May\ngroups: hr\n---\n",
        "\n---\rGroups: hr\r---\r",
        '+++\ngroups = ["hr"]\n+++\n',
    ],
)
def test_a_restriction_is_found_however_the_front_matter_opens(opening):
    assert read("a.md", f"{opening}Text.".encode()).documents[0].attributes.groups == ["hr"]


@pytest.mark.parametrize("stated", ["url: javascript:go()", "title: a: b: ["])
def test_other_faults_in_front_matter_are_warnings(stated):
    reading = read("a.md", f"---\n{stated}\n---\nText.".encode())
    assert (reading.documents[0].attributes.url, len(reading.warnings)) == (None, 1)
