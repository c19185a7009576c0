"""Packs a document's blocks into chunks that never cross a heading, page, slide or sheet."""

import uuid
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace

import sentencex
from semantic_text_splitter import TextSplitter

from hintgate.corpus.addresses import addresses
from hintgate.corpus.documents import Block, Chunk, Document, Region
from hintgate.corpus.joining import QUOTE_CHARS, join_blocks
from hintgate.corpus.readers.markdown import markdown_blocks
from hintgate.corpus.readers.plaintext import line_starts, text_blocks
from hintgate.text.digest import digest

CHUNK_CHARS = 1200  # about what the embedding model reads
WHOLE_BLOCK_CHARS = 1800  # a block somewhat over the target is better whole than cut

_INTRODUCTION_CHARS = 200
_WINDOW_CHARS = 50_000
_SPLITTER = TextSplitter((CHUNK_CHARS * 2 // 3, CHUNK_CHARS))


def chunk(document: Document) -> list[Chunk]:
    text, version = document.text, document.version
    starts = line_starts(text)
    blocks = join_blocks(text, _blocks(document))
    pieces = (piece for block in blocks for piece in _cut(block, document))
    packed = list(_pack(pieces))
    urls = addresses(document, [group[0] for _, group in packed])
    return [
        Chunk(
            id=str(uuid.UUID(digest(document.id, version, str(group[0].start)))),
            document_id=document.id,
            version=version,
            title=document.title,
            section=" > ".join(filter(None, [group[0].section, introduction])),
            start=group[0].start,
            end=group[-1].end,
            line=bisect_right(starts, group[0].start),
            text=text[group[0].start : group[-1].end],
            blocks=tuple(group),
            url=url,
            valid_from=document.attributes.valid_from,
            valid_until=document.attributes.valid_until,
        )
        for (introduction, group), url in zip(packed, urls, strict=True)
    ]


def _split(text: str) -> Iterator[tuple[int, str]]:
    """Pieces with their offsets, split a window at a time as the splitter's time is quadratic."""
    start = 0
    while start < len(text):
        pieces = _SPLITTER.chunk_indices(text[start : start + _WINDOW_CHARS])
        cut_short = start + _WINDOW_CHARS < len(text) and len(pieces) > 1
        step = pieces.pop()[0] if cut_short else _WINDOW_CHARS
        yield from ((start + offset, piece) for offset, piece in pieces)
        start += step


def _blocks(document: Document) -> Iterator[Block]:
    if document.layout:
        return (_block_at(region, document.text) for region in document.layout)
    if document.markup == "markdown":
        return markdown_blocks(document.text, document.title)
    return text_blocks(document.text)


def _block_at(region: Region, whole: str) -> Block:
    text, where = whole[region.start : region.end], (region.section, region.place, region.row)
    return Block(region.kind, region.start, region.end, text, text, *where)


def _cut(block: Block, document: Document) -> Iterator[Block]:
    if len(block.plain) <= WHOLE_BLOCK_CHARS:
        yield block
        return
    for offset, piece in _split(block.quote):
        start = block.start + offset
        verbatim = block.kind == "code" or document.layout
        parts = () if verbatim else _blocks(replace(document, text=piece))
        plain = "\n".join(part.plain for part in parts) or piece
        quote = block.quote if len(block.quote) <= QUOTE_CHARS else piece
        yield replace(block, start=start, end=start + len(piece), quote=quote, plain=plain)


def _pack(blocks: Iterable[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Each chunk's blocks. A table's later rows come with the words that introduced the table."""
    group: list[Block] = []
    size, carried = 0, ""
    before_rows: Block | None = None
    for block in blocks:
        is_row = block.kind == "row"
        is_full = size + len(block.plain) > CHUNK_CHARS
        if group and (is_full or not block.shares_part(group[0]) or (carried and not is_row)):
            yield carried, group
            group, size = [], 0
            carried = _introduction(before_rows, block) if is_row and before_rows else ""
        group.append(block)
        size += len(block.plain)
        before_rows = before_rows if is_row else block
    if group:
        yield carried, group


def _introduction(before: Block, row: Block) -> str:
    """The paragraph above a table, or its last sentence, if that is short enough to head rows."""
    same_sheet = before.place == row.place or row.row is None
    if before.kind != "paragraph" or before.section != row.section or not same_sheet:
        return ""
    whole = " ".join(before.plain.split())
    last = "".join(sentencex.segment("en", whole)[-1:])
    fitting = (text for text in (whole, last) if len(text) <= _INTRODUCTION_CHARS)
    return next(fitting, "").strip().rstrip(":：")
