"""Bytes to text, and JSON Lines to rows: shared by the readers of documents and of questions."""

import codecs
import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from hintgate.corpus import limits
from hintgate.errors import InvalidInput, NotFound
from hintgate.text.validation import is_text

log = logging.getLogger(__name__)

ENCODINGS = ("cp1252", "cp932", "cp1251")

_MARKED = re.compile(rb"\A\xff\xfe|\A\xfe\xff|\0")  # UTF-16 or UTF-32
_DECLARED = re.compile(rb"""<(?:meta|\?xml)[^<>]*(?:charset|encoding)[\s="']++(?!utf)""", re.I)
_SUPERSETS = {"shift_jis": "cp932", "iso8859-1": "cp1252"}  # what pages mean by these labels
_NON_ASCII_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][@-\xff]{0,200}")
_CYRILLIC_WORD = re.compile(rb"[\xb8-\xff]{3}")
_MIN_LEAD = 1.2  # times the runner-up's confidence


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return within_limit(file.read(limits.MAX_FILE_BYTES + 1), str(path))
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist.", "Check the path.") from None
    except OSError as error:
        cause = f"{path} cannot be read: {error.strerror}."
        raise InvalidInput(cause, "Give a file that you may read.") from None


def unpacked(content: bytes, name: str) -> bytes:
    """The content, decompressed if the name ends in .gz."""
    if not name.lower().endswith(".gz"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = f"{name} is not a whole gzip file ({error})."
        raise InvalidInput(cause, "Copy or compress it again.") from None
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
    """The text, from Unicode, a charset that a page `declares`, or one of `encodings`."""
    encoding = None if _is_utf_8(content) else _detect(content, encodings, declares)
    try:
        text = content.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{name} is not valid {error.encoding.upper()} at line {line}.",
            "Save it as UTF-8, or set HINTGATE_ENCODINGS to its encoding alone.",
        ) from None
    if not is_text(text):
        raise InvalidInput(f"{name} holds NUL bytes, so it is not text.", "Save it as UTF-8 text.")
    declared = declares and _DECLARED.search(content, 0, 4096)
    if encoding and not encoding.startswith("utf") and not declared and len(encodings) > 1:
        warn(f"{name} is not UTF-8, and was read as {encoding}.")
    return text


def _is_utf_8(content: bytes) -> bool:
    """True with a few bad bytes too: such a file is damaged, and nonsense in another encoding."""
    text = content.decode(errors="replace")
    bad = text.count("\ufffd") - content.count("\ufffd".encode())
    valid = not bad or len(re.findall(r"[^\0-\x7f\ufffd]", text)) > 3 * bad
    return content.startswith(codecs.BOM_UTF8) or (valid and "\0" not in text)


def _detect(content: bytes, encodings: Sequence[str], declares: bool) -> str | None:
    """The encoding according to chardet, or None if it cannot tell."""
    import chardet  # slow to import, seldom needed

    texts = {}
    for encoding in encodings:
        with suppress(UnicodeError, LookupError):
            texts[encoding] = content.decode(encoding)
    if len(texts) > 1 and not _CYRILLIC_WORD.search(content):
        texts.pop("cp1251", None)  # chardet takes a lone "à" for Russian
    candidates = list(texts)
    marked = _MARKED.search(content) or (declares and _DECLARED.search(content, 0, 4096))
    if not marked and len(set(texts.values())) < 2:
        return next(iter(candidates), None)
    # These words alone, since the ASCII around them would outweigh them.
    words = (word[0] + b" " for word in islice(_NON_ASCII_WORD.finditer(content), 2000))
    try:
        guesses = chardet.detect_all(
            content if marked else b"".join(words),
            ignore_threshold=True,
            include_encodings=None if marked else candidates,
            no_match_encoding="utf-8" if marked else candidates[0],
        )
    except ValueError:  # a candidate that it does not know
        return candidates[0]
    named = ((guess["encoding"], guess["confidence"]) for guess in guesses)
    scores = {codecs.lookup(name).name: confidence for name, confidence in named if name}
    if marked and len(scores) == 1:
        return next(_SUPERSETS.get(name, name) for name in scores)
    ranked = [name for name in scores if not marked or name in candidates]
    tied = len(ranked) > 1 and scores[ranked[0]] < _MIN_LEAD * scores[ranked[1]]
    return ranked[0] if ranked and not tied else None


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
