"""Markdown for the terminal."""

from collections.abc import Iterator, Sequence

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from hintgate.app.cli.terminal import text
from hintgate.text.markdown import TEXT, flattened, parse, text_token


class _FoldingTable(TableElement):
    """Rich's own cuts a long word short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class Rendered(Markdown):
    """`bold` is emphasised where it first stands."""

    elements = Markdown.elements | {"table_open": _FoldingTable}

    def __init__(self, source: str, bold: str | None = None) -> None:
        super().__init__("", code_theme="ansi_dark")
        self.parsed = parse(source)
        for token in self.parsed:
            if token.children:
                token.children = list(_legible_without_styles(token.children))
        if bold:
            _embolden(self.parsed, bold)
        for token in flattened(self.parsed):
            token.content = text(token.content).plain if token.type in TEXT else ""


def _legible_without_styles(children: Sequence[Token]) -> Iterator[Token]:
    """A pipe or a plain terminal shows neither a link's address nor that words are struck out."""
    address, opened = "", 0
    for at, token in enumerate(children):
        yield text_token("~~") if token.tag == "s" else token
        if token.type == "link_open":
            address, opened = str(token.attrs["href"]), at
        elif token.type == "link_close":
            label = "".join(part.content for part in children[opened:at])
            if label != address.removeprefix("mailto:"):
                yield text_token(f" ({address})")


def _embolden(tokens: Sequence[Token], words: str) -> None:
    for children in (token.children for token in tokens if token.children):
        for at, child in enumerate(children):
            before, found, after = child.content.partition(words)
            if found and child.type == "text":
                children[at : at + 1] = [
                    text_token(before),
                    Token("strong_open", "strong", 1),
                    text_token(found),
                    Token("strong_close", "strong", -1),
                    text_token(after),
                ]
                return
