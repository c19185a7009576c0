"""Bytes to text, and JSON Lines to rows: shared by the readers of documents and of questions."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hintgate.errors import InvalidInput, NotFound, TooLarge

MAX_FILE_BYTES = 200 * 2**20

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def is_text(value: str) -> bool:
    """JSON and shells can carry NUL and half a surrogate pair; databases cannot."""
    return not _NOT_TEXT.search(value)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return _within_limit(file.read(MAX_FILE_BYTES + 1), str(path))
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist.", "Check the path.") from None
    except OSError as error:
        raise InvalidInput(
            f"{path} cannot be read: {error.strerror}.", "Give a file that you may read."
        ) from None


def decode(content: bytes, name: str) -> str:
    """UTF-8, or what a byte order mark says. A name that ends in .gz is unpacked first."""
    if name.lower().endswith(".gz"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidInput(
                f"{name} is not a whole gzip file ({error}).", "Copy or compress it again."
            ) from None
        _within_limit(content, name)
    marked = (encoding for mark, encoding in _BYTE_ORDER_MARKS if content.startswith(mark))
    try:
        text = content.decode(next(marked, "utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{name} is not valid {error.encoding.upper()} at line {line}.", "Save it as UTF-8."
        ) from None
    if not is_text(text):
        raise InvalidInput(f"{name} holds NUL bytes, so it is not text.", "Save it as UTF-8 text.")
    return text


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each line's number with its object, or with what is wrong with it."""
    # Not splitlines(): a JSON string may hold a bare U+2028.
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line, strict=False)
        except json.JSONDecodeError as error:
            yield number, f"it is not valid JSON ({error.msg}, column {error.colno})"
        except (ValueError, RecursionError):
            yield number, "its JSON is nested too deeply or holds an enormous number"
        else:
            yield number, row if isinstance(row, dict) else "it is not a JSON object"


def _within_limit(content: bytes, name: str) -> bytes:
    if len(content) > MAX_FILE_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_FILE_BYTES >> 20} MB.", "Split it up.")
    return content
