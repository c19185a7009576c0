"""The rule for groups and dates, and how files state them."""

import itertools
import json
from datetime import date

import pytest

from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes, Scope
from hintgate.corpus.readers.files import read, stated_attributes
from hintgate.corpus.sources.manifest import Manifest
from hintgate.errors import InvalidInput

GROUPS = ([], ["*"], ["a"], ["b"], ["a", "b"], ["b", "c"])
DATES = ({}, {"valid_until": "*"}, {"valid_until": "2025-01-01"}, {"valid_from": "2026-01-01"})
STATEMENTS = [Attributes(groups=groups, **dates) for groups in GROUPS for dates in DATES]
READERS = [
    Scope(groups=groups, as_of=date(year, 6, 1))
    for groups in ([], ["a"], ["b"], ["c"])
    for year in (2024, 2025, 2026)
]


def admitted(statement):
    attributes = access.effective_attributes(statement, Attributes(), "")
    return {at for at, reader in enumerate(READERS) if not reader.exclusion_reason(attributes)}


def test_two_statements_together_admit_only_those_whom_both_admit():
    for first, second in itertools.product(STATEMENTS, repeat=2):
        both = admitted(first) & admitted(second)
        effective = [access.effective_attributes(one, Attributes(), "") for one in (first, second)]
        assert admitted(access.narrowed(*effective)) == both
        assert access.widens(first, second) == (not admitted(second) <= admitted(first))
        try:
            together = access.combined(first, second, "")
        except InvalidInput:
            assert both not in (admitted(first), admitted(second))
        else:
            assert admitted(together) == both


@pytest.mark.parametrize(
    ("rules", "groups"),
    [
        ("[{match: '*', groups: staff}, {match: board, groups: board}]", ["board"]),
        ("[{match: board, groups: board}, {match: '*', groups: [staff, board]}]", ["board"]),
        ("[{match: board, groups: board}, {match: '*.md', groups: '*'}]", ["board"]),
        ("[{match: board, groups: board}, {match: board/a.md, groups: '*'}]", ["*"]),
        ("[{match: 'Board\\', groups: board}]", ["board"]),
        ("[{match: board, groups: board}, {match: '*', groups: staff}]", None),
    ],
)
def test_a_manifests_later_entry_widens_only_as_an_exception(rules, groups):
    manifest = Manifest.parse(rules.encode(), "hintgate.yaml")
    if groups is None:
        with pytest.raises(InvalidInput, match="neither contains"):
            manifest.attributes("board/a.md")
    else:
        assert manifest.attributes("board/a.md").groups == groups


@pytest.mark.parametrize("extension", ["md", "txt", "rst", "html", "csv"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_front_matter_restricts_any_text_file(extension, encoding):
    name = f"a.{extension}"
    content = ("---\r\nGroups: [board]\r\n---\r\nk,v\r\n" + "給与,円\r\n" * 2000).encode(encoding)
    assert stated_attributes(name, content, ["cp932"]).groups == ["board"]
    (document,) = read(
        name, content[:200] if encoding == "utf-16" else content, ["cp932"]
    ).documents
    assert document.attributes.groups == ["board"]
    assert extension == "md" or "board" not in document.text


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("a.md", "<!-- Copyright -->\n---\ntitle: A\ngroups: [board]\n---\n"),
        ("a.mdx", "{/* draft */}\n\n+++\ngroups = ['board']\n+++\n"),
        ("a.md", "---\ntitle: A\n---\n---\nvalid_until: 2020-01-01\n---\n"),
        ("a.md", "<!--\ngroups: board\n-->\n"),
        ("a.md", "----\ngroups: board\n----\n"),
        ("a.md", "groups: board\n---\n"),
        ("a.md", "---\ngroup: board\n---\n"),
        ("a.md", "---\ngropus: board\n---\n"),
        ("a.md", "---\nvalid_to: 2020-01-01\n---\n"),
        ("a.md", "---\ngroups: board\nGroups: staff\n---\n"),
        ("a.txt", "# a comment\n---\ngroups: board\n---\n"),
        ("a.rst", "Pay\n===\n\n:Groups: board\n"),
        ("a.md", "<!-- c -->\n---\ntitle: x\n\ngroups: [board]\n---\n"),
        ("a.md", "<!-- c -->\ngroups: [board]\n"),
        ("a.md", "<!-- c -->\n  ---\n  groups: [board]\n  ---\n"),
        ("a.md", "<!-- ``` -->\n---\ngroups: [board]\n---\n"),
        ("a.md", "<!-- c -->\n---\ngrops: [board]\n---\n"),
        ("a.md", '{"title": "x", "groups": ["board"]}\n'),
        ("a.md", "---\naccess:\n  groups: [board]\n---\n"),
        ("a.rst", ".. meta::\n   :groups: board\n"),
        ("a.rst", ".. groups: board\n"),
        ("a.txt", "Title: Merger\nGroups: board\n"),
        ("a.html", '<head><meta name="groups" content="board"></head>'),
    ],
)
def test_a_restriction_that_is_misplaced_or_misspelt_is_refused(name, opening):
    with pytest.raises(InvalidInput, match=r"outside its front matter|looks like|is under"):
        read(name, f"{opening}\nText.".encode())


@pytest.mark.parametrize(
    "text",
    [
        "Write this:\n\n```yaml\n---\ngroups: [hr]\n---\n```\n",
        "Teams\n---\n\nGroups: there are three.",
        "Note: we have these groups: red and blue.",
        "<!-- draft -->\n# Teams\n\nGroups: there are three.",
        "---\ngrouping: a\nvalidated: yes\nmetadata: {group: b}\n---\nText.",
    ],
)
def test_a_page_about_groups_is_not_taken_for_a_restriction(text):
    assert read("a.md", text.encode()).documents[0].attributes.groups == []


@pytest.mark.parametrize(
    ("field", "stated"),
    [
        ({"Groups": "board"}, {"groups": ["board"]}),
        ({"validUntil": "2020-01-01"}, {"valid_until": "2020-01-01"}),
        ({"group": "board"}, None),
        ({"valid_untill": "2020-01-01"}, None),
    ],
)
def test_a_rows_restriction_is_honoured_or_the_row_is_refused(field, stated):
    reading = read("a.jsonl", json.dumps({"id": "a", "text": "A.", **field}).encode())
    assert [one.attributes.stated() for one in reading.documents] == [stated] * bool(stated)
    assert len(reading.problems) == (stated is None)
