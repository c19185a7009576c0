"""Makes a true sentence false by changing one detail. Judged sets have too few of these."""

import re
from collections.abc import Callable
from random import Random

from hintgate.text.analysis import Analysis
from hintgate.text.details import DATES, NUMBER_WORDS, UNITS

_FIGURE = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|must|may|will|should|does|do|did)\b(?! not)")
_OPPOSITES = (
    ("ます。", "ません。"),
    ("である。", "ではない。"),
    ("ている。", "ていない。"),
    ("された。", "されなかった。"),
    ("する。", "しない。"),
)
_JAPANESE_NOUN = re.compile("[\u4e00-\u9fff]{2,4}|[\u30a1-\u30fc]{2,}")
_JAPANESE_MADE_UP = ("鈴原", "青森", "週間", "ユーロ", "北斗商事", "ノルベール")
_MADE_UP = ("Tamsin Orwick", "Belmora", "Halden Group", "Ravi Denholm", "Norvale", "Castille")


def corrupt(sentence: str, context: str, rng: Random) -> str | None:
    """Returns the sentence with one detail changed; None if it shares none with the context."""
    changes: list[Callable[[str, str, Random], str | None]] = [number, _word, name, _negation]
    for change in rng.sample(changes, len(changes)):
        if (changed := change(sentence, context, rng)) and changed not in context:
            return changed
    return None


def number(sentence: str, context: str, rng: Random) -> str | None:
    known = _FIGURE.findall(context)
    if not (figures := [match for match in _FIGURE.finditer(sentence) if match[0] in known]):
        return None
    old = rng.choice(figures)
    # Often a figure from elsewhere in the context, which is the likelier mistake and the harder.
    others = sorted({text for text in known if len(text) == len(old[0]) and text not in sentence})
    at = max(at for at, digit in enumerate(old[0]) if digit.isdigit() and (digit != "0" or not at))
    digit = rng.choice([digit for digit in "123456789" if digit != old[0][at]])
    altered = f"{old[0][:at]}{digit}{old[0][at + 1 :]}"
    return _replace(sentence, old, rng.choice(others) if others and rng.random() < 0.5 else altered)


def name(sentence: str, context: str, rng: Random) -> str | None:
    if nouns := list(_JAPANESE_NOUN.finditer(sentence)):
        unused = [noun for noun in _JAPANESE_NOUN.findall(context) if noun not in sentence]
        new = rng.choice(unused if unused and rng.random() < 0.4 else _JAPANESE_MADE_UP)
        return _replace(sentence, rng.choice(nouns), new)
    words = Analysis(sentence)
    if not (shared := [entity.text for entity in words.certain_names if entity.text in context]):
        return None
    names = Analysis(context).certain_names
    others = [entity.text for entity in names if words.vocabulary.isdisjoint(entity.terms)]
    old = rng.choice(shared)
    new = rng.choice(others if others and rng.random() < 0.6 else _MADE_UP)
    return sentence.replace(old, new, 1)


def _word(sentence: str, context: str, rng: Random) -> str | None:
    """Swaps a month, a weekday, a unit or a number in words for another of its kind."""
    kinds = [NUMBER_WORDS, *(kind.split() for kind in (*DATES, *UNITS))]
    matches = [
        (old, kind)
        for kind in kinds
        for old in re.finditer(rf"\b(?:{'|'.join(kind)})(?=s?\b)", sentence)
        if old[0] in context
    ]
    if not matches:
        return None
    old, kind = rng.choice(matches)
    others = [word for word in kind if word[:4] != old[0][:4] and word not in sentence]
    return _replace(sentence, old, rng.choice(others)) if others else None


def _negation(sentence: str, context: str, rng: Random) -> str | None:
    if negated := re.search(r" (?:not|never|не)\b|(?<=\bcan)not\b", sentence):
        return _replace(sentence, negated, "")
    for plain, negative in _OPPOSITES:
        for old, new in ((negative, plain), (plain, negative)):
            if old in sentence:
                return new.join(sentence.rsplit(old, 1))
    if verb := re.search(r"(?<= )[а-я]{3,}(?:[аеия]л[аио]?|[еиюя]т)(?:ся|сь)?\b", sentence):
        return _replace(sentence, verb, f"не {verb[0]}")
    auxiliary = _AUXILIARY.search(sentence)
    return _replace(sentence, auxiliary, f"{auxiliary[0]} not") if auxiliary else None


def _replace(sentence: str, old: re.Match[str], new: str) -> str:
    return sentence[: old.start()] + new + sentence[old.end() :]
