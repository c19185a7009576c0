"""Shows a chunk so that a model can copy from it, and finds what it copied in the document."""

import re

from hintgate.corpus.documents import Chunk
from hintgate.reward.scorer import Passage


def copyable(chunk: Chunk) -> Passage:
    """Returns the chunk in its own markup, but a table row with its headers, which it may lack."""
    parts = (
        block.plain
        if block.kind == "row"
        else chunk.text[block.start - chunk.start : block.end - chunk.start]
        for block in chunk.blocks
    )
    return Passage.of(chunk, "\n".join(parts))


def verbatim(copied: str, chunk: Chunk) -> str | None:
    """Returns the document's own text for these words, whose spacing and emphasis may differ."""
    pieces = re.findall(r"[^\s*_`]+", copied)
    if not any(map(str.isalnum, copied)):
        return None
    if copied.strip() in chunk.text:
        return copied.strip()
    pattern = re.compile(r"[\s*_`]*".join(map(re.escape, "".join(pieces))))
    if match := pattern.search(chunk.text):
        return match[0]
    rows = (block for block in chunk.blocks if block.kind == "row")
    return next((row.quote for row in rows if pattern.search(row.plain)), None)
