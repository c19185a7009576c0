"""Reads labelled questions from JSON Lines or CSV."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from hintgate.corpus.decoding import ENCODINGS, json_lines, read_text
from hintgate.corpus.formats import delimited
from hintgate.corpus.questions import MAX_QUESTION_CHARS, check_text
from hintgate.errors import InvalidInput, UnsupportedFormat

_JSON_REMEDY = 'Make it one object with a "question" and its "answers".'
_CSV_REMEDY = 'Give the file a header row with the columns "question" and "answer".'


class Example(BaseModel):
    """A question with its gold labels. Only `question` may ever reach the graph."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    question: str
    answers: tuple[str, ...] = ()
    answerable: bool = True
    supporting_ids: tuple[str, ...] = ()
    required_phrases: tuple[str, ...] = ()

    @property
    def markable(self) -> bool:
        """Whether the labels can tell a right answer from a wrong one."""
        return bool(self.answers or self.required_phrases or not self.answerable)


def read_examples(path: Path, encodings: Sequence[str] = ENCODINGS) -> list[Example]:
    """All or nothing: a figure from a silently shortened set would mislead."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in (".jsonl", ".ndjson", ".csv", ".tsv"):
        raise UnsupportedFormat(f"{path} is not a file of questions.", "Use .jsonl, .csv or .tsv.")
    text = read_text(path, encodings)
    tabular = suffix in (".csv", ".tsv")
    examples = []
    for number, row in _csv_rows(text, path) if tabular else json_lines(text):
        try:
            examples.append(_example(number, row))
        except InvalidInput as error:
            remedy = error.remedy or (_CSV_REMEDY if tabular else _JSON_REMEDY)
            raise InvalidInput(f"{path} line {number}: {error.cause}", remedy) from None
    if not examples:
        raise InvalidInput(f"{path} holds no questions.", "Add at least one.")
    return examples


def _example(number: int, row: dict[str, Any] | str) -> Example:
    if isinstance(row, str):
        raise InvalidInput(f"{row}.", "")
    fields = {"id": str(number)} | {key: value for key, value in row.items() if value is not None}
    answers = fields.get("answers", fields.get("answer"))
    if answers is not None:
        listed = answers if isinstance(answers, list) else [answers]
        fields["answers"] = [answer for answer in listed if str(answer).strip()]
        labelled = fields["answers"] or fields.get("required_phrases")
        fields.setdefault("answerable", bool(labelled or fields.get("supporting_ids")))
    try:
        example = Example.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInput(f'"{problem["loc"][0]}" is wrong ({problem["msg"]}).', "") from None
    if not example.markable and not example.supporting_ids:
        raise InvalidInput("it has no answer to compare with.", "")
    question = _with_history(check_text(example.question), fields.get("history", []))
    return example.model_copy(update={"question": question})


def _with_history(question: str, history: Any) -> str:
    """A follow-up is asked after the user's earlier turns, as many of the latest as fit."""
    try:
        turns = [turn["text"].strip() for turn in history if turn["role"] == "user"]
    except (TypeError, KeyError, AttributeError):
        raise InvalidInput('"history" is wrong.', 'List turns with "role" and "text".') from None
    for turn in reversed(turns):
        if len(turn) + len(question) >= MAX_QUESTION_CHARS:
            break
        question = f"{turn} {question}"
    return check_text(question)


def _csv_rows(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """The delimiter is the one that makes a header row; whatever stands above that is a title."""
    for delimiter in delimited.DELIMITERS:
        rows = delimited.rows(text, delimiter, str(path))
        names = ((line, [_column(cell) for cell in row]) for line, row in rows)
        with suppress(InvalidInput):  # with the wrong delimiter, good quotes look stray
            if found := next((x for x in names if {"question", "answer"} <= set(x[1])), None):
                break
    else:
        raise InvalidInput(f"{path} has no header row that Hintgate knows.", _CSV_REMEDY)
    top, header = found
    for line, row in delimited.rows(text, delimiter, str(path), strict_after=top):
        cells = [cell.strip() for cell in row]
        if line > top and any(cells) and [_column(cell) for cell in cells] != header:
            yield line, _csv_row(header, cells, delimiter)


def _csv_row(header: list[str], cells: list[str], delimiter: str) -> dict[str, Any] | str:
    if any(cells[len(header) :]):
        return f"it has more cells than the header; put a cell that holds {delimiter!r} in quotes"

    if len(cells) <= header.index("answer"):
        return "it has no answer cell; leave an empty one if the documents do not answer it"

    def column(name: str) -> list[str]:
        return [cell for key, cell in zip(header, cells, strict=False) if key == name and cell]

    return {
        "id": next(iter(column("id")), None),
        "question": next(iter(column("question")), ""),
        "answers": column("answer"),
        "supporting_ids": column("supporting_id"),
        "required_phrases": column("required_phrase"),
    }


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower()).removesuffix("s")
