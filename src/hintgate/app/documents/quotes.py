"""Makes citations of the text that a reviewer selected."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.tables import DocumentRow
from hintgate.app.documents.repository import text_of
from hintgate.corpus.attributes import Scope
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import check_id
from hintgate.corpus.joining import QUOTE_CHARS
from hintgate.errors import InvalidInput
from hintgate.graph.policy import Citation
from hintgate.graph.quoting import Quote

MAX_QUOTES = 20


class ChosenQuote(BaseModel, extra="forbid"):
    document_id: str
    quote: str = Field(max_length=QUOTE_CHARS, description="From its text; spacing may differ")
    start: int = Field(0, ge=0, description="Where to look first, if the words occur twice")


def citations_of(
    session: Session, caller: Principal, collection: str, asker: Scope, quotes: list[ChosenQuote]
) -> list[Citation]:
    readers = (asker.now(), caller.scope())
    return [_citation(session, collection, readers, quote) for quote in quotes]


def locate(quote: str, text: str, start: int = 0) -> re.Match[str] | None:
    """Find the quote whatever its white space, which a browser changes in what it copies."""
    words = quote.split()
    pattern = re.compile(r"\s+".join(map(re.escape, words)))
    return pattern.search(text, min(start, len(text))) or pattern.search(text) if words else None


def _citation(
    session: Session, collection: str, readers: Sequence[Scope], chosen: ChosenQuote
) -> Citation:
    row = session.get(DocumentRow, (collection, check_id(chosen.document_id)))
    document = text_of(row) if row and row.chunks else None
    if document is None or any(scope.exclusion_reason(document.attributes) for scope in readers):
        raise InvalidInput(
            f"{chosen.document_id!r} is not a document that the asker may be given.",
            "Cite another.",
        )
    if (match := locate(chosen.quote, document.text, chosen.start)) is None:
        raise InvalidInput(f"The quote is not in {document.id}.", "Copy it from the current text.")
    blocks = [(piece, block) for piece in chunk(document) for block in piece.blocks]
    piece, block = next((pair for pair in blocks if pair[1].end > match.start()), blocks[-1])
    start = max(match.start(), block.start)
    citation = Quote(piece, replace(block, start=start, end=start, quote=match[0])).citation()
    return citation.model_copy(update={"start": match.start(), "end": match.end()})
