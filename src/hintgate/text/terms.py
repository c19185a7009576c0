"""Turns text into the terms that keyword search and the PRM's features compare."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import Stemmer

UNSPACED = "\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"
_WORD = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])+"
_TOKEN = re.compile(rf"[{UNSPACED}]+|{_WORD}(?:(?:[-_./'’]|(?<=\d),(?=\d{{3}}\b)){_WORD})*")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_KANJI = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]")
_HIRAGANA_ONLY = re.compile("[\u3040-\u309f]+")
_CYRILLIC = re.compile("[а-я]")
_CLITIC = re.compile(r"['’](?:s|re|ve|ll|d|m)$|n['’]t$")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")

MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
STOP_WORDS = frozenset(
    """
    a about also am an and any are as at be been being but by can could did do does for from had
    has have he her him his how i if in into is it its many me much my of on or our she should so
    some such than that the their them then there these they this those to was we were what when
    where which who whom whose why will with would you your
    а бы был была были было в во где да для до его ее если же за и из или их к как какая какие
    каким какого какое какой каком когда кто ли на но о об он она они оно от по при с со так то у
    чем что это этот я
    """.split()  # noqa: SIM905
)

_stemmers = threading.local()  # a Snowball stemmer is not thread-safe


def terms(text: str) -> list[str]:
    """Stems in text order. A compound yields itself and its parts; Japanese yields bigrams."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    return [term for token in tokens for term in _terms_of(token)]


def words(text: str) -> list[re.Match[str]]:
    """The words as written, with their offsets."""
    return list(_TOKEN.finditer(text))


def count_words(text: str) -> int:
    """The number of words. Three characters of a script without spaces count as one."""
    return len(text.split()) + len(_UNSPACED.findall(text)) // 3


def is_latin(text: str) -> bool:
    """Whether the English-only models can be expected to read this."""
    letters = [letter for letter in text if letter.isalpha()]
    return sum(letter < "\u0250" for letter in letters) >= 0.7 * len(letters)


def bytes_by_script(texts: Iterable[str]) -> tuple[int, int]:
    """The size of the texts that are in Latin script, and of the others."""
    sizes = Counter[bool]()
    for text in texts:
        sizes[is_latin(text)] += len(text.encode())
    return sizes[True], sizes[False]


def script(text: str) -> str:
    """The main script, such as CYRILLIC. Latin names and commands in another do not count."""
    if is_latin(text):
        return "LATIN"
    others = (letter for letter in text if letter.isalpha() and letter >= "\u0250")
    names = ("CJK" if _UNSPACED.match(char) else unicodedata.name(char, "?") for char in others)
    return Counter(name.split()[0] for name in names).most_common(1)[0][0]


@lru_cache(maxsize=100_000)
def _terms_of(token: str) -> tuple[str, ...]:
    if _UNSPACED.match(token):
        pairs = [token[at : at + 2] for at in range(len(token) - 1)] or [token]
        if _HIRAGANA_ONLY.fullmatch(token):
            return tuple(pairs)
        # Beside kanji or katakana, hiragana pairs are nearly always grammar.
        content = [pair for pair in pairs if not _HIRAGANA_ONLY.fullmatch(pair)]
        return (*content, *(_KANJI.findall(token) if len(token) > 1 else ()))
    word = _CLITIC.sub("", _fold(token)).replace(",", "")
    if _NUMBER.fullmatch(word):
        return (word,)
    parts = re.split(r"[-_./'’]", word)
    stems = tuple(_stem(part) for part in parts if part and part not in STOP_WORDS)
    if len(parts) > 1 and re.search(r"[\d_]", word):
        return (word, *stems)
    if len(stems) > 1 and not re.search("['’]", word):  # "fetch-retries" is not "fetch-timeout"
        return ("-".join(stems), *stems)
    # "IT" and "WHO" are names, though "it" and "who" are not.
    return stems or ((word,) if len(word) > 1 and token.isupper() else ())


def _fold(word: str) -> str:
    word = word.casefold().replace("ё", "е")
    if word.isascii() or _CYRILLIC.search(word):
        return word.replace("\u0301", "")
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))


def _stem(word: str) -> str:
    language = "russian" if _CYRILLIC.search(word) else "english"
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, Stemmer.Stemmer(language))
    return str(getattr(_stemmers, language).stemWord(word))
