import re
from pathlib import Path

from hintgate.app.settings import variables

ROOT = Path(__file__).parents[1]


def test_the_settings_table_lists_exactly_the_settings():
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    assert sorted(re.findall(r"^\| `(HINTGATE_\w+)` \|", page, re.MULTILINE)) == sorted(variables())
