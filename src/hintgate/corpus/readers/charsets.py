"""The encodings that mail and Windows programs mean by the names that they give them."""

import codecs
from contextlib import suppress

from hintgate.corpus.decoding import ENCODINGS, decode
from hintgate.corpus.readers.outline import Outline
from hintgate.errors import InvalidInput

_CODE_PAGES = {
    **{1200: "utf-16-le", 10000: "mac-roman", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u"},
    **{51932: "euc-jp", 51949: "cp949", 54936: "gb18030", 65001: "utf-8"},
    **dict.fromkeys((50220, 50221, 50222), "iso-2022-jp"),
    **{28590 + part: f"iso8859-{part}" for part in range(1, 16)},
}
_SUPERSETS = {
    **{"iso8859-1": "cp1252", "shift_jis": "cp932", "euc_jp": "euc_jis_2004", "euc_kr": "cp949"},
    **{"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso2022_jp": "iso2022_jp_ext"},
}
_ALIASES = {"windows-31j": "cp932", "x-sjis": "cp932", "windows-874": "cp874"}
_TO_KANJI = b"\x1b$B"


def code_page(number: int) -> str:
    return _CODE_PAGES.get(number, f"cp{number}")


def decoded(outline: Outline, content: bytes, charset: str | None) -> str:
    """The text in its declared charset or, if that is missing or wrong, in the one detected."""
    encoding = "iso2022_jp_ext" if _TO_KANJI in content else "utf-8"
    with suppress(LookupError, ValueError):
        name = codecs.lookup(_ALIASES.get((charset or "").lower(), charset or "")).name
        encoding = encoding if name == "ascii" else _SUPERSETS.get(name, name)
    with suppress(UnicodeError, LookupError):
        return content.decode(encoding)
    if encoding == "iso2022_jp_ext":
        with suppress(UnicodeError):  # Windows adds characters such as ①, as JIS X 0213 does
            return content.replace(_TO_KANJI, b"\x1b$(Q").decode("iso2022_jp_2004")
    else:
        with suppress(InvalidInput):
            return decode(content, outline.name, ENCODINGS, outline.warnings.append)
    outline.warnings.append(f"Characters that are not valid {encoding} were left out.")
    return content.decode(encoding, "replace")
