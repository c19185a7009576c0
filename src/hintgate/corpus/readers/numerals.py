"""A number in each of the formats that Word counts in."""

from collections.abc import Callable
from functools import partial

from hintgate.corpus.readers import typography

_LARGEST = 3999
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_KANJI = "〇一二三四五六七八九"
_AIUEO = (
    "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン"
)
_IROHA = (
    "イロハニホヘトチリヌルヲワカヨタレソツネナラム"
    "ウヰノオクヤマケフコエテアサキユメミシヱヒモセスン"
)
_SMALL = """Zero One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen
    Fifteen Sixteen Seventeen Eighteen Nineteen""".split()  # noqa: SIM905
_TENS = ["Twenty", "Thirty", "Forty", "Fifty", "Sixty", "Seventy", "Eighty", "Ninety"]
_ORDINAL_ENDINGS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "ve": "fth",
    "eight": "eighth",
    "nine": "ninth",
    "ty": "tieth",
    "": "th",
}


def numeral(number: int, style: str) -> str | None:
    """The number as Word writes it, or None for a format that is not known."""
    if style == "none":
        return ""
    if style not in _FORMATS:
        return None
    return _FORMATS[style](number) if 0 < number <= _LARGEST else str(number)


def _repeating(letters: str, number: int) -> str:
    """After z come aa and bb."""
    rounds, at = divmod(number - 1, len(letters))
    return letters[at] * (rounds + 1)


def _cycling(letters: str, number: int) -> str:
    return letters[(number - 1) % len(letters)]


def _listed(signs: str, number: int) -> str:
    return signs[number - 1] if number <= len(signs) else str(number)


def _signs(first: str, count: int) -> Callable[[int], str]:
    return partial(_listed, "".join(chr(ord(first) + at) for at in range(count)))


def _digits(digits: str, number: int) -> str:
    return "".join(digits[int(digit)] for digit in str(number))


def _counted(number: int, digits: str = _KANJI, units: str = "千百十", one: str = "") -> str:
    places = zip(map(int, f"{number:04}"), [*units, ""], strict=True)
    return "".join(
        (one if digit == 1 and unit else digits[digit]) + unit for digit, unit in places if digit
    )


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def _in_words(number: int) -> str:
    if number < len(_SMALL):
        return _SMALL[number]
    tens, ones = divmod(number, 10)
    if tens - 2 >= len(_TENS):
        return str(number)
    return _TENS[tens - 2] + (f"-{_SMALL[ones].lower()}" if ones else "")


def _ordinal_in_words(number: int) -> str:
    if (words := _in_words(number).lower()).isdigit():
        return _ordinal(number)
    ending = next(ending for ending in _ORDINAL_ENDINGS if words.endswith(ending))
    return (words.removesuffix(ending) + _ORDINAL_ENDINGS[ending]).capitalize()


_FORMATS: dict[str, Callable[[int], str]] = {
    "decimal": str,
    "decimalHalfWidth": str,
    "decimalZero": "{:02}".format,
    "001, 002, 003, ...": "{:03}".format,
    "0001, 0002, 0003, ...": "{:04}".format,
    "numberInDash": "- {} -".format,
    "upperRoman": partial(typography.numeral, style="I"),
    "lowerRoman": partial(typography.numeral, style="i"),
    "upperLetter": partial(_repeating, _LATIN.upper()),
    "lowerLetter": partial(_repeating, _LATIN),
    "russianUpper": partial(_repeating, _RUSSIAN.upper()),
    "russianLower": partial(_repeating, _RUSSIAN),
    "chicago": partial(_repeating, "*†‡§"),
    "ordinal": _ordinal,
    "cardinalText": _in_words,
    "ordinalText": _ordinal_in_words,
    "decimalFullWidth": partial(_digits, "０１２３４５６７８９"),
    "decimalFullWidth2": partial(_digits, "０１２３４５６７８９"),
    "decimalEnclosedCircle": _signs("①", 20),
    "decimalEnclosedCircleChinese": _signs("①", 10),
    "decimalEnclosedParen": _signs("⑴", 20),
    "decimalEnclosedFullstop": _signs("⒈", 20),
    "ideographEnclosedCircle": _signs("㈠", 10),
    # Word draws two of these at half width. They are cited at full width all the same.
    "aiueo": partial(_cycling, _AIUEO),
    "aiueoFullWidth": partial(_cycling, _AIUEO),
    "iroha": partial(_cycling, _IROHA),
    "irohaFullWidth": partial(_cycling, _IROHA),
    "japaneseCounting": _counted,
    "chineseCounting": _counted,
    "chineseCountingThousand": _counted,
    "taiwaneseCounting": _counted,
    "taiwaneseCountingThousand": _counted,
    "japaneseLegal": partial(_counted, digits="〇壱弐参四伍六七八九", units="阡百拾", one="壱"),
    "ideographDigital": partial(_digits, _KANJI),
    "japaneseDigitalTenThousand": partial(_digits, _KANJI),
    "ideographTraditional": partial(_listed, "甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": partial(_listed, "子丑寅卯辰巳午未申酉戌亥"),
    "ganada": partial(_cycling, "가나다라마바사아자차카타파하"),
    "chosung": partial(_cycling, "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
}
