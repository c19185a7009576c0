"""Finds the blocks of a document that has no markup."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, zip_longest

from hintgate.corpus.documents import Block, BlockKind

_BULLET = re.compile(r"^[ \t]*(?:[-*•]\s|・|\d{1,2}[.)]\s)", re.MULTILINE)
_RULE = re.compile(r"[\s|:+=-]+")

Span = tuple[int, int]


def line_starts(text: str) -> list[int]:
    """Where each line starts, and last where the text ends."""
    return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]


def spell_out(header: Sequence[str], cells: Sequence[str]) -> str:
    """A table row as a sentence that stands alone."""
    pairs = zip_longest(header, cells, fillvalue="")
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def text_blocks(text: str) -> Iterator[Block]:
    lines = pairwise(line_starts(text))
    for filled, run in groupby(lines, key=lambda line: bool(text[slice(*line)].strip())):
        if filled:
            for _, group in groupby(_table_runs(text, list(run)), key=lambda pair: pair[0]):
                yield from _blocks_of(text, [line for _, line in group])


def _table_runs(text: str, lines: list[Span]) -> Iterator[tuple[int, Span]]:
    """Each line with its table's number of bars, or 0, so that a caption is kept apart."""
    for bars, run in groupby(lines, key=lambda line: text.count("|", *line)):
        group = list(run)
        yield from ((bars if len(group) > 2 else 0, line) for line in group)


def _blocks_of(text: str, lines: list[Span]) -> Iterator[Block]:
    rows = [text[slice(*line)] for line in lines]
    if len(rows) > 2 and len({row.count("|") for row in rows}) == 1 and "|" in rows[0]:
        header, *body = ([cell.strip() for cell in row.split("|")] for row in rows)
        yield _block(text, "row", lines[0], spell_out([], header))
        for line, row, cells in zip(lines[1:], rows[1:], body, strict=True):
            if not _RULE.fullmatch(row):
                yield _block(text, "row", line, spell_out(header, cells))
        return
    span = lines[0][0], lines[-1][1]
    whole = text[slice(*span)]
    is_list = bool(_BULLET.match(whole)) or len(_BULLET.findall(whole)) > 1
    # A line that ends in mid-sentence was only wrapped.
    plain = whole if is_list else re.sub(r"(?<=[\w,])\r?\n(?=[a-zа-я0-9(])", " ", whole)
    yield _block(text, "list" if is_list else "paragraph", span, plain.strip())


def _block(text: str, kind: BlockKind, span: Span, plain: str) -> Block:
    raw = text[slice(*span)]
    start = span[0] + len(raw) - len(raw.lstrip())
    quote = raw.strip()
    return Block(kind, start, start + len(quote), quote, plain)
