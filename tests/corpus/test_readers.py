import gzip
import json

import pytest

from hintgate.corpus import decoding
from hintgate.corpus.files import files_in
from hintgate.corpus.readers import read
from hintgate.errors import InvalidInput, NotFound, TooLarge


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
        ("a.txt", b"ok\ncaf\xe9", "not valid UTF-8 at line 2"),
        ("a.txt", b"a\0b", "not text"),
        ("a.pdf", b"%PDF", "extension .pdf"),
        ("a.jsonl.gz", gzip.compress(b"{}" * 99)[:-9], "not a whole gzip file"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(name, content, cause):
    with pytest.raises(InvalidInput, match=f"{name} .*{cause}"):
        read(name, content)


def test_a_small_archive_of_an_enormous_file_is_refused(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 1000)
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
    assert [(x.id, x.text) for x in reading.documents] == [("7", "one\u2028line"), ("last", "fine")]
    assert [problem.cause.split()[2] for problem in reading.problems] == list("2456789")
    assert "already used on line 1" in reading.problems[4].cause


def test_a_folder_gives_ids_below_it_and_hides_dot_files(tmp_path):
    for name in ("docs/hr/a b.md", "docs/.git/x.md", "docs/.draft.md", "docs/z.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    assert [file.name for file in files_in(tmp_path / "docs")] == ["hr/a b.md", "z.txt"]
    assert [file.name for file in files_in(tmp_path / "docs/hr/a b.md")] == ["a b.md"]
    with pytest.raises(NotFound, match="nowhere"):
        files_in(tmp_path / "nowhere")
