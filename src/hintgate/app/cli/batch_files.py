"""The files of `hintgate ask --batch`: questions in, runs out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hintgate.corpus.decoding import json_lines, read_text
from hintgate.errors import Conflict, InvalidInput, UnsupportedFormat
from hintgate.text.validation import check_text
from hintgate.training.data.examples import csv_rows, suffix_of
from hintgate.training.data.files import write_atomically

_REMEDY = 'Give a .txt with a question on each line, or a .jsonl, .csv or .tsv with "question".'
_OPENING = '{"question_id":'


@dataclass(frozen=True)
class QuestionRow:
    id: str
    question: str
    history: Any = None


def read_questions(path: Path, encodings: Sequence[str]) -> list[QuestionRow]:
    """Read every question or raise, so that no money is spent on half a file."""
    questions = []
    for number, row in _rows(path, encodings):
        try:
            if isinstance(row, str) or not isinstance(row.get("question"), str):
                raise InvalidInput(f"{row}." if isinstance(row, str) else "it has no question.", "")
            id_ = str(number if row.get("id") is None else row["id"])
            questions.append(QuestionRow(id_, check_text(row["question"]), row.get("history")))
        except InvalidInput as error:
            cause = f"{path} line {number}: {error.cause}"
            raise InvalidInput(cause, error.remedy or _REMEDY) from None
    if not questions:
        raise InvalidInput(f"{path} holds no questions.", _REMEDY)
    return questions


def _rows(path: Path, encodings: Sequence[str]) -> Iterator[tuple[int, dict[str, Any] | str]]:
    suffix = suffix_of(path)
    if suffix not in (".txt", "", ".jsonl", ".ndjson", ".csv", ".tsv"):
        raise UnsupportedFormat(f"{path} is not a file of questions.", _REMEDY)
    text = read_text(path, encodings)
    if suffix in (".csv", ".tsv"):
        return csv_rows(text, path, columns=("question",))
    if suffix in (".jsonl", ".ndjson"):
        return json_lines(text)
    lines = enumerate(text.splitlines(), 1)
    return ((number, {"question": line}) for number, line in lines if line.strip())


class RunFile:
    """One run a line. A run is written as soon as it exists, so a rerun never asks it again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.rows: dict[str, dict[str, Any]] = {}
        try:
            *lines, unfinished = (path.read_text("utf-8") if path.exists() else "").split("\n")
            if not _OPENING.startswith(unfinished[: len(_OPENING)]):
                raise ValueError(unfinished)
            self.rows = {row["request"]: row for row in map(json.loads, filter(None, lines))}
        except (ValueError, KeyError, TypeError):
            raise Conflict(
                f"{path} exists and is not a file of runs.", "Choose another --out."
            ) from None
        self.rewrite([])

    def add(self, row: dict[str, Any]) -> None:
        self.rows[row["request"]] = row
        with self._path.open("a", encoding="utf-8", newline="") as file:
            file.write(json_line(row))

    def rewrite(self, first: Sequence[dict[str, Any]]) -> None:
        """Write each run once: these in order, and then any of earlier questions."""
        rows = {row["request"]: row for row in first} | self.rows
        self._path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._path, "".join(map(json_line, rows.values())))


def json_line(row: dict[str, Any]) -> str:
    return f"{json.dumps(row)}\n"
