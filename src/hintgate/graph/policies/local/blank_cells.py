"""Notices that a question asks for a blank table cell, which no other cell may stand for."""

from collections.abc import Iterable, Sequence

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
    best = _largest(matched)
    prose = analyse(" ".join(part.plain for part in shown.parts if not part.is_row)).vocabulary
    if any(terms <= prose for terms in best):
        return None  # the text beside the table speaks of that row, and may fill the blank
    filled = {
        name for row, terms in zip(rows, matched, strict=True) if terms in best for name in row
    }
    columns = {name for row in rows if not filled.isdisjoint(row) for name in row}
    named = {name: terms for name in columns if (terms := analyse(name).vocabulary) <= asked}
    wanted = _largest(named.values())  # "Price" is not asked for where "Annual price" is
    return min({name for name, terms in named.items() if terms in wanted} - filled, default=None)


def _largest(sets: Iterable[frozenset[str]]) -> set[frozenset[str]]:
    """Those that are not empty, and that no other contains."""
    distinct = set(filter(None, sets))
    return {terms for terms in distinct if not any(terms < more for more in distinct)}


def _cells(row: str) -> dict[str, str]:
    pairs = (cell.partition(": ") for cell in row.split("; "))
    return {name: value for name, _, value in pairs if value}
