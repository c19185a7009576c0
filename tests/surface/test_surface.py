"""A program that was written against a release keeps working."""

from functools import reduce

import pytest

from tests.surface import reference
from tests.surface.breaking import breaks, unannounced
from tests.surface.present import surface
from tests.surface.update import CHANGELOG, PAGE, snapshot

SCHEMAS = "openapi|components|schemas"
ASK = "commands|hintgate ask"


def test_nothing_breaks_and_the_snapshots_are_up_to_date():
    present = surface()
    assert unannounced(breaks(snapshot(), present), CHANGELOG) == []
    assert snapshot() == present, "Run `make surface`."
    assert PAGE.read_text("utf-8") == reference.page(), "Run `make surface`."


def changed(place, value):
    """None takes it away."""
    *path, last = place.split("|")
    parent = reduce(dict.__getitem__, path, new := snapshot())
    parent.pop(last) if value is None else parent.update({last: value})
    return breaks(snapshot(), new)


@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        ("openapi|paths|/search", None, "POST /search is gone"),
        ("openapi|paths|/ask|post|responses|202", None, "202 application/json is gone"),
        ("openapi|paths|/ask|post|security", [{"bearer": ["admin"]}], "another security"),
        (f"{SCHEMAS}|Citation|properties|quote", None, "citations[]: quote is gone"),
        (f"{SCHEMAS}|Citation|required", [], "quote may now be absent"),
        (f"{SCHEMAS}|Run|properties|id", {"anyOf": [{"type": "null"}]}, "id has another type"),
        (f"{SCHEMAS}|Search|required", ["question", "k"], "k is now required"),
        (f"{SCHEMAS}|Search|properties|k|maximum", 50, "k is narrower"),
        (f"{SCHEMAS}|Decide|properties|action|enum", ["approve"], "action lost a value"),
        ("commands|hintgate keys list", None, "hintgate keys list is gone"),
        (f"{ASK}|properties|--json", None, "hintgate ask: --json is gone"),
        (f"{ASK}|properties|--jobs|default", 1, "--jobs has another default"),
        ("settings|properties|retention_days|default", 30, "retention_days has another default"),
        ("settings|properties|strategy", None, "settings: strategy is gone"),
    ],
)
def test_a_break_is_found(place, value, said):
    assert any(problem.endswith(said) for problem in changed(place, value))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (f"{SCHEMAS}|Citation|properties|page", {"type": "integer"}),
        (f"{SCHEMAS}|Search|properties|k|maximum", 500),
        (f"{ASK}|properties|--quiet", {"type": "bool"}),
    ],
)
def test_an_addition_is_no_break(place, value):
    assert changed(place, value) == []


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ("openapi|paths|/search", "POST /search"),
        (f"{SCHEMAS}|Citation|properties|quote", "quote"),
        (f"{ASK}|properties|--json", "--json"),
        ("settings|properties|strategy", "HINTGATE_STRATEGY"),
    ],
)
def test_a_removal_passes_only_if_the_changelog_names_it(place, name):
    found = changed(place, None)
    assert unannounced(found, f"## Next\n### Removed\n- `{name}`: use another.\n### Fixed\n") == []
    for other in (f"### Removed\n`other`\n### Fixed\n`{name}`", f"## 1.0\n### Removed\n`{name}`"):
        assert unannounced(found, f"## Next\n{other}") == found != []
