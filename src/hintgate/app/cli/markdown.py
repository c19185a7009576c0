"""Markdown for the terminal."""

from collections.abc import Iterator, Sequence

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from hintgate.app.cli.terminal import text
from hintgate.text.markdown import TEXT, flattened, parse, text_token


class _FoldingTable(TableElement):
    """A table that folds a long word, which Rich's own cuts short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class Rendered(Markdown):
    """Markdown that is safe to print, with the first occurrence of `bold` emphasised."""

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
    """Spell out links' addresses and strikethrough, which a pipe or plain terminal hides."""
    address, opened = "", 0
    for index, token in enumerate(children):
        yield text_token("~~") if token.tag == "s" else token
        if token.type == "link_open":
            address, opened = str(token.attrs["href"]), index
        elif token.type == "link_close":
            label = "".join(part.content for part in children[opened:index])
            if label != address.removeprefix("mailto:"):
                yield text_token(f" ({address})")


def _embolden(tokens: Sequence[Token], words: str) -> None:
    for children in (token.children for token in tokens if token.children):
        for index, child in enumerate(children):
            before, match, after = child.content.partition(words)
            if match and child.type == "text":
                children[index : index + 1] = [
                    text_token(before),
                    Token("strong_open", "strong", 1),
                    text_token(match),
                    Token("strong_close", "strong", -1),
                    text_token(after),
                ]
                return
