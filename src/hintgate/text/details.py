"""The details whose change makes a sentence false while leaving it looking the same."""

import re
from dataclasses import dataclass
from functools import lru_cache

from hintgate.text.answers import numbers
from hintgate.text.terms import MONTHS, WEEKDAYS

NUMBER_WORDS = """
    two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty
""".split()  # noqa: SIM905
DATES = (MONTHS, WEEKDAYS)
UNITS = (
    "second minute hour day week month year",
    "hourly daily weekly monthly quarterly annually",
    "thousand million billion",
    "mm cm metre meter km kilometre kilometer mile inch foot",
    "mg gram kg kilogram tonne ton ounce lb",
    "ml litre liter gallon",
    "KB MB GB TB",
    "dollar euro pound yen",
)
NEGATION = re.compile(
    r"\b(?:not|never|no|none|nobody|neither|nor|without|except|cannot|не|нет)\b|n['’]t\b|ません|ない|なかっ",
    re.IGNORECASE,
)

_SIGNS = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yen", "%": "percent"}
_DATE = re.compile(rf"\b({'|'.join(' '.join(DATES).split())})s?\b")
_UNIT = re.compile(rf"(?<![a-z])({'|'.join(' '.join(UNITS).lower().split())}|percent)s?\b")
_ANY_NUMBER = "|".join(NUMBER_WORDS)
# "Twenty-five" is neither 20 nor 5.
_NUMBER_WORD = re.compile(rf"(?<!ty-)\b(?:{_ANY_NUMBER})\b(?!-(?:one|{_ANY_NUMBER})\b)")


@dataclass(frozen=True)
class Details:
    numbers: frozenset[float]
    dates: frozenset[str]
    units: frozenset[str]
    negations: int


@lru_cache(maxsize=512)
def details(text: str) -> Details:
    lower = text.lower()
    spelled = {float(NUMBER_WORDS.index(word) + 2) for word in _NUMBER_WORD.findall(lower)}
    signs = {unit for sign, unit in _SIGNS.items() if sign in text}
    return Details(
        numbers=frozenset(numbers(text) | spelled),
        dates=frozenset(_DATE.findall(text)),
        units=frozenset({unit.replace("ter", "tre") for unit in _UNIT.findall(lower)} | signs),
        negations=len(NEGATION.findall(text)),
    )
