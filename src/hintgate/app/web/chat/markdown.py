"""Writes Markdown that a chat front end shows as the console would."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle, groupby
from textwrap import indent
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from hintgate.text.markdown import as_plain, flattened, parse

_FRONT_END = MarkdownIt("js-default", {"html": True})
# As little as will do, since some clients show the reply as it is.
_SPECIAL = re.compile(
    r"""
    (?P<mark>\[\d+(?:,[ ]?\d+)*\](?![(:]))
    | [\\`*\[\]<|~] | (?<![^\W_])_ | _(?![^\W_]) | &(?=\#?\w+;) | !$
    | \$(?=.*\$)  # two would enclose a formula
    | ^[#>+=-]
    """,
    re.VERBOSE,
)
_WORDS_OR_SPACE = re.compile(r"\S(?:.*\S)?|\s+", re.DOTALL)
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def escape(text: str) -> str:
    """Returns the text on one line, with whatever Markdown would interpret escaped."""
    line = _SPECIAL.sub(lambda match: match["mark"] or f"\\{match[0]}", " ".join(text.split()))
    return _NUMBERED.sub(r"\1\\\2", line)


def link(label: str, address: str) -> str:
    """Returns a link. `label` is Markdown already, and is not escaped."""
    return f"[{label}]({quote(address, safe=':/?#@&=+%,;')})"


def rewrite(source: str) -> str:
    """The same Markdown without live HTML or images, and with its line breaks made hard."""
    tokens = parse(source)
    rewritten = _blocks(SyntaxTreeNode(tokens))
    # Taking a link or an image out can join its neighbours into new markup.
    if _live(_FRONT_END.parse(rewritten)) != _live(tokens):
        return _blocks(SyntaxTreeNode(as_plain(source)))
    return rewritten


def block_quote(markdown: str) -> str:
    return indent(markdown, "> ", lambda _: True)


def _live(tokens: Sequence[Token]) -> list[str]:
    kinds = ("html_block", "html_inline", "image", "link_open")
    return [token.type for token in flattened(tokens) if token.type in kinds]


def _blocks(parent: SyntaxTreeNode) -> str:
    tight = any(node.hidden for node in parent.children)
    # Neighbouring lists with the same delimiter would be one list, and be numbered anew.
    runs = groupby(parent.children, key=lambda node: node.type)
    blocks = (_block(*pair) for _, run in runs for pair in zip(run, cycle(".)")))
    return ("\n" if tight else "\n\n").join(blocks)


def _block(node: SyntaxTreeNode, delimiter: str) -> str:
    match node.type:
        case "paragraph":
            return _inline(node)
        case "heading":
            return f"{'#' * int(node.tag[1])} {' '.join(_inline(node).splitlines())}"
        case "bullet_list" | "ordered_list":
            return "\n".join(_items(node, delimiter))
        case "blockquote":
            return block_quote(_blocks(node))
        case "table":
            parsed = (row for part in node.children for row in part.children)
            rows = [list(map(_inline, row.children)) for row in parsed]
            rows.insert(1, ["---"] * len(rows[0]))
            return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
        case "fence" | "code_block":
            fence, language = _backticks(node.content, 3), re.sub(r"[^\w+#-]", "", node.info)
            return "\n".join([fence + language, node.content.removesuffix("\n"), fence])
    return "***"


def _items(node: SyntaxTreeNode, delimiter: str) -> Iterator[str]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}{delimiter} " if node.type == "ordered_list" else "- "
        yield marker + indent(_blocks(item), " " * len(marker)).lstrip(" ")


def _inline(parent: SyntaxTreeNode) -> str:
    parts = []
    for is_text, nodes in groupby(parent.children, key=lambda node: node.type == "text"):
        if is_text:
            text = "".join(node.content for node in nodes)
            parts.append(_WORDS_OR_SPACE.sub(lambda match: escape(match[0]) or " ", text))
        else:
            parts += map(_span, nodes)
    return "".join(parts)


def _span(node: SyntaxTreeNode) -> str:
    match node.type:
        case "hardbreak":
            return "  \n"
        case "code_inline":
            code = f" {node.content} " if "`" in node.content else node.content
            in_cell = any(outer.type in ("th", "td") for outer in _ancestors(node))
            ticks = _backticks(code, 1)
            return ticks + (code.replace("|", r"\|") if in_cell else code) + ticks
        case "link":
            return link(_inline(node), str(node.attrs["href"]))
        case "inline":
            return _inline(node)
    return node.markup + _inline(node) + node.markup


def _ancestors(node: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
    while node.parent:
        yield (node := node.parent)


def _backticks(code: str, minimum: int) -> str:
    return "`" * max([minimum, *(len(run) + 1 for run in re.findall("`+", code))])
