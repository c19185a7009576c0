"""Works out the encoding of text that has no byte order mark and is not UTF-8."""

import codecs
import re
from collections.abc import Sequence
from itertools import islice

_SUPERSETS = {"shift_jis": "cp932", "iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030"}
_NEVER_MEANT = re.compile("[\x80-\x9f\uf8f0-\uf8f3]")


def unmarked_utf_16(content: bytes) -> str | None:
    """UTF-16 without its mark has a zero beside every ASCII character."""
    even, odd = content[:4000:2].count(0), content[1:4000:2].count(0)
    if len(content) % 2 or max(even, odd) < max(2, 10 * min(even, odd), len(content[:4000]) // 20):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def declared_in(content: bytes) -> list[str]:
    found = re.search(rb"(?:charset|encoding)\s*=\s*[\"']?([\w-]+)", content[:4096], re.IGNORECASE)
    try:
        name = codecs.lookup(found[1].decode()).name if found else None
    except LookupError:
        return []
    return [_SUPERSETS.get(name, name)] if name and not name.startswith("utf") else []


def _fitting(content: bytes, encodings: Sequence[str]) -> list[str]:
    def fits(encoding: str) -> bool:
        try:
            return not _NEVER_MEANT.search(content.decode(encoding))
        except (UnicodeDecodeError, LookupError):
            return False

    return list(filter(fits, encodings))


def likeliest(content: bytes, encodings: Sequence[str]) -> str | None:
    import chardet  # slow to import, seldom needed

    fitting = _fitting(content, encodings)
    if len(fitting) < 2:
        return next(iter(fitting), None)
    # The bytes in question may come late, and be few. Western text seldom has three in a row.
    stretches = (rb"[\x80-\xff]{3}[^\r\n]{0,200}", rb"[\w ]{0,20}[\x80-\xff][^\r\n]{0,200}")
    pattern = stretches[not re.search(stretches[0], content)]
    if pattern != stretches[0]:  # and Cyrillic always has
        fitting = [encoding for encoding in fitting if encoding != "cp1251"]
    sample = b"\n".join(found[0] for found in islice(re.finditer(pattern, content), 500))
    try:
        guessed = chardet.detect(
            sample,
            include_encodings=fitting,
            no_match_encoding=fitting[0],
            empty_input_encoding=fitting[0],
        )["encoding"]
    except ValueError:  # one of the user's encodings is not among those it knows
        return fitting[0]
    name = codecs.lookup(guessed).name if guessed else ""
    return name if name in fitting else fitting[0]
