"""Reads labelled questions from JSON Lines or CSV."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from hintgate.corpus.decoding import ENCODINGS, json_lines, read_text
from hintgate.corpus.readers.sheets import delimited
from hintgate.errors import InvalidInput, UnsupportedFormat
from hintgate.graph.policy import Turn
from hintgate.text.validation import check_text

# What a spreadsheet would take for a formula, a number, a date or a truth value. In a CSV file, an
# apostrophe before it keeps it text.
LOOKS_ACTIVE = re.compile(
    r"'*\s*(?:[-=+@＝＋－＠]|[$€£¥(]?\.?\d[\d\W]*(?:e.?\d+|[ap]m)?$|(?:true|false)$"
    r"|(?:\d+\W)?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\W]*$)|[\t\r]",
    re.IGNORECASE,
)

_LISTS = {
    "answers": "answer",
    "wrong_answers": "wrong_answer",
    "documents": "document",
    "evidence": "evidence",
}
_LABELS = ("answers", "required_phrases", "evidence", "yes_no", "supporting_ids", "wrong_answers")
_YES_NO: dict[str | bool, str] = {True: "yes", False: "no"}
_JSON_REMEDY = 'Make it one object with a "question" and its "answers".'
_CSV_REMEDY = 'Give the file a header row with the columns "question" and "answer".'


class Hop(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A part of a question. "#1" in it stands for the first part's answer."""

    question: str
    answer: str = ""
    supporting_id: str | None = None


class Example(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A question with its gold labels. Only `question` and `history` may ever reach the graph."""

    id: str
    question: str
    history: tuple[Turn, ...] = ()
    answers: tuple[str, ...] = ()
    answerable: bool = True
    supporting_ids: tuple[str, ...] = ()
    required_phrases: tuple[str, ...] = ()
    wrong_answers: tuple[str, ...] = ()
    """Drafts that a reviewer turned down."""
    decomposition: tuple[Hop, ...] = ()
    evidence: tuple[str, ...] = ()
    """Words of the documents that a right answer rests on, or that tempt to a wrong one."""
    yes_no: Literal["yes", "no", "depends"] | None = None
    type: str | None = None
    generated_by: str | None = None
    """The model that `eval --generate` had write it."""

    @property
    def markable(self) -> bool:
        """Whether the labels can tell a right answer from a wrong one."""
        labels = (self.answers, self.required_phrases, self.evidence, self.yes_no)
        return any(labels) or not self.answerable


def read_examples(path: Path, encodings: Sequence[str] = ENCODINGS) -> list[Example]:
    """Reads every question or raises, as a figure from a silently shortened set would mislead."""
    suffix = suffix_of(path)
    if suffix not in (".jsonl", ".ndjson", ".csv", ".tsv"):
        raise UnsupportedFormat(f"{path} is not a file of questions.", "Use .jsonl, .csv or .tsv.")
    text = read_text(path, encodings)
    tabular = suffix in (".csv", ".tsv")
    examples = []
    for number, row in csv_rows(text, path) if tabular else json_lines(text):
        try:
            examples.append(_example(number, row))
        except InvalidInput as error:
            remedy = error.remedy or (_CSV_REMEDY if tabular else _JSON_REMEDY)
            raise InvalidInput(f"{path} line {number}: {error.cause}", remedy) from None
    if not examples:
        raise InvalidInput(f"{path} holds no questions.", "Add at least one.")
    return examples


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _example(number: int, row: dict[str, Any] | str) -> Example:
    if isinstance(row, str):
        raise InvalidInput(f"{row}.", "")
    fields = {"id": str(number)} | {key: value for key, value in row.items() if value is not None}
    for name, singular in _LISTS.items():
        if (given := fields.get(name, fields.get(singular))) is not None:
            listed = given if isinstance(given, list) else [given]
            fields[name] = [value for value in listed if str(value).strip()]
    if isinstance(verdict := fields.get("yes_no"), str | bool):
        fields["yes_no"] = _YES_NO.get(verdict, str(verdict).strip().lower() or None)
    if str(fields.get("type")).strip().lower() == "unanswerable":
        fields.setdefault("answerable", False)
    if "answers" in fields:
        fields.setdefault("answerable", any(map(fields.get, _LABELS)))
    try:
        example = Example.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInput(f'"{problem["loc"][0]}" is wrong ({problem["msg"]}).', "") from None
    if not (example.markable or example.supporting_ids or example.wrong_answers):
        raise InvalidInput("it has no answer to compare with.", "")
    # The document of an unanswerable question is the one that tempts, not one that supports.
    named = map(str, fields.get("documents", ())) if example.answerable else ()
    question, support = check_text(example.question), example.supporting_ids or tuple(named)
    return example.model_copy(update={"question": question, "supporting_ids": support})


def csv_rows(
    text: str, path: Path, columns: Sequence[str] = ("question", "answer")
) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Yields the rows below the header. The delimiter is the one that makes a header row."""
    for delimiter in delimited.DELIMITERS:
        rows = delimited.rows(text, delimiter, str(path))
        names = ((line, [_column(cell) for cell in row]) for line, row in rows)
        with suppress(InvalidInput):  # with the wrong delimiter, good quotes look stray
            if header_row := next((row for row in names if set(columns) <= set(row[1])), None):
                break
    else:
        named = " and ".join(f'"{name}"' for name in columns)
        raise InvalidInput(
            f"{path} has no header row that Hintgate knows.",
            f"Give the file a header row with {named}.",
        )
    top, header = header_row  # whatever stands above it is a title
    for line, row in delimited.rows(text, delimiter, str(path), strict_after=top):
        cells = [_unescaped(cell).strip() for cell in row]
        if line > top and any(cells) and [_column(cell) for cell in cells] != header:
            yield line, _csv_row(header, cells, delimiter, "answer" in columns)


def _csv_row(
    header: list[str], cells: list[str], delimiter: str, labelled: bool
) -> dict[str, Any] | str:
    if any(cells[len(header) :]):
        return f"it has more cells than the header; put a cell that holds {delimiter!r} in quotes"
    if labelled and len(cells) <= header.index("answer"):
        return "it has no answer cell; leave an empty one if the documents do not answer it"

    def column(name: str) -> list[str]:
        return [cell for key, cell in zip(header, cells, strict=False) if key == name and cell]

    single = ("id", "type", "yes_no", "answerable", "generated_by")
    return {
        **{name: next(iter(column(name)), None) for name in single},
        "question": next(iter(column("question")), ""),
        **{name: column(singular) for name, singular in _LISTS.items()},
        "supporting_ids": column("supporting_id"),
        "required_phrases": column("required_phrase"),
    }


def _unescaped(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and LOOKS_ACTIVE.match(cell[1:]) else cell


def _column(cell: str) -> str:
    return re.sub(r"[\s/-]+", "_", cell.strip().lower()).removesuffix("s")
