"""A sheet of any kind of workbook: its reader fills it, and it is written as a person sees it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hintgate.corpus import limits
from hintgate.corpus.readers import typography
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.sheets.hidden_cells import HiddenCells
from hintgate.corpus.readers.tables.clues import PLAIN, Area, Clues, Look, Note
from hintgate.corpus.readers.tables.grid import add_table

_DEFAULT_NAME = re.compile(r"(?:Sheet|Tabelle|Feuil|Hoja|Лист|シート) ?\d*")
_TEXT = r'"(?:[^"]|"")*"'
_PIECE = re.compile(rf"{_TEXT}|\[?\.?\$?([A-Z]{{1,3}})\$?(\d+)\]?")
_LINK = re.compile(
    rf"(?:\w+:)?=?HYPERLINK\(\s*"
    rf"(?P<address>(?:{_PIECE.pattern})(?:\s*&\s*(?:{_PIECE.pattern}))*)\s*"
    rf"(?:[,;]\s*(?:(?P<text>{_TEXT})\s*\)$)?|\))",
    re.IGNORECASE,
)


class Run(NamedTuple):
    """A stretch of a cell's text in one font. Its level is 1 if raised, and -1 if lowered."""

    text: str
    font: str = ""
    level: int = 0


def rich_text(runs: Sequence[Run]) -> str:
    joined: list[Run] = []
    for run in runs:
        text = typography.in_font(run.text, run.font)
        if joined and run.level and joined[-1].level == run.level:
            text = joined.pop().text + text
        if text:
            joined.append(Run(text, level=run.level))
    texts = ["", *(run.text for run in joined), ""]
    write = {1: typography.raised, -1: typography.lowered}
    return "".join(
        write[run.level](*texts[at : at + 3]) if run.level else run.text
        for at, run in enumerate(joined)
    )


@dataclass
class Size:
    """How much of a workbook has been read, which is held within the limits."""

    name: str
    rows: int = 0
    cells: int = 0
    characters: int = 0

    def add(self, rows: int = 0, cells: int = 0, characters: int = 0) -> None:
        self.rows += rows
        self.cells += cells
        self.characters += characters
        limits.require_within(self.rows, limits.MAX_ROWS, self.name, "rows")
        limits.require_within(self.cells, limits.MAX_CELLS, self.name, "cells")
        limits.require_within(
            self.characters, limits.MAX_TEXT_CHARS, self.name, "characters of text"
        )


@dataclass
class Worksheet:
    """Rows and columns count from 1."""

    name: str
    size: Size
    grid: dict[int, dict[int, str]] = field(default_factory=dict)
    merges: list[Area] = field(default_factory=list)
    hidden: HiddenCells = field(default_factory=lambda: HiddenCells(set(), set()))
    clues: Clues = field(default_factory=Clues)
    left_out: Counter[str] = field(default_factory=Counter)
    _looks: dict[tuple[tuple[int, Look], ...], Mapping[int, Look]] = field(default_factory=dict)

    def add_row(self, number: int, cells: dict[int, str], looks: Mapping[int, Look]) -> None:
        if not cells:
            return
        self.size.add(1, len(cells), sum(map(len, cells.values())))
        self.grid[number] = self.grid[number] | cells if number in self.grid else cells
        if key := tuple(pair for pair in looks.items() if pair[1] != PLAIN):
            self.clues.looks[number] = self._looks.setdefault(key, looks)  # most rows look alike

    def add_note(self, row: int, column: int, text: str, floats: bool = False) -> None:
        if text.strip():
            self.size.add(cells=1, characters=len(text))
            self.clues.notes.setdefault(row, []).append(Note(column, text, floats))

    def add_text(self, row: int, column: int, text: str) -> None:
        """Add to what a cell shows."""
        self.size.add(row not in self.grid, 1, len(text))
        cells = self.grid.setdefault(row, {})
        cells[column] = cells.get(column, "") + text

    def add_link(self, area: Area, address: str) -> None:
        for row in range(area.top, min(area.bottom, area.top + len(self.grid)) + 1):
            self.size.add(cells=area.right - area.left + 1)
            for column in range(area.left, area.right + 1):
                if text := self.grid.get(row, {}).get(column):
                    self.add_text(row, column, typography.address_after(text, address))

    def add_link_formulas(self, formulas: Mapping[tuple[int, int], str]) -> None:
        """Add the addresses of HYPERLINK formulas that join texts and cells, and count the rest."""
        links = []
        for (row, column), formula in formulas.items():
            if link := _LINK.match(formula):
                address = "".join(map(self._piece, _PIECE.finditer(link["address"])))
                links.append((row, column, address, link["text"] and _unquoted(link["text"])))
            else:
                self.left_out["calculated link address"] += 1
        for row, column, address, text in links:
            if self.grid.get(row, {}).get(column, "0") == "0":  # it was never calculated
                self.grid.get(row, {}).pop(column, None)
                self.add_text(row, column, text or address)
            self.add_link(Area(column, row, column, row), address)

    def _piece(self, piece: re.Match[str]) -> str:
        if not piece[1]:
            return _unquoted(piece[0])
        letters = reversed(piece[1].upper())
        column = sum((ord(letter) - ord("@")) * 26**at for at, letter in enumerate(letters))
        text = self.grid.get(int(piece[2]), {}).get(column, "")
        self.size.add(characters=len(text))
        return text


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"')


def leave_out_hidden_sheet(outline: Outline, name: str) -> None:
    outline.warnings.append(f"The hidden sheet {name!r} was left out.")


def add_sheets(outline: Outline, sheets: Iterable[Worksheet]) -> None:
    for sheet in sheets:
        outline.move_to(f"sheet {sheet.name}", new_section=True)
        covered = _fill_merges(sheet)
        hidden, clues = sheet.hidden, sheet.clues
        noted = {row: {note.column: "" for note in notes} for row, notes in clues.notes.items()}
        if left_out := hidden.describe(noted | sheet.grid if noted else sheet.grid):
            outline.warnings.append(
                f"Hidden cells of the sheet {sheet.name!r} were left out: {left_out}."
            )
        if sheet.left_out:
            things = (_counted(count, thing) for thing, count in sheet.left_out.items())
            outline.warnings.append(f"Left out of the sheet {sheet.name!r}: {', '.join(things)}.")
        clues.hidden_columns = hidden.columns
        clues.notes = _visible_notes(clues.notes, hidden)
        grid = hidden.remove_from(sheet.grid)
        if grid or clues.notes:
            outline.heading(1, "" if _DEFAULT_NAME.fullmatch(sheet.name) else sheet.name)
            add_table(outline, grid, None, True, hidden.rows | covered, clues)
    outline.title = outline.stem


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" + ("" if count == 1 else "es" if thing[-1] in "sx" else "s")


def _visible_notes(notes: Mapping[int, list[Note]], hidden: HiddenCells) -> dict[int, list[Note]]:
    def is_shown(row: int, note: Note) -> bool:
        return note.floats or (row not in hidden.rows and note.column not in hidden.columns)

    return {
        row: kept for row in notes if (kept := [note for note in notes[row] if is_shown(row, note)])
    }


def _fill_merges(sheet: Worksheet) -> set[int]:
    """Copy each merged text into its cells. Returns the rows that would only repeat one above."""
    grid, looks = sheet.grid, sheet.clues.looks
    last_row = max(grid, default=0)
    last_column = max((max(row, default=0) for row in grid.values()), default=0)
    covered: set[int] = set()
    merged: set[int] = set()
    unshared: dict[int, dict[int, Look]] = {}
    for left, top, right, bottom in sheet.merges:
        if not (text := grid.get(top, {}).get(left)):
            continue
        columns = range(left, min(right, last_column) + 1)
        rows = range(top, min(bottom, last_row) + 1)
        sheet.size.add(cells=len(columns) * len(rows))
        look, shown = looks.get(top, {}).get(left, PLAIN), False
        for row in rows:
            if shown and row not in grid:
                covered.add(row)
                continue
            shown = shown or row not in sheet.hidden.rows
            sheet.size.add(characters=len(text) * len(columns))
            grid.setdefault(row, {}).update(dict.fromkeys(columns, text))
            if look != PLAIN:
                if row not in unshared:
                    looks[row] = unshared[row] = dict(looks.get(row, {}))
                unshared[row].update(dict.fromkeys(columns, look))
            if len(columns) > 1:
                merged.add(row)
    sheet.clues.merged_rows = merged
    return covered
