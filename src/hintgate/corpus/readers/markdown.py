"""Finds the blocks of a Markdown document."""

import html
import re
from collections.abc import Iterator
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.front_matter import front_matter_plugin

from hintgate.corpus.documents import Block, BlockKind
from hintgate.corpus.readers.front_matter import OPENING
from hintgate.corpus.readers.html.elements import INLINE
from hintgate.corpus.readers.html.icons import UNNAMED
from hintgate.corpus.readers.html.reader import fragment_text, read_html
from hintgate.corpus.readers.markdown_templates import (
    component_facts,
    is_template,
    templates_plugin,
)
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.plaintext import line_starts, spell_out

_RULES = ["table", "strikethrough"]
_PARSER = MarkdownIt("commonmark").enable(_RULES).use(templates_plugin)
_FRONT_MATTER_PARSER = (
    MarkdownIt("commonmark").enable(_RULES).use(templates_plugin).use(front_matter_plugin)
)
_KINDS: dict[str, BlockKind] = {
    "bullet_list": "list",
    "ordered_list": "list",
    "fence": "code",
    "code_block": "code",
}
_SHELL = re.compile(r"(?:sh|bash|zsh|shell|console|powershell|cmd)\b", re.IGNORECASE)
_OPENING_CHARS = 10_000
_TABLE = re.compile(r"<table\b.*</table>", re.DOTALL | re.I)
_DRAWN = re.compile(r"<(?:su[pb]|img|svg|math|i|input)\b|<\w+ [^<>]*(?:icon|vertical-align)", re.I)
_TAG_NAME = re.compile(r"</?([\w-]+)")
_KNOWN_TAGS = INLINE | {"sup", "sub", "img", "input", "del", "s"}
_TAG = re.compile(r"<!--.*?(?:-->|$)|<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>", re.DOTALL | re.I)


def markdown_title(text: str) -> str | None:
    """The first heading, if it is of the top level."""
    for node in _top_level(text[:_OPENING_CHARS]):
        if node.type == "heading":
            return _plain(node) if node.tag == "h1" else None
    return None


def markdown_blocks(text: str, title: str) -> Iterator[Block]:
    starts = line_starts(text)
    path: list[SyntaxTreeNode] = []

    def block(kind: BlockKind, node: SyntaxTreeNode, plain: str) -> Block:
        first, last = node.map or (0, 0)
        start = starts[first]
        quote = text[start : starts[last]].rstrip()
        section = " > ".join(name for name in map(_plain, path) if name and name != title)
        return Block(kind, start, start + len(quote), quote, plain, section)

    nodes = _top_level(text)
    for node, after in zip_longest(nodes, nodes[1:]):
        if node.type == "heading":
            path = [outer for outer in path if outer.tag < node.tag]
            if after is None or (after.type == "heading" and after.tag <= node.tag):
                yield block("paragraph", node, _plain(node))  # it heads nothing, so it is content
            path.append(node)
        elif node.type == "table":
            yield from (block("row", row, spelled) for row, spelled in _rows(node))
        elif node.type != "front_matter" and (plain := _plain(node)):
            yield block(_KINDS.get(node.type, "paragraph"), node, plain)


def markdown_warnings(text: str) -> list[str]:
    """What the blocks will leave out. Only a text with pictures and tables is parsed for it."""
    pictured = "![" in text or _DRAWN.search(text)
    if pictured and ("|" in text or "<table" in text) and UNNAMED in without_markup(text):
        return [f"Pictures with no name were left out of table cells, which read {UNNAMED}."]
    return []


def without_markup(text: str) -> str:
    """The words that a reader of the rendered text would see."""
    return "\n".join(map(_plain, SyntaxTreeNode(_PARSER.parse(text)).children))


def _top_level(text: str) -> list[SyntaxTreeNode]:
    parser = _FRONT_MATTER_PARSER if OPENING.match(text) else _PARSER
    return SyntaxTreeNode(parser.parse(text)).children


def _rows(table: SyntaxTreeNode) -> list[tuple[SyntaxTreeNode, str]]:
    header, *rows = (row for part in table.children for row in part.children)
    names = _cells(header)
    shown = (row for row in rows if not is_template(row.children[0].children[0].content))
    spelled = [(row, spell_out(names, _cells(row))) for row in shown]
    return spelled or [(header, "; ".join(names))]


def _cells(row: SyntaxTreeNode) -> list[str]:
    return [_line(cell.children[0], in_cell=True) for cell in row.children]


def _plain(node: SyntaxTreeNode) -> str:
    """The words without markup. Images go too, icons aside: badges would be taken for answers."""
    if node.type == "inline":
        return _line(node)
    if node.type == "table":
        return "\n".join(spelled for _, spelled in _rows(node))
    if node.type == "html_block" and _TABLE.search(node.content):
        read_html(outline := Outline("A table"), node.content)
        return outline.finish()[1]
    if node.type == "html_block" and (facts := component_facts(node.content)):
        return facts
    if node.type == "html_block" and _DRAWN.search(node.content):
        return fragment_text(node.content)
    if node.type == "html_block":
        return " ".join(html.unescape(_TAG.sub(" ", node.content)).split())
    if node.type == "fence" and _SHELL.match(node.info.strip()) and node.content.strip():
        return f"Command: {node.content.strip()}"  # the fence says so, and the code does not
    if node.children:
        return "\n".join(part for part in map(_plain, node.children) if part)
    return node.content.strip()


def _line(node: SyntaxTreeNode, in_cell: bool = False) -> str:
    """Only a cell's links keep their addresses, as other blocks are quoted with them."""
    kinds = {part.type for part in node.walk()}
    if "image" in kinds or (in_cell and "link" in kinds) or "html_inline" in kinds:
        drawn = "<svg" in node.content or "<math" in node.content
        return fragment_text("".join(_markup(part, drawn) for part in node.children), in_cell)
    return "".join(map(_inline, node.children)).strip()


def _markup(node: SyntaxTreeNode, all_tags: bool) -> str:
    """The node as HTML. An unknown tag, such as <title> in a sentence, must not swallow text."""
    if node.type == "html_inline":
        name = _TAG_NAME.match(node.content)
        return node.content if all_tags or (name and name[1].lower() in _KNOWN_TAGS) else " "
    if node.type == "image":
        source = html.escape(str(node.attrs["src"]))
        return f'<img src="{source}" alt="{html.escape(node.content)}">'
    if not node.children or node.type == "s":
        return html.escape(_inline(node))
    inner = "".join(_markup(part, all_tags) for part in node.children)
    if node.type == "link":
        return f'<a href="{html.escape(str(node.attrs["href"]))}">{inner}</a>'
    return inner


def _inline(node: SyntaxTreeNode) -> str:
    if node.type in ("image", "s"):
        return ""
    if node.type in ("softbreak", "hardbreak"):
        return " "
    return "".join(map(_inline, node.children)) if node.children else node.content
