"""Compares a row with the rows below it by the shapes of their texts, in any language."""

import re
from collections import Counter
from collections.abc import Sequence

from hintgate.corpus.readers.tables.clues import Cells

FIGURE = re.compile(r"[^\w]*\d[\d\W]*")
# These may well head a column: a year, a date, a band.
HEADING_FIGURE = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d){0,2}|\d+([-/.])\d+\1\d+|\d+ ?[-–] ?\d+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBER = re.compile(r"(?:^[-−])?\d+(?:[,.]\d+)*")
_ADDITION = re.compile(r" \((?:https?://|mailto:)\S*\)| ?\[\w{1,3}\]|\^\d+")
_SENTENCE_CHARS = 12
_TELLING_CHARS = 200


def figures(row: Cells) -> int:
    numbers = filter(FIGURE.fullmatch, row.values())
    return sum(not HEADING_FIGURE.fullmatch(number) for number in numbers)


def width(row: Cells) -> int:
    """How many different texts the row has, so that a merged cell counts once."""
    return len(set(row.values()))


def shape(text: str) -> str:
    """What texts of one kind share: "9 kg" for "840 kg", "?" for a question, "" for plain words."""
    text = _ADDITION.sub("", text[-_TELLING_CHARS:])
    if text.endswith(("?", "？")):
        return "?"
    if text.endswith(("。", "！")) or (text.endswith((".", "!")) and len(text) > _SENTENCE_CHARS):
        return "."
    if " " not in text and ("@" in text or "://" in text):
        return "@"
    if _YEAR.fullmatch(text):
        return "9999"
    general, numbers = _NUMBER.subn("9", text)
    return general if numbers else ""


def is_value(text: str) -> bool:
    """Whether the text has digits or is an address, as few names of columns do."""
    return shape(text) not in ("", ".", "?")


def column_of(rows: Sequence[Cells], column: int) -> list[str]:
    return [row[column] for row in rows if column in row]


def usual_shape(texts: Sequence[str], share: float = 0.75) -> str | None:
    """The shape that this share of the texts have, if there is one."""
    counts = Counter(map(shape, texts)).most_common(1)
    return counts[0][0] if counts and counts[0][1] >= share * len(texts) else None


def contrasts(row: Cells, below: Sequence[Cells]) -> int:
    """In how many columns the row has a name, or one of a series of names, over values."""
    own = Counter(map(shape, set(row.values())))

    def differs(text: str, texts: list[str]) -> bool:
        if not texts or sum(map(is_value, texts)) < 0.8 * len(texts):
            return False
        usual = usual_shape(texts)
        if not is_value(text) or usual in (None, shape(text)):
            return not is_value(text)
        return own[shape(text)] > 1 or (text[0].isalpha() and all(map(FIGURE.fullmatch, texts)))

    return sum(differs(text, column_of(below, column)) for column, text in row.items())


def likenesses(row: Cells, others: Sequence[Cells]) -> int:
    """In how many columns the row's text, or its shape, is also found in the other rows."""
    others = [other for other in others if other != row]  # a header may be repeated
    # As in a rota, where no name comes twice in a column.
    entries = {text for other in others for text in list(other.values())[1:] if not is_value(text)}

    def is_like(text: str, texts: list[str]) -> bool:
        recurs = text in texts or text in entries
        return recurs or (shape(text) != "" and shape(text) == usual_shape(texts, 0.6))

    return sum(is_like(text, column_of(others, column)) for column, text in row.items())


def has_stray_value(row: Cells) -> bool:
    """Whether a text has digits but is not one of a series, such as Q1 and Q2."""
    shapes = Counter(shape(text) for text in set(row.values()) if is_value(text))
    return 1 in shapes.values()
