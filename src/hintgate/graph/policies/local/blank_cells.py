"""Notices that a question asks for a blank table cell, which no other cell may stand for."""

from collections.abc import Sequence

from hintgate.corpus.documents import Chunk
from hintgate.graph.policies.local.sections import Excerpt
from hintgate.text.analysis import analyse


def blank_column(question: str, section: Sequence[Chunk], shown: Excerpt) -> str | None:
    """A column that the question names, if the rows that it names leave that column blank."""
    if not any(part.is_row for part in shown.parts):
        return None
    asked = analyse(question).vocabulary
    blocks = (block for chunk in section for block in chunk.blocks)
    rows = [_cells(block.plain) for block in blocks if block.kind == "row"]
    matched = [analyse(" ".join(row.values())).vocabulary & asked for row in rows]
    best = {terms for terms in set(matched) if terms and not any(terms < more for more in matched)}
    prose = analyse(" ".join(part.plain for part in shown.parts if not part.is_row)).vocabulary
    if any(terms <= prose for terms in best):
        return None  # the text beside the table speaks of that row, and may fill the blank
    filled = {
        name for row, terms in zip(rows, matched, strict=True) if terms in best for name in row
    }
    columns = {name for row in rows if not filled.isdisjoint(row) for name in row}
    named = {
        name: terms for name in columns if (terms := analyse(name).vocabulary) and terms <= asked
    }
    # "Price" is not asked for where "Annual price" is.
    blank = (
        name for name, terms in named.items() if not any(terms < more for more in named.values())
    )
    return min(set(blank) - filled, default=None)


def _cells(row: str) -> dict[str, str]:
    pairs = (cell.partition(": ") for cell in row.split("; "))
    return {name: value for name, _, value in pairs if value}
