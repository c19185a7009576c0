"""Parses an answer or a passage for display, in the terminal, the console or a chat.

The text may be Markdown or plain, and nothing says which. The tokens hold no HTML, no image and
no link but to the web or a mail address, and they keep the text's words and line breaks.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.common.normalize_url import normalizeLink
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

TEXT = ("text", "code_inline", "fence", "code_block")
"""The types of token whose content is shown."""

_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")
_NOT_MARKUP = re.compile(
    r"""
    \[\d+(?:,[ ]?\d+)*\]  # a citation mark
    | (?<=[A-Za-z0-9])\[(?![^\[\]]*\]\(https?:)  # handlers[name](request)
    | (?<=[A-Za-z0-9])\*(?=[A-Za-z0-9]) | (?<=\d)\*\*(?=\d)  # 2*3*4
    | __[a-z]+__  # __init__
    | (?<!\S)\\\\(?=\w)  # \\server\share
    """,
    re.VERBOSE,
)


class _Parser(MarkdownIt):
    """Leaves addresses as they were written. `_shown` decides which become links."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def _not_markup(state: StateInline, silent: bool) -> bool:
    if match := _NOT_MARKUP.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else match[0]
        state.pos = match.end()
    return bool(match)


_PARSER = _Parser("js-default", {"maxNesting": 12}).disable("reference")
_PARSER.inline.ruler.before("escape", "not_markup", _not_markup)


def parse(text: str) -> list[Token]:
    """The tokens: of plain text if Markdown would drop some, such as a row's surplus cells."""
    try:
        tokens = _PARSER.parse(text)
        if not _letters(_ENTITY.sub("", text)) <= _letters("".join(_kept(tokens))):
            return as_plain(text)
    except RecursionError:
        return as_plain(text)
    for token in tokens:
        if token.children:
            token.children = list(_shown(token.children))
    return list(_numbered_as_written(tokens))


def as_plain(text: str) -> list[Token]:
    """One paragraph with the text's lines."""
    lines = [(Token("hardbreak", "br", 0), text_token(line)) for line in text.splitlines()]
    return [
        Token("paragraph_open", "p", 1),
        Token("inline", "", 0, children=[token for pair in lines for token in pair][1:]),
        Token("paragraph_close", "p", -1),
    ]


def text_token(content: str) -> Token:
    return Token("text", "", 0, content=content)


def flattened(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from flattened(token.children or ())


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))


def _kept(tokens: Sequence[Token]) -> Iterator[str]:
    """What the parser made use of: the text, addresses, list numbers and code's language."""
    for token in flattened(tokens):
        if token.type in (*TEXT, "text_special"):
            yield token.content
        if token.type in ("link_open", "image") and token.markup != "autolink":
            yield from map(str, token.attrs.values())
        if token.type == "list_item_open" or token.markup.startswith("```"):
            yield from token.info.split()[:1]


def _shown(children: Sequence[Token]) -> Iterator[Token]:
    closing: list[Token | None] = []
    for token in children:
        if token.type == "image":  # its description, without any link in that
            inner = _shown(token.children or ())
            yield from (part for part in inner if part.tag != "a")
        elif token.type == "link_open":
            address = str(token.attrs["href"])
            if _LINKABLE.match(address):
                yield token.copy(attrs={"href": normalizeLink(address)})
                closing.append(Token("link_close", "a", -1))
            elif token.markup == "autolink":  # such as <host:port>
                yield text_token("<")
                closing.append(text_token(">"))
            else:
                closing.append(None)
        elif token.type == "link_close":
            yield from filter(None, [closing.pop()])
        elif token.type == "softbreak":
            yield Token("hardbreak", "br", 0)
        else:
            yield text_token(token.content) if token.type == "text_special" else token


def _numbered_as_written(tokens: Sequence[Token]) -> Iterator[Token]:
    """Starts a new list where the numbers jump, so that clause 7 is not shown as clause 4."""
    last: dict[int, int] = {}
    for token in tokens:
        if token.type == "ordered_list_open":
            last.pop(token.level + 1, None)
        elif token.type == "list_item_open" and token.info:
            number = int(token.info)
            # Markdown's authors often give every item the same number.
            if number - last.get(token.level, number) not in (0, 1):
                yield Token("ordered_list_close", "ol", -1, block=True)
                yield Token("ordered_list_open", "ol", 1, attrs={"start": number}, block=True)
            last[token.level] = number
        yield token
