"""CSV and TSV."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from hintgate.corpus import limits
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.tables.clues import Clues
from hintgate.corpus.readers.tables.grid import add_table
from hintgate.errors import InvalidInput

DELIMITERS = "\t;,|"  # on a tie the rarer character wins: "a;1,5" is two cells

_DECLARED = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200


def read_delimited(outline: Outline, text: str) -> None:
    if declared := _DECLARED.match(text):
        text = text[declared.end() :]
    delimiter = declared[1] if declared else _delimiter(text)
    grid = {}
    for number, (_, row) in enumerate(rows(text, delimiter, outline.name), 1):
        if any(row):
            grid[number] = {column: cell for column, cell in enumerate(row) if cell}
            limits.require_within(len(grid), limits.MAX_ROWS, outline.name, "rows")
    outline.title = outline.stem
    add_table(outline, grid, spreadsheet=True, clues=Clues(merged_rows=()))


def rows(
    text: str, delimiter: str, name: str, strict_after: float = math.inf
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line's number. An open quotation mark is refused: it hides rows.

    After the line `strict_after`, one that is out of place within a row is refused too.
    """
    csv.field_size_limit(limits.MAX_FILE_BYTES)
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    first = 0
    for row in reader:
        source = lines[first : reader.line_num]
        unsure = len(source) > 1 or (reader.line_num == len(lines) and source[0].count('"') % 2)
        if (unsure or first >= strict_after) and not _well_quoted(source, delimiter):
            raise InvalidInput(
                f"{name} line {first + 1} has a stray quotation mark.",
                'Put the cell in quotation marks, and double ("") those inside it.',
            )
        yield first + 1, row
        first = reader.line_num


def _well_quoted(lines: list[str], delimiter: str) -> bool:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return bool(list(reader))
    except csv.Error:
        return False


def _delimiter(text: str) -> str:
    """The delimiter that cuts the most rows into the same number of cells."""
    csv.field_size_limit(limits.MAX_FILE_BYTES)

    def regularity(delimiter: str) -> int:
        reader = csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=delimiter)
        widths = Counter(len(row) for row in islice(reader, _SAMPLE_ROWS) if len(row) > 1)
        return max(widths.values(), default=0)

    return max(DELIMITERS, key=regularity)
