"""Answers that people judged against their contexts."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from hintgate.corpus.decoding import json_lines, read_text
from hintgate.errors import InvalidInput


class Mark(BaseModel):
    """An unsupported part of an answer."""

    start: int
    end: int
    type: str = ""


class Case(BaseModel, coerce_numbers_to_str=True):
    question: str | None = None
    context: str
    answer: str
    grounded: bool
    spans: list[Mark] = []
    type: str | None = None
    source_id: str | None = None


def holds_cases(path: Path) -> bool:
    if ".csv" in path.name.lower() or ".tsv" in path.name.lower():
        return False
    first = next(json_lines(read_text(path)), (0, ""))[1]
    return isinstance(first, dict) and "grounded" in first


def read_cases(path: Path) -> list[Case]:
    cases = []
    for number, row in json_lines(read_text(path)):
        try:
            cases.append(Case.model_validate(row))
        except ValidationError:
            raise InvalidInput(
                f"{path} line {number}: {row if isinstance(row, str) else 'a field is wrong'}.",
                'Make it one object with a "context", an "answer" and whether it is "grounded".',
            ) from None
    return cases
