"""What models read of Markdown."""

import pytest

from hintgate.corpus.readers.markdown import markdown_blocks, markdown_warnings


def plain(text):
    return [block.plain for block in markdown_blocks(text, "")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is $70<sup>2</sup> for CO<sub>2</sub>.", "It is $70^2 for CO2."),
        ("<p>\n10<sup>3</sup> litres\n</p>", "10^3 litres"),
        ("Set <title> to `<b>`, [here](https://a.org).", "Set to <b>, here."),
        ("Fast. ![build passing](https://a.org/badge.svg)", "Fast."),
        ("- ![](cross.png) Backups", "(No) Backups"),
    ],
)
def test_markup_within_a_line(text, expected):
    assert plain(text) == [expected]


def test_a_row_keeps_its_addresses_and_names_its_icons():
    table = "|Form|Free|Paid|\n|-|-|-|\n|[Leave](https://a.org/l)|![No](a.png)|<img src=tick.svg>|"
    assert plain(table) == ["Form: Leave (https://a.org/l); Free: No; Paid: Yes"]


def test_a_nameless_picture_in_a_cell_is_warned_of():
    table = "|Form|Free|\n|-|-|\n|Leave|![](a.png)|"
    assert plain(table) == ["Form: Leave; Free: (picture)"]
    assert len(markdown_warnings(table)) == 1
    assert markdown_warnings(table.replace("[]", "[No]")) == []


def test_what_a_generator_takes_out_is_not_read():
    page = (
        "import Tabs from '@theme/Tabs';\nimport {\n  Card,\n} from './card';\n"
        "export const meta = {\n  a: 1,\n\n  b: 2,\n};\n\n"
        ":::note\nOne.\n:::\n\n:::tip[Two]\n\n{% if paid %}\nThree.\n{% endif %}\n<%= foot %>\n\n"
        "|A|B|\n|-|-|\n{% if paid %}\n|1|2|"
    )
    assert plain(page) == ["One.", "Two", "Three.", "A: 1; B: 2"]


@pytest.mark.parametrize(
    "line",
    [
        "import duties from abroad are due",
        "export default settings first",
        "{% if a %}Shown{% endif %}",
    ],
)
def test_prose_that_resembles_a_template_is_read(line):
    assert plain(line) == [line]


def test_templates_in_code_are_read():
    assert plain("```\n{% raw %}\n```\n\n    import a from 'a'") == [
        "{% raw %}",
        "import a from 'a'",
    ]


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        ('<Requires plan="harbour" berths={4} />', ["Requires (plan: harbour; berths: 4)"]),
        ("<Since version='2.1' icon='tag'>", ["Since (version: 2.1)"]),
        ('<Note variant="warning">', []),
        ('<Screenshot src="a.png" alt="The menu" />', []),
    ],
)
def test_a_lone_component_keeps_what_its_attributes_state(component, expected):
    assert plain(f"{component}\n\nMoor here.") == [*expected, "Moor here."]
