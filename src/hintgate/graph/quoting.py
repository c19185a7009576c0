"""Makes a citation of a chunk's blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from hintgate.corpus.documents import Block, Chunk
from hintgate.corpus.joining import QUOTE_CHARS
from hintgate.graph.policy import Citation

_IMAGE = r"!\[[^\]]*\]\([^)]*\)"
_UNSEEN = re.compile(rf"<!--.*?-->|\[{_IMAGE}\]\([^)]*\)|{_IMAGE}", re.DOTALL)


@dataclass(frozen=True)
class Quote:
    chunk: Chunk
    block: Block

    @classmethod
    def spanning(cls, chunk: Chunk, blocks: Sequence[Block]) -> Self:
        first, last = blocks[0], blocks[-1]
        text = chunk.text[first.start - chunk.start : last.end - chunk.start]
        return cls(chunk, first if first is last else replace(first, quote=text))

    def citation(self) -> Citation:
        chunk, block, quote = self.chunk, self.block, self.block.quote[:QUOTE_CHARS]
        # A piece of a long block is quoted with the whole block, which may begin before it.
        piece = chunk.text[block.start - chunk.start : block.end - chunk.start]
        start = block.start - max(block.quote.find(piece), 0)
        end = start + len(quote)
        rows = (row for row in chunk.blocks if row.kind == "row" and row.plain != row.quote)
        return Citation(
            document_id=chunk.document_id,
            title=chunk.title,
            location=chunk.location_of(block),
            url=chunk.url,
            quote=quote,
            version=chunk.version,
            start=start,
            end=end,
            rows=[row.plain for row in rows if row.start < end and start < row.end],
        )


def without_images(text: str, plain: str) -> str:
    """Strips images and comments. What `plain` still has was not markup, but text or code."""
    return _UNSEEN.sub(lambda match: match[0] if match[0] in plain else "", text).strip()
