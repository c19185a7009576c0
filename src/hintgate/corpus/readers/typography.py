"""Writes as plain text what a page shows by position, font or link."""

import re

_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "er", "re", "ème", "º", "ª")
_ONE_TERM = re.compile(r"[-+−–]?(?:\d+(?:\.\d+)?|[^\W\d]+)|\([^()]*\)")
_LONGEST_POWER = 20
_ADDRESS = re.compile(r"(?:https?://|mailto:)\S", re.IGNORECASE)
_ROMAN = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40,
    "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1,
}  # fmt: skip
_SYMBOL_FONTS = {
    "wingdings": str.maketrans("üûþýx¨oq§Øàèßçáâ", "✓✗☑☒☒☐☐☐▪➢→→←←↑↓"),
    "wingdings 2": str.maketrans("POQRST£", "✓✗☒☑☒☒☐"),
    "webdings": str.maketrans("ar", "✓✗"),
    "symbol": str.maketrans("abgdeqlmprstfwDSW£³¹»´¸®¬Ö¥·", "αβγδεθλμπρστφωΔΣΩ≤≥≠≈×÷→←√∞•"),
}
_SYMBOL_CODES = {0xF000 + code: code for code in range(0x20, 0x100)}


def raised(before: str, text: str, after: str) -> str:
    """Raised text, written so that it joins neither the figure before it nor the one after."""
    words = text.strip()
    if not any(map(str.isalnum, words)) or (before[-1:].isdigit() and words in _ORDINAL_ENDINGS):
        return text
    gap = " " if after[:1].isalnum() or text[-1].isspace() else ""
    if words.startswith("[") or len(words) > _LONGEST_POWER:
        return f" {words}{gap}"
    return f"^{words}{gap}" if _ONE_TERM.fullmatch(words) else f"^({words}){gap}"


def lowered(before: str, text: str, after: str) -> str:
    """Lowered text, joined to its neighbours unless that would merge two numbers."""
    opening = "_" if before[-1:].isdigit() and text[:1].isdigit() else ""
    return opening + text + (" " if text[-1:].isdigit() and after[:1].isdigit() else "")


def address_after(text: str, address: str) -> str:
    """What follows a link's text: its address in brackets, unless that adds nothing."""
    address = address.strip().replace(" ", "%20")
    if not _ADDRESS.match(address) or _bare(text) == _bare(address):
        return ""
    return f" ({address})"


def numeral(number: int, style: str) -> str:
    """A list item's number in the style of `1`, `a`, `A`, `i` or `I`."""
    text = ""
    if style in ("a", "A") and number > 0:
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    elif style in ("i", "I") and 0 < number < 4000:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return (text.upper() if style.isupper() else text) or str(number)


def in_font(text: str, font: str) -> str:
    """The characters that a symbol font draws for the text. Unknown ones are left as they are."""
    if (drawn := _SYMBOL_FONTS.get(font.strip().lower())) is None:
        return text
    codes = text.translate(_SYMBOL_CODES)
    if font.strip().lower() == "symbol":  # its digits and punctuation are the usual ones
        return codes.translate(drawn)
    pairs = zip(text, codes, strict=True)
    return "".join(code.translate(drawn) if ord(code) in drawn else old for old, code in pairs)


def _bare(address: str) -> str:
    return re.sub(r"^(?:https?://|mailto:)?(?:www\.)?", "", address.strip().lower()).rstrip("/")
