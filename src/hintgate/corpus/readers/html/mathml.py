"""MathML as a line of text, such as `(a+b)/2` or `10^3`."""

import re

from hintgate.corpus.readers.html.elements import Element, replace_with
from hintgate.corpus.readers.outline import tidy

_ONE_TERM = re.compile(r"[-−]?(?:\d+(?:\.\d+)?|[^\W\d]+|\W)|\([^()]*\)")
_UNSEEN_OPERATORS = dict.fromkeys(range(0x2061, 0x2065), " ")
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "none", "mprescripts")
_FORMS = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "mover": "{}^{}",
    "msub": "{}_{}",
    "munder": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}
_SEPARATORS = {"mtable": "; ", "mtr": ", ", "mlabeledtr": ", ", "mmultiscripts": " "}


def write_math(root: Element) -> None:
    for formula in list(root.iter("math", "m:math", "mml:math")):
        text = tidy(_line(formula).translate(_UNSEEN_OPERATORS)) or formula.get("alttext", "")
        replace_with(formula, f" {text} " if formula.get("display") == "block" else text)


def _line(node: Element) -> str:
    tag = _name(node)
    if tag in _UNSEEN:
        return ""
    parts = [_line(child) for child in node]
    if not parts:
        text = node.text or ""
        return " " if tag == "mspace" else text if tag == "mtext" else text.strip()
    if tag == "msub" and len(parts) == 2 and parts[0].isalpha() and parts[1].isdigit():
        return "".join(parts)
    if tag == "mfrac" and re.fullmatch(r"0[a-z]*", node.get("linethickness", "")):
        return ", ".join(parts)  # stacked with no bar, so not a division
    if tag in _FORMS and _FORMS[tag].count("{}") == len(parts):
        return _FORMS[tag].format(*map(_term, parts))
    if tag == "mfenced":
        between = node.get("separators", ",").strip()[:1] or " "
        return f"{node.get('open', '(')}{between.join(parts)}{node.get('close', ')')}"
    if tag in _SEPARATORS:
        return _SEPARATORS[tag].join(parts)
    pieces, last = [node.text.strip() if node.text else ""], ""
    for child, part in zip(node, parts, strict=True):
        if part:
            built = last in _FORMS or _name(child) == "mfrac"
            merges = pieces[-1][-1:].isdigit() and part[0].isdigit()
            apart = merges or (built and pieces[-1] and part[0].isalnum())
            pieces.append(f" {part}" if apart else part)
            last = _name(child)
    return f"√({''.join(pieces)})" if tag == "msqrt" else "".join(pieces)


def _term(text: str) -> str:
    return text if not text or _ONE_TERM.fullmatch(text) else f"({text.strip()})"


def _name(node: Element) -> str:
    return str(node.tag).rpartition(":")[2]
