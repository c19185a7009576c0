"""Changes a sentence's words and not its meaning. Otherwise every change would look like a lie."""

import re
from random import Random

from hintgate.text.terms import is_latin

_SYNONYM_PAIRS = """
    get receive|gets receives|use employ|used employed|uses employs
    can may|need require|needs requires
    begin start|began started|begins starts|end finish|ended finished|ends finishes
    show display|shows displays|make create|made created|makes creates|keep retain|kept retained
    buy purchase|help assist|send submit|sent submitted|allow permit|allows permits|remove delete
    known recognised|called named|located situated|founded established
    include contain|includes contains|provide offer|provides offers|released issued|built erected
    large big|main principal|many numerous|also additionally|often frequently
    about around|within inside|after following|each every|film movie|company firm|people persons
    employees staff|customers clients|cost price|part portion|area region|job task|city town
"""
_SYNONYMS = {
    word: other
    for pair in re.split(r"[|\n]", _SYNONYM_PAIRS.strip())
    for word, other in (pair.split(), pair.split()[::-1])
}
_OPENINGS = ("", "", "", "According to the text, ", "Note that ", "In short, ", "It says that ")
_JAPANESE_ENDINGS = (
    ("である。", "です。"),
    ("である。", "となっています。"),
    ("ている。", "ています。"),
    ("された。", "されました。"),
    ("した。", "しました。"),
    ("する。", "します。"),
    ("。", "とのことです。"),
)


def thinned(sentence: str, rng: Random) -> str:
    """Drops one word that is no number, name or negation, so it says less and nothing new."""
    plain = r"(?<= )(?!never|without|except)[a-zа-я]{5,} |[\u4e00-\u9fff]{2,3}の(?=[\u4e00-\u9fff])"
    matches = list(re.finditer(plain, sentence))
    word = rng.choice(matches) if matches else None
    return sentence[: word.start()] + sentence[word.end() :] if word else sentence


def reword(sentence: str, rng: Random) -> str:
    if endings := [pair for pair in _JAPANESE_ENDINGS if sentence.endswith(pair[0])]:
        old, new = rng.choice(endings)
        return sentence.removesuffix(old) + new
    if not is_latin(sentence):
        return thinned(sentence, rng)
    swapped = re.sub(r"\b[a-z]+\b", lambda word: _SYNONYMS.get(word[0], word[0]), sentence)
    return rng.choice(_OPENINGS) + swapped
