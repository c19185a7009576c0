"""Joins the blocks that make sense only together, so that no answer quotes half of them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hintgate.corpus.documents import Block

QUOTE_CHARS = 8000  # no quote grows beyond this

_STEP = re.compile(r"^[ \t*_]*(?:step (\d{1,2})\b|(\d{1,2})[.)]\s)", re.IGNORECASE | re.MULTILINE)
_LABEL_CHARS = 200
_MAX_NOTES = 3  # notes that may stand between two steps


def join_blocks(text: str, blocks: Iterable[Block]) -> list[Block]:
    joined: list[Block] = []
    for block in blocks:
        if block.kind == "paragraph" and (step := _STEP.match(block.quote)) and step[1]:
            block = replace(block, kind="list")
        count = _count_to_join(joined, block)
        first = joined[-count] if count else block
        if count and first.shares_part(block) and block.end - first.start <= QUOTE_CHARS:
            plain = "\n".join(part.plain for part in (*joined[-count:], block))
            kind = "list" if first.kind == "list" else block.kind
            quote = text[first.start : block.end]
            block = replace(first, kind=kind, end=block.end, quote=quote, plain=plain)
            del joined[-count:]
        joined.append(block)
    return joined


def _count_to_join(earlier: Sequence[Block], block: Block) -> int:
    """How many of the blocks before this one belong with it."""
    if not earlier or block.kind == "row":
        return 0
    if _STEP.match(block.quote):
        for count, before in enumerate(earlier[: -_MAX_NOTES - 2 : -1], 1):
            if before.kind == "list" and _steps(before)[-1:] == [_steps(block)[0] - 1]:
                return count
    last = earlier[-1]
    if _is_label(last):
        return int(not _is_label(block))
    introduces = last.kind == "paragraph" and last.plain.endswith((":", "："))
    return int(block.kind in ("list", "code") and (introduces or last.kind == "list"))


def _steps(block: Block) -> list[int]:
    return [int(step[1] or step[2]) for step in _STEP.finditer(block.quote)]


def _is_label(block: Block) -> bool:
    """A question of an FAQ, or a line in bold or capitals that serves as a heading."""
    line = block.quote
    if block.kind != "paragraph" or len(line) > _LABEL_CHARS or "\n" in line:
        return False
    bold = re.fullmatch(r"(\*\*|__)[^*_]+\1:?", line)
    return bool(bold) or block.plain.endswith(("?", "？")) or (line.isupper() and line[-1] != ".")
