"""Markdown as HTML for a page."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from hintgate.app.web.console import marking
from hintgate.reward.scorer import Claim
from hintgate.text.markdown import TEXT, flattened, parse

_OPTIONS = MarkdownIt("js-default").options


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return str(tokens[idx].meta["html"])

    def code_inline(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return f"<code>{self.text(tokens, idx)}</code>"

    def code_block(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return f"<pre>{self.code_inline(tokens, idx)}</pre>\n"

    def fence(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return self.code_block(tokens, idx)


def to_html(source: str, sentences: Sequence[Claim] = ()) -> Markup:
    """Renders Markdown, with the weak ones among its `sentences` marked and numbered."""
    tokens = parse(source)
    for token in flattened(tokens):
        token.attrs.pop("style", None)  # a column's alignment: the pages allow no inline style
        if token.type == "link_open":
            token.attrs |= {"target": "_blank", "rel": "noreferrer"}
        elif token.type in ("heading_open", "heading_close"):
            token.tag = "h4"  # below the page's own
    texts = [token for token in flattened(tokens) if token.type in TEXT]
    marked = marking.draft(source, [token.content for token in texts], sentences)
    numbered: set[int] = set()
    for token, pieces in zip(texts, marked, strict=True):
        token.meta["html"] = Markup().join(_marked(piece, numbered) for piece in pieces)
    return Markup(_Renderer().render(tokens, _OPTIONS, {}))


def _marked(piece: marking.Piece, numbered: set[int]) -> str:
    """Returns a piece's HTML. Of a sentence's pieces, only the first shows its number."""
    if piece.note is None:
        return piece.text
    if piece.note in numbered:
        return Markup("<mark>{}</mark>").format(piece.text)
    numbered.add(piece.note)
    return Markup('<mark data-note="{}">{}</mark>').format(piece.note, piece.text)
