"""Bytes to text, and JSON Lines to rows: shared by the readers of documents and of questions."""

import codecs
import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hintgate.corpus import limits
from hintgate.corpus.encodings import declared_in, likeliest, unmarked_utf_16
from hintgate.errors import InvalidInput, NotFound
from hintgate.text.validation import is_text

log = logging.getLogger(__name__)

ENCODINGS = ("cp1252", "cp932", "cp1251")

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return within_limit(file.read(limits.MAX_FILE_BYTES + 1), str(path))
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist.", "Check the path.") from None
    except OSError as error:
        raise InvalidInput(
            f"{path} cannot be read: {error.strerror}.", "Give a file that you may read."
        ) from None


def unpacked(content: bytes, name: str) -> bytes:
    """If the name ends in .gz."""
    if not name.lower().endswith(".gz"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(
            f"{name} is not a whole gzip file ({error}).", "Copy or compress it again."
        ) from None
    return within_limit(content, name)


def read_text(path: Path, encodings: Sequence[str] = ENCODINGS) -> str:
    return decode(unpacked(read_bytes(path), str(path)), str(path), encodings, log.warning)


def decode(
    content: bytes,
    name: str,
    encodings: Sequence[str],
    warn: Callable[[str], None],
    declares: bool = False,
) -> str:
    """By its byte order mark, or as UTF-8, or as it `declares`, or in the likeliest encoding."""
    encoding = next((x for mark, x in _BYTE_ORDER_MARKS if content.startswith(mark)), None)
    encoding = encoding or unmarked_utf_16(content) or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        legacy = None
        # A UTF-8 file with a few bad bytes is damaged. In another encoding it would be nonsense.
        lenient = content.decode(errors="replace")
        damaged = len(re.findall(r"[^\0-\x7f\ufffd]", lenient)) > 3 * lenient.count("\ufffd")
        if encoding == "utf-8" and not damaged:
            declared = declared_in(content) if declares else []
            legacy = likeliest(content, declared) or likeliest(content, encodings)
            if legacy and legacy not in declared and len(encodings) > 1:
                warn(f"{name} is not UTF-8, and was read as {legacy}.")
        if legacy is None:
            line = content.count(b"\n", 0, error.start) + 1
            raise InvalidInput(
                f"{name} is not valid {error.encoding.upper()} at line {line}.",
                "Save it as UTF-8, or name its encoding in HINTGATE_ENCODINGS.",
            ) from None
        text = content.decode(legacy)
    if not is_text(text):
        raise InvalidInput(f"{name} holds NUL bytes, so it is not text.", "Save it as UTF-8 text.")
    return text


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each line's number with its object, or with what is wrong with it."""
    rows = 0
    # Not splitlines(): a JSON string may hold a bare U+2028.
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        limits.require_within(rows := rows + 1, limits.MAX_ROWS, "The file", "rows")
        try:
            row = json.loads(line, strict=False)
        except json.JSONDecodeError as error:
            yield number, f"it is not valid JSON ({error.msg}, column {error.colno})"
        except (ValueError, RecursionError):
            yield number, "its JSON is nested too deeply or holds an enormous number"
        else:
            yield number, row if isinstance(row, dict) else "it is not a JSON object"


def within_limit(content: bytes, name: str) -> bytes:
    limits.require_file_size(len(content), name)
    return content
