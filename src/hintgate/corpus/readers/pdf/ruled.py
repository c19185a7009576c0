"""Reads the tables whose cells are drawn."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise, product

from hintgate.corpus.readers.pdf.drawings import SNAP, Rule
from hintgate.corpus.readers.pdf.fields import filled_runs
from hintgate.corpus.readers.pdf.gaps import with_spaces_closed
from hintgate.corpus.readers.pdf.lines import Line, Run, is_figure, is_item, lines_of, merged
from hintgate.corpus.readers.pdf.rows import Row, Span, Table, TableLine, rows_of

_Place = tuple[int, int]
"""A row and a column."""

_MOST_CROSSINGS = 250_000
_MOST_CELLS, _MOST_GRIDS = 20_000, 60


class _Grid:
    """Rules that touch. The table's outer border need not be drawn."""

    def __init__(self, level: Sequence[Rule], upright: Sequence[Rule]) -> None:
        self.level, self.upright = level, upright
        self.walls, self.floors = _edges(upright, level), _edges(level, upright)
        self.height, self.width = len(self.floors) - 1, len(self.walls) - 1

    def place_of(self, word: Run) -> _Place | None:
        row = self.height - bisect_right(self.floors, word.bottom + 0.3 * word.height)
        middle = min((word.left + word.right) / 2, word.left + 2 * word.height)
        column = bisect_right(self.walls, middle) - 1
        return (row, column) if 0 <= row < self.height and 0 <= column < self.width else None

    def cells(self) -> dict[_Place, _Place]:
        """For each place, the top left place of the cell that covers it."""
        walls = _drawn(self.upright, self.walls, self.floors)
        floors = _drawn(self.level, self.floors, self.walls)
        cells: dict[_Place, _Place] = {}
        for row, column in product(range(self.height), range(self.width)):
            if column and (column, self.height - row - 1) not in walls:
                cells[row, column] = cells[row, column - 1]
            elif row and (self.height - row, column) not in floors:
                cells[row, column] = cells[row - 1, column]
            else:
                cells[row, column] = row, column
        return cells


def take_ruled_tables(words: list[Run], level: list[Rule], upright: list[Rule]) -> list[TableLine]:
    """Remove the words of ruled tables from `words`, and return the lines that stand for them."""
    found: list[TableLine] = []
    for grid in _grids(level, upright)[:_MOST_GRIDS]:
        cells, content = grid.cells(), defaultdict[_Place, list[Run]](list)
        for word in words:
            if place := grid.place_of(word):
                content[cells[place]].append(word)
        texts = {cell: lines for cell, inside in content.items() if (lines := _lines(inside))}
        bands = [
            {
                column: cells[row, column]
                for column in range(grid.width)
                if cells[row, column] in texts
            }
            for row in range(grid.height)
        ]
        taken: set[Run] = set()
        for is_prose, group in groupby(filter(None, bands), partial(_is_prose, texts, grid)):
            if not is_prose and _is_table(part := list(group), texts):
                inside = [word for cell in _distinct(part) for word in content[cell]]
                taken.update(inside)
                found += _stand_ins(_table(part, texts, list(pairwise(grid.walls))), inside)
        words[:] = [word for word in words if word not in taken]
    return found


def _grids(level: list[Rule], upright: list[Rule]) -> list[_Grid]:
    """The smallest first, so that a table is not taken for part of the frame around it."""
    if len(level) * len(upright) > _MOST_CROSSINGS:
        return []
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for wall in upright:
        crossed = {
            rule
            for rule in level
            if rule.start - SNAP <= wall.at <= rule.end + SNAP
            and wall.start - SNAP <= rule.at <= wall.end + SNAP
        }
        if crossed:
            met = [group for group in groups if not crossed.isdisjoint(group[0])]
            groups = [group for group in groups if crossed.isdisjoint(group[0])]
            walls = [wall, *(other for _, others in met for other in others)]
            groups.append((crossed.union(*(rules for rules, _ in met)), walls))
    grids = [_Grid(list(rules), walls) for rules, walls in groups]
    grids = [
        grid for grid in grids if grid.width > 1 and 0 < grid.width * grid.height < _MOST_CELLS
    ]
    return sorted(grids, key=lambda grid: grid.floors[-1] - grid.floors[0])


def _edges(rules: Sequence[Rule], crossing: Sequence[Rule]) -> list[float]:
    edges = sorted({rule.at for rule in rules})
    start, end = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return [start] * (start < edges[0] - 3 * SNAP) + edges + [end] * (end > edges[-1] + 3 * SNAP)


def _drawn(rules: Sequence[Rule], edges: list[float], crossing: list[float]) -> set[_Place]:
    """Each edge with each stretch between two crossing edges along which it is drawn."""
    middles = [(start + end) / 2 for start, end in pairwise(crossing)]
    return {
        (bisect_left(edges, rule.at), stretch)
        for rule in rules
        for stretch in range(bisect_left(middles, rule.start), bisect_left(middles, rule.end))
    }


def _lines(words: list[Run]) -> list[Line]:
    if any(word.sideways for word in words):
        return [[run] for run in sorted(filled_runs(words), key=lambda run: run.order)]
    return with_spaces_closed(lines_of(filled_runs(words)))


def _distinct(bands: Sequence[dict[int, _Place]]) -> list[_Place]:
    return list(dict.fromkeys(cell for band in bands for cell in band.values()))


def _is_prose(texts: dict[_Place, list[Line]], grid: _Grid, band: dict[int, _Place]) -> bool:
    """Whether the rules here only frame a part of the page."""
    depths = [len(texts[cell]) for cell in _distinct([band])]
    return len(depths) == 1 and len(band) == grid.width and depths[0] > 2


def _is_table(bands: list[dict[int, _Place]], texts: dict[_Place, list[Line]]) -> bool:
    divided = [cells for band in bands if len(cells := _distinct([band])) > 1]
    if len(divided) < 2 and not any(max(len(texts[cell]) for cell in row) < 9 for row in divided):
        return False
    with_own_columns = sum(
        any(all(len(line) > 1 and not is_item(line[0]) for line in texts[cell]) for cell in cells)
        for cells in divided
    )
    return 2 * with_own_columns <= len(divided) and 3 * len(divided) >= len(bands)


def _table(
    bands: list[dict[int, _Place]], texts: dict[_Place, list[Line]], columns: list[Span]
) -> Table:
    lines = {cell: [merged(line) for line in texts[cell]] for cell in _distinct(bands)}
    whole = {cell: merged(runs, "\n") for cell, runs in lines.items()}
    rows: list[Row] = []
    for at, band in enumerate(bands):
        cells = {column: lines[cell] for column, cell in band.items()}
        only_body = at == 1 and len(bands) < 4
        if len(set(band.values())) == len(band) and _holds_several_rows(cells, only_body):
            column_of = {run: column for column, runs in cells.items() for run in runs}
            inner = [{column_of[run]: run for run in line} for line in lines_of(column_of)]
            rows += rows_of(inner, columns, [False] * len(inner))
        elif not at or band != bands[at - 1]:
            rows.append({column: whole[cell] for column, cell in band.items()})
    return Table(rows, columns, ruled=True)


def _holds_several_rows(cells: dict[int, list[Run]], only_body: bool) -> bool:
    """Whether rules were left out between rows, as they often are on an invoice."""
    depths = [len(runs) for runs in cells.values()]
    figures = [
        len(runs)
        for runs in cells.values()
        if all(is_figure(run.text) and run.text[0] != "(" for run in runs)
    ]
    capitalised = not any(run.text[0].islower() for run in next(iter(cells.values())))
    listed = only_body and capitalised and min(depths) == max(depths) > 2
    return len(cells) > 1 and (listed or (bool(figures) and min(depths) >= max(figures) > 1))


def _stand_ins(table: Table, words: list[Run]) -> Iterator[TableLine]:
    left, right = table.columns[0][0], table.columns[-1][1]
    order = min((word.order for word in words if word.order), default=0)
    for first, *_ in lines_of(words):
        yield TableLine("", left, right, first.bottom, first.height, order=order, table=table)
