"""The manual says what is so."""

import re
from pathlib import Path

import pytest

from hintgate.app.config.settings import Settings, variables
from tests.surface.present import commands

ROOT = Path(__file__).parents[1]
PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda x: x.name
)


def test_the_settings_page_lists_exactly_the_settings_with_their_defaults(monkeypatch):
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    rows = re.findall(r"^\| `(HINTGATE_\w+)` \|(.*?)\|", page, re.MULTILINE)
    assert sorted(name for name, _ in rows) == sorted(variables())
    monkeypatch.delenv("HINTGATE_AUDIT_RATE")
    defaults = Settings()
    for name, stated in rows:
        field = name.removeprefix("HINTGATE_").lower()
        owner = defaults.budget if field.startswith("budget_") else defaults
        default = getattr(owner, field.removeprefix("budget_"))
        if default not in (None, {}) and not isinstance(default, Path):  # the others are described
            assert stated.strip(), name
            monkeypatch.setenv(name, stated.strip(" `"))
    assert Settings() == defaults


@PAGES
def test_every_setting_command_and_option_that_is_named_exists(page):
    text = page.read_text("utf-8")
    named = set(re.findall(r"HINTGATE_[A-Z0-9_]+(?<!_)\b", text))
    assert named <= set(variables())
    known = dict(commands())
    for line in re.findall(r"(?:`|^|uv run )(hintgate [a-z][^`#\n]*)", text, re.MULTILINE):
        words = line.split()
        name = next((x for x in (" ".join(words[:3]), " ".join(words[:2])) if x in known), None)
        assert name, line
        assert len(words) == 2 or not hasattr(known[name], "commands"), line
        options = {x for y in known[name].params for x in y.opts + y.secondary_opts}
        assert set(re.findall(r"(?<![\w-])--[a-z0-9-]+", line)) <= options, line


@PAGES
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
            assert anchor in slugs, f"{path}#{anchor}"
