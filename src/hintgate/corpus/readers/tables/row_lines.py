"""Words the lines of a table: its captions, its records and the notes beside them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from hintgate.corpus.readers.outline import Outline, tidy
from hintgate.corpus.readers.plaintext import spell_out
from hintgate.corpus.readers.tables import forms
from hintgate.corpus.readers.tables.cell_shapes import FIGURE, figures, width
from hintgate.corpus.readers.tables.clues import Cells, Clues, Row
from hintgate.corpus.readers.tables.notes import Notes

_TITLE_LEVEL = 98
_CAPTION_LEVEL = 99
_CAPTION_CHARS = 120


class RowLines:
    def __init__(self, outline: Outline, rows: Sequence[Row], clues: Clues, numbered: bool) -> None:
        self._outline, self.numbered, self._merged_rows = outline, numbered, clues.merged_rows
        self._notes = Notes(rows, clues.notes)
        self._captions: list[Row] = []
        self._group = ""  # a row that spans the table, and so names the rows below
        self._headed = self._two_columns = self._warned = False
        self._unused: Cells = {}  # the column names that no line has shown yet
        for text in self._notes.above_all:
            outline.add("paragraph", text)

    @property
    def has_captions(self) -> bool:
        return bool(self._captions)

    def add_captions(self, rows: Sequence[Row]) -> int:
        """Hold the rows until what they head is known. Returns how many they are."""
        self._captions += rows
        return len(rows)

    def start_table(self, header: Cells, rows: Sequence[Row], body: Sequence[Row]) -> None:
        self._write_unused_names()
        if self._headed:
            self._outline.close(_CAPTION_LEVEL)
        self._write_captions()
        self._group, self._headed = "", bool(header)
        self._two_columns = all(len(self._texts(row)) <= 2 for row in body[:10])
        used = {column for row in body for column in row.cells}
        self._outline.add(
            "row", "; ".join(header[column] for column in header if column not in used)
        )
        self._unused = {column: header[column] for column in header if column in used}
        for row in rows:
            self._add("", row, header)

    def add_record(self, header: Cells, row: Row, usual_width: int) -> None:
        self._write_captions()
        first = next(iter(row.cells.values()))
        if not header:
            self._add(self._unheaded(row, self._two_columns), row, header)
        elif self._spans(row, usual_width):
            self._group = first
            self._add(first, row, {})
        else:
            for column in row.cells if self._unused else ():
                self._unused.pop(column, None)
            self._group = "" if self._group and "total" in first.lower().split() else self._group
            self._add("; ".join(filter(None, [self._group, self._named(header, row)])), row, header)

    def add_fields(self, fields: Sequence[str], *rows: Row) -> None:
        self._write_captions()
        for at, row in enumerate(rows):
            self._add("" if at else "; ".join(fields), row, {})

    def add_loose(self, rows: Sequence[Row]) -> None:
        """Add rows that no header names."""
        for row in rows:
            self.add_fields([self._unheaded(row)], row)

    def warn_of_side(self, side: Sequence[Row]) -> None:
        """Say, once, that the columns after a blank one may be another table."""
        if not self._warned:
            name = next(iter(side[0].cells.values()))[:_CAPTION_CHARS]
            self._outline.warnings.append(
                f"The columns from {name!r} on were read as part of the table on their left. "
                "If they are a table of their own, move it below the other."
            )
        self._warned = True

    @contextmanager
    def under_one_title(self) -> Iterator[None]:
        """Let the captions that wait head all of the tables that are added meanwhile."""
        titled = self.has_captions
        if self._headed:
            self._outline.close(_CAPTION_LEVEL)
        self._write_captions(_TITLE_LEVEL)
        yield
        if titled:
            self._outline.close(_TITLE_LEVEL)

    def end_table(self) -> None:
        self._write_unused_names()
        self._outline.close(_CAPTION_LEVEL)
        captions, self._captions, self._headed = self._captions, [], False
        for row in captions:
            self._add_caption(row)

    def finish(self) -> None:
        self.end_table()
        self._outline.close(_TITLE_LEVEL)

    def _write_unused_names(self) -> None:
        self._outline.add("row", "; ".join(self._unused.values()))
        self._unused = {}

    def _write_captions(self, level: int = _CAPTION_LEVEL) -> None:
        """Add the captions, the first as a heading so that the table's chunks are found by it."""
        if not self._captions:
            return
        captions, self._captions, self._headed = self._captions, [], False
        self._outline.close(level)
        texts = self._texts(captions[0])
        one_line = len(texts) == 1 or (len(captions) == 1 and not figures(captions[0].cells))
        if one_line and len(title := " ".join(texts)) <= _CAPTION_CHARS:
            self._outline.heading(level, title)
            self._add("", captions.pop(0), {})
        for row in captions:
            self._add_caption(row)

    def _add_caption(self, row: Row) -> None:
        if width(row.cells) == 1 and (len(row.cells) == 1 or self._may_merge(row)):
            self._outline.add("paragraph", next(iter(row.cells.values())))
            self._add("", row, {})
        else:
            self._add("; ".join(forms.labelled_fields(row.cells)) or self._unheaded(row), row, {})

    def _add(self, line: str, row: Row, header: Cells) -> None:
        number = row.number if self.numbered else None
        notes, boxes = self._notes.take(row, header)
        self._outline.add("row", "; ".join(filter(None, [line, *notes])), number)
        for text in boxes:
            self._outline.add("row", tidy(text))

    def _may_merge(self, row: Row) -> bool:
        return self._merged_rows is None or row.number in self._merged_rows

    def _texts(self, row: Row) -> list[str]:
        """The texts of the row, with that of a merged cell once."""
        texts: list[str] = []
        for text, equal in groupby(row.cells.values()):
            by_chance = self._merged_rows is None and FIGURE.fullmatch(text)
            texts += [text] if self._may_merge(row) and not by_chance else list(equal)
        return texts

    def _spans(self, row: Row, usual_width: int) -> bool:
        whole = len(row.cells) >= max(usual_width, 2) and width(row.cells) == 1
        return whole and self._may_merge(row) and not figures(row.cells)

    def _unheaded(self, row: Row, two_columns: bool = False) -> str:
        texts = self._texts(row)
        adjacent = max(row.cells) - min(row.cells) < len(row.cells)
        if len(texts) == 2 and (two_columns or adjacent) and not figures({0: texts[0]}):
            return forms.field(*texts)
        return "; ".join(texts)

    def _named(self, header: Cells, row: Row) -> str:
        names = (header.get(column, "").rstrip(":：") for column in row.cells)
        pairs = list(zip(names, row.cells.values(), strict=True))
        if self._may_merge(row):
            pairs = [pair for pair, _ in groupby(pairs)]
        return spell_out([name for name, _ in pairs], [text for _, text in pairs])
