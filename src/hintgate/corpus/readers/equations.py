"""Writes an equation of Word or PowerPoint (Office Math) on one line, as `(a+b)/2` or `10^3`."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

Element = Any

_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_OFF = ("0", "false", "off")
_ONE_TERM = re.compile(r"\d+(?:[.,]\d+)*%?|[^\W\d_]+(?:_?\d+|_[^\W\d_]+)?|\S")
_ONE_SCRIPT = re.compile(r"[-−+]?\d+(?:\.\d+)?|[^\W\d_]+|\S")
_STYLED_LETTER = re.compile("[\U0001d400-\U0001d7ff\u210e]")
_OPENING, _CLOSING = "([{", ")]}"
_PARTING = "=+-−±<>≤≥≠≈,;×·⋅*"
# What follows one of these could be taken for a part of it: 1/2 and then y is not 1/2y.
_OPEN_ENDED = ("f", "sSup", "sSub", "sSubSup", "rad", "nary", "limLow", "limUpp")


def equation_text(element: Element) -> str:
    """The text of an `oMath` or `oMathPara`, or of an element around one."""
    text = _STYLED_LETTER.sub(lambda match: unicodedata.normalize("NFKC", match[0]), _text(element))
    return " ".join(text.split())


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: Element | None) -> str:
    if element is None or (name := _name(element)) in ("del", "moveFrom") or name.endswith("Pr"):
        return ""
    if name == "t":
        return str(element.text or "")
    return _WRITERS.get(name, _sequence)(element)


def _sequence(element: Element) -> str:
    """The children side by side, with brackets or a space where two would run together."""
    parts = [(child, text) for child in element if (text := _text(child))]
    written: list[str] = []
    for at, (child, text) in enumerate(parts):
        before = parts[at - 1][1].rstrip()[-1:] if at else ""
        after = parts[at + 1][1].lstrip()[:1] if at + 1 < len(parts) else ""
        name = _name(child)
        if name == "f" and before.isdigit() and re.fullmatch(r"\d+/\d+", text):
            text = f" {text}"  # a mixed number, such as 1 1/2
        elif name == "f" and (_touches(before, _OPENING) or _touches(after, _CLOSING)):
            text = _bracketed(text)
        elif (name == "func" and before.isalnum()) or (
            name == "rad" and before.isdigit() and text[0].isdigit()
        ):
            text = f" {text}"
        closed = text[-1] in _CLOSING or (name == "sSub" and "_" not in text and after.isalpha())
        runs_on = name in _OPEN_ENDED and after.isalnum() and not closed
        written.append(f"{text} " if runs_on else text)
    return "".join(written)


def _touches(neighbour: str, brackets: str) -> bool:
    return bool(neighbour) and neighbour not in _PARTING + brackets + ".:"


def _part(element: Element, name: str) -> str:
    return _text(element.find(_M + name)).strip()


def _parts(element: Element, name: str = "e") -> Iterable[str]:
    return (_text(child).strip() for child in element.iterfind(_M + name))


def _setting(element: Element, name: str, default: str) -> str:
    setting = element.find(f"{element.tag}Pr/{_M}{name}")
    return default if setting is None else str(setting.get(f"{_M}val", ""))


def _bracketed(text: str) -> str:
    """The text in brackets, unless one pair already holds all of it."""
    depth = 0
    for at, character in enumerate(text):
        depth += (character in _OPENING) - (character in _CLOSING)
        if depth <= 0:
            return text if 0 < at == len(text) - 1 else f"({text})"
    return f"({text})"


def _term(text: str) -> str:
    return text if not text or _ONE_TERM.fullmatch(text) else _bracketed(text)


def _script(sign: str, text: str) -> str:
    return text and sign + (text if _ONE_SCRIPT.fullmatch(text) else _bracketed(text))


def _fraction(element: Element) -> str:
    above, below = _part(element, "num"), _part(element, "den")
    if _setting(element, "type", "bar") == "noBar":
        return f"{above}; {below}"
    return f"{_term(above)}/{_term(below)}"


def _scripted(element: Element) -> str:
    base, below, above = _term(_part(element, "e")), _part(element, "sub"), _part(element, "sup")
    joins = below.isdigit() and base[-1:].isalpha()
    lowered = below if joins else _script("_", below)
    return base + lowered + (above if set(above) <= set("'′″°") else _script("^", above))


def _limits(element: Element) -> str:
    return _script("_", _part(element, "sub")) + _script("^", _part(element, "sup"))


def _root(element: Element) -> str:
    degree, body = _part(element, "deg"), _term(_part(element, "e"))
    hidden = _setting(element, "degHide", "0") not in _OFF
    return f"√{body}" if hidden or degree in ("", "2") else f"{body}^(1/{_term(degree)})"


def _delimited(element: Element) -> str:
    inside = _setting(element, "sepChr", "|").join(_parts(element))
    return _setting(element, "begChr", "(") + inside + _setting(element, "endChr", ")")


def _operator(element: Element) -> str:
    return f"{_setting(element, 'chr', '∫')}{_limits(element)} {_term(_part(element, 'e'))}"


def _phantom(element: Element) -> str:
    return "" if _setting(element, "show", "1") in _OFF else _part(element, "e")


def _matrix(element: Element) -> str:
    return "; ".join(", ".join(_parts(row)) for row in element.iterfind(f"{_M}mr"))


_WRITERS: dict[str, Callable[[Element], str]] = {
    "oMathPara": lambda lines: "; ".join(_parts(lines, "oMath")),
    "eqArr": lambda lines: "; ".join(_parts(lines)).replace("&", ""),  # & only aligns them
    "f": _fraction,
    "sSup": _scripted,
    "sSub": _scripted,
    "sSubSup": _scripted,
    "sPre": lambda element: f" {_limits(element)} {_part(element, 'e')}",
    "rad": _root,
    "d": _delimited,
    "nary": _operator,
    "func": lambda element: _part(element, "fName") + _bracketed(_part(element, "e")),
    "limLow": lambda element: _part(element, "e") + _script("_", _part(element, "lim")),
    "limUpp": lambda element: _part(element, "e") + _script("^", _part(element, "lim")),
    "acc": lambda element: _term(_part(element, "e")) + _setting(element, "chr", "\u0302"),
    "bar": lambda element: _term(_part(element, "e")) + "\u0305",
    "groupChr": lambda element: _term(_part(element, "e")),
    "phant": _phantom,
    "m": _matrix,
}
