"""reStructuredText, by way of HTML. Sphinx's directives and roles are read for their words."""

import re
from typing import Any

from docutils import core, io, nodes, utils
from docutils.parsers.rst import Directive, directives, roles

from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.outline import Outline

_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|\n]+\| +)?([\w:.+-]+) ?::")
_ROLE = re.compile(r":([\w.+-]+(?::[\w.+-]+)*):`")
_LEFT_TO_DOCUTILS = ("csv-table", "list-table", "replace", "table", "unicode")
_CODE = ("code", "code-block", "doctest", "math", "parsed-literal", "sourcecode", "testcode")
_VERBATIM = ("code", "command", "file", "kbd", "literal", "math", "program", "regexp", "samp")
_SHIFTING_ROLES = {"sub", "subscript", "sup", "superscript"}
_ERROR = 3
_UNREAD = re.compile(
    r"contents|currentmodule|default-\w+|highlight|include|index|literalinclude"
    r"|meta|raw|role|rst-class|sectnum|toctree"
)
_LEAD_INS = {
    "versionadded": "New in version",
    "versionchanged": "Changed in version",
    "deprecated": "Deprecated since version",
    "warning": "Warning:",
}
_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "embed_stylesheet": False,
    "initial_header_level": 1,
    "output_encoding": "unicode",
}


def read_rest(outline: Outline, text: str) -> None:
    for name in set(map(str.lower, _DIRECTIVE.findall(text))).difference(_LEFT_TO_DOCUTILS):
        directives.register_directive(name, _Words)
    for name in set(map(str.lower, _ROLE.findall(text))) - _SHIFTING_ROLES:
        roles.register_local_role(name, _words)
    settings = _SETTINGS | {"line_length_limit": len(text)}  # over it, docutils reads nothing
    tree = core.publish_doctree(text, settings_overrides=settings)
    for message in list(tree.findall(nodes.system_message)):
        if message["level"] >= _ERROR:  # what could not be parsed, such as a table, stays as it is
            blocks = [node for node in message if isinstance(node, nodes.literal_block)]
            message.replace_self(blocks)
    parts = core.publish_parts(
        tree,
        source_class=io.DocTreeInput,
        reader="doctree",
        writer="html5",
        settings_overrides=settings,
    )
    read_html(outline, f"<body>{parts['body']}</body>")


class _AnyOptions(dict[str, Any]):
    def __bool__(self) -> bool:
        return True

    def __missing__(self, name: str) -> Any:
        return directives.unchanged


class _Words(Directive):
    has_content = final_argument_whitespace = True
    optional_arguments = 1
    option_spec = _AnyOptions()

    def run(self) -> list[nodes.Node]:
        name, opening = self.name.lower(), "".join(self.arguments)
        if _UNREAD.fullmatch(name):
            return []
        if name == "image":  # a tick in a table, perhaps. Without a scale, the file is not opened
            return [nodes.image(uri=opening.partition("\n")[0], alt=self.options.get("alt", ""))]
        if name in _CODE:  # the opening line names the language, unless it is all that there is
            return [nodes.literal_block(text="\n".join(self.content) or opening)]
        body = nodes.container()
        opening = "" if name == "figure" else opening  # a file's name
        if opening := f"{_LEAD_INS.get(name, '')} {opening}".strip():
            body += nodes.paragraph("", "", *self.state.inline_text(opening, self.lineno)[0])
        self.state.nested_parse(self.content, self.content_offset, body)
        return [body]


def _words(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    """Of a reference such as `title <target>` or `~target`, what a reader would see."""
    if name.lower() in _VERBATIM:
        return [nodes.Text(utils.unescape(text, restore_backslashes=True))], []
    shown = re.sub(r"(?<=\S)\s+<[^<>]*>$|^[~!](?=[\w.])", "", utils.unescape(text))
    return [nodes.Text(shown)], []
