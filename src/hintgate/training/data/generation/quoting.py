"""Shows a chunk so that a model can copy from it, and finds what it copied in the document."""

import re

from hintgate.corpus.documents import Chunk
from hintgate.reward.scorer import Passage


def copyable(chunk: Chunk) -> Passage:
    """With the document's own markup, but a table's row under its headers, which it may lack."""
    parts = (
        block.plain
        if block.kind == "row"
        else chunk.text[block.start - chunk.start : block.end - chunk.start]
        for block in chunk.blocks
    )
    return Passage.of(chunk, "\n".join(parts))


def verbatim(copied: str, chunk: Chunk) -> str | None:
    """The document's own text for these words, which may differ in spacing and emphasis."""
    pieces = re.findall(r"[^\s*_`]+", copied)
    if not any(map(str.isalnum, copied)):
        return None
    if copied.strip() in chunk.text:
        return copied.strip()
    loosely = re.compile(r"[\s*_`]*".join(map(re.escape, "".join(pieces))))
    if found := loosely.search(chunk.text):
        return found[0]
    rows = (block for block in chunk.blocks if block.kind == "row")
    return next((row.quote for row in rows if loosely.search(row.plain)), None)
