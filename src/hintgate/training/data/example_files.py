"""Writes labelled questions in the formats that `read_examples` reads."""

import csv
import io
from collections.abc import Callable, Sequence
from pathlib import Path

from hintgate.errors import UnsupportedFormat
from hintgate.training.data.examples import LOOKS_ACTIVE, Example
from hintgate.training.data.files import check_output_path, write_atomically

_COLUMNS = {"answers": "answer", "wrong_answers": "wrong_answer", "supporting_ids": "supporting_id"}


def writer_for(path: Path, replace: bool) -> Callable[[Sequence[Example]], None]:
    render = {".jsonl": _json_lines, ".csv": _csv}.get(path.suffix.lower())
    if render is None:
        raise UnsupportedFormat(f"{path} is not a file of questions.", "Use .jsonl or .csv.")
    check_output_path(path, replace)
    return lambda examples: write_atomically(path, render(examples))


def _json_lines(examples: Sequence[Example]) -> str:
    return "".join(f"{example.model_dump_json(exclude_defaults=True)}\n" for example in examples)


def _csv(examples: Sequence[Example]) -> str:
    """Returns CSV with a byte order mark, without which Excel would not read it as UTF-8."""
    widths = {key: max(1, *(len(getattr(row, key)) for row in examples)) for key in _COLUMNS}
    text = io.StringIO("\ufeff")
    text.seek(1)
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(
        ["id", "question", *(_COLUMNS[key] for key in widths for _ in range(widths[key]))]
    )
    for example in examples:
        lists = ([*getattr(example, key), *[""] * width][:width] for key, width in widths.items())
        cells = [example.id, example.question, *(cell for values in lists for cell in values)]
        writer.writerow(f"'{cell}" if LOOKS_ACTIVE.match(cell) else cell for cell in cells)
    return text.getvalue()
