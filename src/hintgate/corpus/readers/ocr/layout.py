"""Tells a scanned page's columns, paragraphs and plain tables from where its lines stand.

OCR gives no fonts and only rough sizes, so cells are paired with a header only in a plain table.
"""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from hintgate.corpus.documents import UNCLEAR
from hintgate.corpus.readers.ocr.lines import Piece
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.tables.grid import add_table
from hintgate.text.terms import UNSPACED

Span = tuple[float, float]
Row = list[Piece]

_PROSE_WIDTH = 8  # times the height of a line
_LONG_TABLE = 5
_UNSPACED = re.compile(f"[{UNSPACED}、。]")
_BULLET = re.compile(r"[-–•·◦▪●■・*]|\(?(?:\d{1,2}|[a-z])[.)]")
_YEAR = re.compile(r"\D*(?:19|20)\d\d\D*")


def add_pieces(outline: Outline, pieces: Sequence[Piece]) -> None:
    for band in _bands(pieces):
        columns = _columns(band)
        members = [
            [piece for piece in band if _column(piece, columns) == at] for at in range(len(columns))
        ]
        if len(columns) > 1 and all(map(_is_prose, members)):
            for column in members:
                _add_rows(outline, _rows(column))
        else:
            _add_rows(outline, _rows(band))


def _bands(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """The page cut from top to bottom, wherever its columns change."""
    band: list[Piece] = []
    columns: list[Span] = []
    for strip in _strips(pieces):
        own = _columns(strip)
        joined = _merged([*columns, *own])
        # Two columns of either would become one.
        changes = any(
            len({bisect(joined, (left, float("inf"))) for left, _ in spans}) < len(spans)
            for spans in (columns, own)
        )
        if band and (changes or strip[0].top - band[-1].bottom > 2.5 * band[-1].height):
            yield band
            band, joined = [], own
        band += strip
        columns = joined
    if band:
        yield band


def _strips(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Pieces that no level line can part. Those of neighbouring columns need not be level."""
    strips: list[list[Piece]] = []
    bottom = float("-inf")
    for piece in sorted(pieces, key=lambda piece: piece.top):
        if piece.top + 0.15 * piece.height > bottom:
            strips.append([])
        strips[-1].append(piece)
        bottom = max(bottom, piece.bottom - 0.15 * piece.height)
    return strips


def _columns(pieces: Iterable[Piece]) -> list[Span]:
    return _merged((piece.left, piece.right) for piece in pieces)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted(spans):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _column(piece: Piece, columns: Sequence[Span]) -> int:
    return bisect(columns, (piece.left, float("inf"))) - 1


def _is_prose(column: Sequence[Piece]) -> bool:
    widths = [(piece.right - piece.left) / piece.height for piece in column]
    return len(widths) > 1 and median(widths) > max(_PROSE_WIDTH, 0.7 * max(widths))


def _rows(pieces: Sequence[Piece]) -> list[Row]:
    rows: list[Row] = []
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if not rows or piece.top + piece.height / 2 > rows[-1][0].bottom:
            rows.append([])
        rows[-1].append(piece)
    return [_phrases(row) for row in rows]


def _phrases(row: Row) -> Row:
    """The row from left to right, with words that were found apart put together again."""
    first, *others = sorted(row, key=lambda piece: piece.left)
    phrases = [first]
    for piece in others:
        last = phrases[-1]
        numbers = last.text[-1].isdecimal() and piece.text[0].isdecimal()
        near = piece.left - last.right < 0.4 * last.height and not numbers
        if near or (len(row) == 2 and _BULLET.fullmatch(last.text)):
            text = _joined(last.text, piece.text) if near else f"{last.text} {piece.text}"
            phrases[-1] = Piece(text, last.left, piece.right, piece.top, piece.bottom)
        else:
            phrases.append(piece)
    return phrases


def _unwrapped(rows: Sequence[Row]) -> list[Row]:
    """The rows, with the later lines of wrapped cells put back into their cells."""
    drops = [lower[0].bottom - upper[0].bottom for upper, lower in pairwise(rows)]
    usual = median(
        [drop for drop, row in zip(drops, rows[1:], strict=True) if _starts_row(row)] or [0]
    )
    whole = [list(rows[0])]
    for drop, row in zip(drops, rows[1:], strict=True):
        above = whole[-1]
        places = [
            at
            for cell in row
            for at, upper in enumerate(above)
            if upper.left < cell.right and cell.left < upper.right
        ]
        fits = len(row) == len(places) == len(set(places)) and len(above) > 1
        if fits and drop < 0.85 * usual and not _starts_row(row):
            for at, cell in zip(places, row, strict=True):
                above[at] = replace(above[at], text=_joined(above[at].text, cell.text))
        else:
            whole.append(list(row))
    return whole


def _starts_row(row: Row) -> bool:
    """False if every cell could be the rest of a phrase."""
    return not all(cell.text[0].islower() for cell in row)


def _add_rows(outline: Outline, rows: Sequence[Row]) -> None:
    for has_cells, consecutive in groupby(_unwrapped(rows), key=lambda row: len(row) > 1):
        group = list(consecutive)
        if not has_cells:
            for paragraph in _paragraphs([line for (line,) in group]):
                outline.add("paragraph", paragraph)
        elif grid := _plain_table(group):
            add_table(outline, grid, 1)
        else:
            for row in group:
                cells = (cell.text + ";" * (cell.text[-1] != ":") for cell in row[:-1])
                outline.add("row", " ".join([*cells, row[-1].text]))


def _plain_table(rows: Sequence[Row]) -> dict[int, dict[int, str]]:
    """The cells, if one line of words heads columns of which some hold figures. Otherwise none."""
    columns = _columns(cell for row in rows for cell in row)
    cells = [{_column(cell, columns): cell.text for cell in row} for row in rows]
    header, *body = cells
    regular = (
        len(columns) > 2
        and header.keys() >= set(range(1, len(columns)))
        and all(len(row) == len(found) for row, found in zip(rows, cells, strict=True))
        and all(0 in row and not any(text.endswith(":") for text in row.values()) for row in body)
        and all(_YEAR.fullmatch(name) or not _has_digit(name) for name in header.values())
    )
    if not (regular and body):
        return {}
    figures = [at for at in header if all(_has_digit(row.get(at, "")) for row in body)]
    # Blocks of labels and values, side by side, have figures in every second column only.
    unlike_labels = len(columns) % 2 or any(at % 2 == 0 for at in figures)
    plain = figures and (unlike_labels or len(body) >= _LONG_TABLE)
    return dict(enumerate(cells)) if plain else {}


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _paragraphs(lines: Sequence[Piece]) -> Iterator[str]:
    edge, text = max(line.right for line in lines), lines[0].text
    for last, line in pairwise(lines):
        ended = last.text.removesuffix(UNCLEAR).endswith(tuple(".!?。！？:"))
        room = edge - last.right > (3 if ended else 6) * last.height
        centred = last.left - line.left > 4 * last.height
        spaced = line.top - last.bottom > 0.9 * min(last.height, line.height)
        resized = max(last.height, line.height) > 1.5 * min(last.height, line.height)
        goes_on = line.text[0].islower() and not ended
        item = _BULLET.fullmatch(line.text.partition(" ")[0])
        if item or ((room or centred or spaced or resized) and not goes_on):
            yield text
            text = line.text
        else:
            text = _joined(text, line.text)
    yield text


def _joined(before: str, after: str) -> str:
    unspaced = _UNSPACED.match(before[-1]) or _UNSPACED.match(after)
    hyphenated = before[-1] == "-" and before[-2:-1].isalnum()
    return before + after if unspaced or hyphenated else f"{before} {after}"
