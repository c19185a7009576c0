"""Finds a generated short answer in the text, as the text spells it and with its unit."""

import re
import unicodedata
from itertools import pairwise, takewhile

from hintgate.text.answers import opening_yes_no
from hintgate.text.terms import terms

_MAX_WORDS = 12
_CLOSERS = {"{": "}", "<": ">", "[": "]", "(": ")"}
_UNKNOWN = "[\u00c0-\u024f]"
_BETWEEN = rf"(?:[\W_]|{_UNKNOWN}){{0,3}}"
# Not part of a longer word or number, and with its sign, currency or percent.
_WHOLE = r"(?:(?<!\S)[-−](?=\d))?(?:[A-Z]?[$€£¥])?(?<!\w)(?<!\d[.,]){}(?![.,]?\d|\w)%?"


def short_answer(written: str, text: str, is_row: bool) -> str | None:
    """`written` as the text spells it. None if absent, a yes or no, or a bare figure in a row."""
    if opening_yes_no(written) or len(written.split()) > _MAX_WORDS:
        return None
    spelled = spelling(written, text)
    if not (spelled and re.fullmatch(r"[-−]?[\d.,]+", spelled)):
        return spelled
    return None if is_row else _with_unit(spelled, text)


def spelling(answer: str, text: str) -> str | None:
    """The answer as the text writes it. The generator drops characters that it does not know."""
    # A number is one token, since between digits punctuation matters: 1.5 is not 15.
    tokens = re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]", unicodedata.normalize("NFC", answer))
    if not tokens:
        return None
    loose = re.escape(tokens[0])
    for before, token in pairwise(tokens):
        loose += r"\W{1,3}" if before[0].isdigit() and token[0].isdigit() else _BETWEEN
        loose += re.escape(token)
    for pattern in (re.escape(answer), f"(?i:{_UNKNOWN}*{loose}{_UNKNOWN}*)"):
        if match := re.search(_WHOLE.format(pattern), text):
            opener = text[match.start() - 1 : match.start()]
            unmatched = _CLOSERS.get(opener, "\0") in match[0] and opener not in match[0]
            return opener + match[0] if unmatched else match[0]
    return None


def _with_unit(figure: str, text: str) -> str | None:
    """The figure and its unit. None if it has several units, or the unit's end is unclear."""
    following = re.findall(_WHOLE.format(re.escape(figure)) + r"((?: [^\W\d]+)*)", text)
    unit, *others = {tuple(takewhile(_may_be_a_unit, after.split())) for after in following}
    return None if others or len(unit) > 1 else " ".join([figure, *unit])


def _may_be_a_unit(word: str) -> bool:
    return bool(terms(word)) and not word.istitle()
