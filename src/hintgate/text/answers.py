"""Compares short answers the way SQuAD does, with characters as tokens for Japanese."""

import re
import unicodedata
from collections import Counter
from typing import Literal

from hintgate.text.terms import UNSPACED

_ARTICLES = frozenset({"a", "an", "the"})
_UNSPACED = re.compile(f"[{UNSPACED}]")
_MAYBE_PUNCTUATION = re.compile(r"[^\w\s]|_")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_YES_OR_NO = re.compile(
    r"\W*(?:(?P<yes>yes|はい|да)|no|いいえ|нет)[*_ \t]*(?:[,.!:;、。—–\n]|-\s|\[\d|$)",
    re.IGNORECASE,
)


def opening_yes_no(answer: str) -> Literal["yes", "no"] | None:
    """The word that an answer opens with, if that stands alone: "No one may" opens with none."""
    match = _YES_OR_NO.match(answer)
    return match and ("yes" if match["yes"] else "no")


def normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower()
    kept = _MAYBE_PUNCTUATION.sub(
        lambda mark: "" if unicodedata.category(mark[0])[0] in "PS" else mark[0], text
    )
    return " ".join(word for word in kept.split() if word not in _ARTICLES)


def token_f1(answer: str, gold: str) -> float:
    texts = normalise(answer), normalise(gold)
    unspaced = _UNSPACED.search(texts[1])
    given, wanted = (Counter(text.replace(" ", "") if unspaced else text.split()) for text in texts)
    if not given or not wanted:
        return float(answer.strip() == gold.strip())
    return 2 * (given & wanted).total() / (given.total() + wanted.total())


def contains(text: str, answer: str) -> bool:
    wanted = normalise(answer)
    if _UNSPACED.search(wanted):
        return wanted in normalise(text)
    # Punctuation joins in "1,000" and separates in "Paris/London": accept either form.
    forms = (normalise(text), normalise(re.sub(r"[^\w\s]", " ", text)))
    return bool(wanted) and any(f" {wanted} " in f" {form} " for form in forms)


def numbers(text: str) -> set[float]:
    written = _NUMBER.findall(unicodedata.normalize("NFKC", text))
    return {float(number.replace(",", "")) for number in written}
