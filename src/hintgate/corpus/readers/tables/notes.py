"""Puts each note and text box of a sheet beside the cell that is nearest to it."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from hintgate.corpus.readers.outline import tidy
from hintgate.corpus.readers.tables.clues import Cells, Note, Row

_SUBJECT_CHARS = 80


class Notes:
    def __init__(self, rows: Sequence[Row], notes: Mapping[int, Sequence[Note]]) -> None:
        self.above_all: list[str] = []
        self._beside: dict[int, dict[int, list[Note]]] = {}
        for number in sorted(notes):
            at = bisect_right(rows, number, key=lambda row: row.number) - 1
            if at < 0:
                self.above_all += [note.text for note in notes[number]]
                continue
            row = rows[at]
            columns = list(row.cells)
            beside = self._beside.setdefault(row.number, {})
            for note in sorted(notes[number], key=lambda note: note.column):
                nearest = columns[max(bisect_right(columns, note.column) - 1, 0)]
                floats = note.floats or row.number != number
                beside.setdefault(nearest, []).append(note._replace(floats=floats))

    def take(self, row: Row, header: Cells) -> tuple[list[str], list[str]]:
        """The notes that belong in the row's line, and the texts that only follow it."""
        if (beside := self._beside.get(row.number)) is None:
            return [], []
        notes = [note for column in row.cells for note in beside.pop(column, [])]

        def worded(note: Note) -> str:
            subject = header.get(note.column) or row.cells.get(note.column, "")
            short = subject if len(subject) <= _SUBJECT_CHARS else ""
            return f"Note{short and ' on '}{short.rstrip(':：')}: {tidy(note.text)}"

        own = [worded(note) for note in notes if not note.floats]
        return own, [note.text for note in notes if note.floats]
