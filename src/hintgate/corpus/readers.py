"""Reads a file's bytes as documents. The name's extension says how."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal

from hintgate.corpus.decoding import decode, is_text, json_lines
from hintgate.corpus.documents import Document
from hintgate.corpus.markdown import markdown_title
from hintgate.errors import InvalidInput, UnsupportedFormat

Format = Literal["text", "markdown", "jsonl"]

MAX_ID_CHARS = 512

_FORMATS: dict[str, Format] = {
    "": "text",
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}


@dataclass
class Reading:
    """What a file held. A broken row of JSON Lines is a problem; the other rows still count."""

    documents: list[Document] = field(default_factory=list)
    problems: list[InvalidInput] = field(default_factory=list)


def format_of(name: str) -> Format:
    suffix = _unpacked(name).suffix.lower()
    if suffix not in _FORMATS:
        raise UnsupportedFormat(
            f"{name} has the extension {suffix}, which Hintgate does not read.",
            "Convert it to .txt, .md or .jsonl.",
        )
    return _FORMATS[suffix]


def check_id(document_id: str) -> str:
    if not (
        document_id.strip()
        and len(document_id) <= MAX_ID_CHARS
        and is_text(document_id)
        and not re.search(r"[\x00-\x1f]", document_id)
    ):
        raise InvalidInput(
            f"{document_id[:80]!a} cannot be a document id.",
            f"Use 1 to {MAX_ID_CHARS} characters of text, without control characters.",
        )
    return document_id


def read(name: str, content: bytes) -> Reading:
    kind = format_of(name)
    text = decode(content, name)
    if not text.strip():
        raise InvalidInput(f"{name} is empty.", "Give a file with text in it.")
    if kind == "jsonl":
        return _read_rows(name, text)
    try:
        title = markdown_title(text) if kind == "markdown" else None
    except RecursionError:
        raise InvalidInput(f"{name} has markup nested too deeply.", "Ingest it as .txt.") from None
    title = title or re.sub(r"[-_]+", " ", _unpacked(name).stem)
    return Reading([Document(check_id(name), title, text, kind)])


def _unpacked(name: str) -> PurePosixPath:
    return PurePosixPath(re.sub(r"\.gz$", "", name, flags=re.IGNORECASE))


def _read_rows(name: str, text: str) -> Reading:
    reading = Reading()
    seen: dict[str, tuple[int, Document]] = {}
    for number, row in json_lines(text):
        document = row if isinstance(row, str) else _document(row)
        if isinstance(document, Document):
            first, original = seen.setdefault(document.id, (number, document))
            if original == document:
                continue
            document = f"its id {document.id!r} was already used on line {first}"
        reading.problems.append(
            InvalidInput(
                f"{name} line {number} was skipped: {document}.",
                'Make it one object with its own "id", a "text" and optionally a "title".',
            )
        )
    reading.documents = [document for _, document in seen.values()]
    return reading


def _document(row: dict[str, Any]) -> Document | str:
    document_id, title, text = row.get("id"), row.get("title"), row.get("text")
    if type(document_id) not in (str, int):
        return 'its "id" is missing or is not a string'
    if not isinstance(text, str) or not text.strip():
        return 'its "text" is missing, empty or not a string'
    if title is not None and type(title) not in (str, int):
        return 'its "title" is not a string'
    title = "" if title is None else str(title)
    if not is_text(title + text):
        return "it holds a NUL or half a surrogate pair"
    try:
        return Document(check_id(str(document_id)), title, text)
    except InvalidInput as error:
        return error.cause.rstrip(".")
