"""Rows in TRL's formats, as JSON Lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hintgate.corpus.decoding import json_lines, read_text
from hintgate.errors import InvalidInput
from hintgate.text.validation import is_text
from hintgate.training.data.files import write_atomically
from hintgate.training.tuning.steps.rows import Row

_COLUMNS = {"sft": ("prompt", "completion"), "dpo": ("prompt", "chosen", "rejected")}
_VALUES = {"imitate": bool, "searched": str, "plan_value": float, "search_value": float}


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_atomically(path, "".join(f"{json.dumps(row)}\n" for row in rows))


def read_rows(path: Path, method: str, value_heads: bool = False) -> list[Row]:
    """Read all rows, or raise. Every cell must be a text, or every cell a conversation."""
    columns, rows = _COLUMNS[method], list[Row]()
    option, values = (" --values", _VALUES) if value_heads else ("", {})
    remedy = f"Give rows as `hintgate export {method}{option}` writes them."
    for number, row in json_lines(read_text(path)):
        if isinstance(row, str):
            raise InvalidInput(f"{path} line {number}: {row}.", remedy)
        form = type((rows[0] if rows else row).get("prompt"))
        wrong = [name for name in columns if not _has_content(row.get(name), form)]
        wrong += [name for name, kind in values.items() if not _is(row.get(name), kind)]
        if wrong:
            cause = f'"{wrong[0]}" is missing, empty or not of the kind expected'
            raise InvalidInput(f"{path} line {number}: {cause}.", remedy)
        rows.append({name: row[name] for name in (*columns, *values)})
    if not rows:
        raise InvalidInput(f"{path} holds no rows.", remedy)
    return rows


def _has_content(cell: Any, form: type) -> bool:
    """Whether the cell is of that form, and is a text or a conversation with no blank turn."""
    if form is list and isinstance(cell, list):
        return bool(cell) and all(
            isinstance(turn, dict) and _is(turn.get("role"), str) and _is(turn.get("content"), str)
            for turn in cell
        )
    return form is str and _is(cell, str)


def _is(cell: Any, kind: type) -> bool:
    if kind is float:
        return type(cell) in (int, float) and -1 <= cell <= 1
    if kind is str:
        return isinstance(cell, str) and bool(cell.strip()) and is_text(cell)
    return isinstance(cell, kind)
