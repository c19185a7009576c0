"""Tells HTML tables of data from those that lay out a page, and reads them as grids."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import count

from hintgate.corpus import limits
from hintgate.corpus.readers.html.elements import HEADINGS, Element, text_of
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.tables.clues import Clues
from hintgate.corpus.readers.tables.grid import add_table

_MAX_COLSPAN = 1000
_TITLE_LEVEL = 98  # below every heading, and above the captions found among the rows
_LABEL_CHARS = 200
_NESTED_CHARS = 1500


def holds_data(table: Element) -> bool:
    """False for a table that only lays out the page."""
    rows = [cells for row in _rows(table) if len(cells := row.xpath("td|th")) > 1]
    if not rows or table.find("thead") is not None:
        return bool(rows)
    if table.get("role") in ("presentation", "none") or table.xpath(".//td//h1|.//td//h2"):
        return False
    if table.find(".//table") is None:
        return True
    inner = (inner for outer in table.iterfind(".//table") for inner in outer.iterfind(".//table"))
    if len(rows) < 2 or any(nested.find(".//table") is not None for nested in inner):
        return False
    if all(cell.tag == "th" and cell.find(".//table") is None for cell in rows[0]):
        return True
    hosts = (row.xpath("td|th") for row in _rows(table) if row.find(".//table") is not None)
    return all(map(_is_record, hosts))


def add_html_table(outline: Outline, table: Element, cell_text: Callable[[Element], str]) -> None:
    rows = _rows(table)
    limits.require_within(len(rows), limits.MAX_ROWS, outline.name, "rows")
    titles = [text_of(caption) for caption in table.findall("caption")]
    first = next((at for at, row in enumerate(rows) if not _is_title(row)), 0)
    if _is_header(rows[first]):  # otherwise the rows above it may only name a group of rows
        titles += [cell_text(row) for row in rows[:first]]
        rows = rows[first:]
    grid, merged = _grid(rows, outline.name, cell_text)
    heads = [*map(_is_header, rows), False]
    marked = sum(any(grid[at].values()) for at in range(heads.index(False)))
    keyed = all(row.find("th") is not None for row in rows) and max(map(len, grid.values())) == 2
    for at, title in enumerate(filter(None, titles)):
        if at:
            outline.add("paragraph", title)
        else:
            outline.heading(_TITLE_LEVEL, title)
    header_rows = marked if 0 < marked < len(rows) else 0 if keyed else None
    add_table(outline, grid, header_rows, clues=Clues(merged_rows=merged))
    outline.close(_TITLE_LEVEL)


def _grid(
    rows: list[Element], name: str, cell_text: Callable[[Element], str]
) -> tuple[dict[int, dict[int, str]], set[int]]:
    """The texts by row and column, and the rows in which a text spans columns."""
    merged = set()
    grid: defaultdict[int, dict[int, str]] = defaultdict(dict)
    cells = 0
    for at, row in enumerate(rows):
        free = (column for column in count() if column not in grid[at])
        for cell in row.xpath("td|th"):
            first, text = next(free), cell_text(cell)
            columns = range(first, first + min(_span(cell, "colspan"), _MAX_COLSPAN))
            for spanned in range(at, min(at + _span(cell, "rowspan"), len(rows))):
                grid[spanned] |= dict.fromkeys(columns, text)
                cells += len(columns)
                if text and len(columns) > 1:
                    merged.add(spanned)
            limits.require_within(cells, limits.MAX_CELLS, name, "cells")
    return grid, merged


def _rows(table: Element) -> list[Element]:
    return list(table.xpath("thead/tr") + table.xpath("tr|tbody/tr") + table.xpath("tfoot/tr"))


def _is_header(row: Element) -> bool:
    return row.getparent().tag == "thead" or not any(map(text_of, row.iterfind("td")))


def _is_title(row: Element) -> bool:
    cells = row.xpath("td|th")
    return len(cells) == 1 and _span(cells[0], "rowspan") == 1


def _is_record(cells: list[Element]) -> bool:
    """Whether a row with a table in it is a label beside details, and not a menu beside a page."""
    labelled = False
    for cell in cells:
        size = len(text_of(cell))
        if cell.find(".//table") is None:
            labelled |= 0 < size <= _LABEL_CHARS and len(cell.findall(".//a[@href]")) < 2
        elif size > _NESTED_CHARS or next(cell.iter(*HEADINGS), None) is not None:
            return False
    return labelled


def _span(cell: Element, attribute: str) -> int:
    match = re.match(r"\s*([0-9]{1,6})", cell.get(attribute, ""))
    return max(1, int(match[1])) if match else 1
