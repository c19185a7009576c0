from pathlib import Path

import pytest

from hintgate.corpus.sources.local import LocalSource
from hintgate.corpus.sources.manifest import Manifest
from hintgate.errors import InvalidInput, NotFound


def test_a_folder_gives_ids_below_it_and_hides_dot_and_lock_files():
    for name in ("hr/a b.md", ".git/x.md", ".draft.md", "~$open.docx", "z.txt"):
        Path("docs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("docs", name).write_text("text")
    assert LocalSource(Path("docs")).list().names == ["hr/a b.md", "z.txt"]
    assert LocalSource(Path("docs/hr/a b.md")).list().names == ["a b.md"]
    with pytest.raises(NotFound, match="nowhere"):
        LocalSource(Path("nowhere"))


def test_later_rules_of_a_manifest_override_earlier_ones():
    rules = b"""
- {match: "*", url: "https://wiki.example.com/{path}", metadata: {site: all}}
- {match: hr, groups: hr, metadata: {team: people}}
- {match: "hr/**/*.pdf", groups: [legal], valid_until: 2026-12-31}
- {match: finance}
"""
    manifest = Manifest.parse(rules, "hintgate.yaml")
    assert manifest.attributes("hr/Pay slip.PDF").stated() == {
        "url": "https://wiki.example.com/hr/Pay%20slip.PDF",
        "metadata": {"site": ["all"], "team": ["people"]},
        "valid_until": "2026-12-31",
        "groups": ["legal"],
    }
    assert [manifest.attributes(path).groups for path in ("hr/a.md", "hrm/a.md")] == [["hr"], []]
    assert [rule.pattern for rule in manifest.unmatched(["hr/a.pdf"])] == ["finance"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- {match: a, group: hr}", '"group" is wrong'),
        ("- match: a\n  groups: hr\n  match: b", "given twice"),
        ("- groups: hr", 'no "match" in entry 1'),
        ("hr: {groups: hr}", "not a list"),
        ("- match: *.md", "not valid YAML"),
    ],
)
def test_a_faulty_manifest_is_refused_whole(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        Manifest.parse(text.encode(), "hintgate.yaml")
