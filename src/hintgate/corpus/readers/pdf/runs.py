"""Joins words that stand side by side, in whatever order they were drawn."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hintgate.corpus.readers.pdf.lines import Run, is_unspaced

_Position = Literal["level", "raised", "lowered", "after a mark"]

_WIDEST_SPACE = 0.65  # of the text's height
_NEAREST_FIRST = sorted(range(-30, 31), key=abs)
_RAISED_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")
_RAISED_AT_A_FIGURE = re.compile(r"(?:(?<=\d)|^)[⁰¹²³⁴-⁹⁺⁻]++(?![/⁄][₀-₉])")
_NUMERATOR = re.compile(r"\^(\d{1,3}) ?/$")
_PLAIN_WHEN_RAISED = re.compile(r"[^\W\d]{2,}\W*|[^\w+−(-]+")  # as in 1st, or a trade mark


@dataclass(slots=True)
class _Growing:
    run: Run
    base: Run
    """The last word on the baseline."""
    position: _Position = "level"


def runs_of(words: Sequence[Run]) -> list[Run]:
    """The runs that the words form. A raised digit follows a caret, so that it joins no figure."""
    runs: list[Run] = []
    by_baseline: dict[int, _Growing] = {}
    for word in sorted(_with_initials_joined(words), key=lambda word: word.left):
        level = round(word.bottom)
        for step in _NEAREST_FIRST[: 2 * int(word.height) + 3]:
            growing = by_baseline.get(level + step)
            if growing and (position := _position(growing, word)):
                _extend(growing, word, position)
                break
        else:
            runs.append(replace(word))
            growing = _Growing(runs[-1], word)
        by_baseline[round(growing.base.bottom)] = growing
    for run in runs:
        run.text = _RAISED_AT_A_FIGURE.sub(_with_caret, run.text.strip())
    return runs


def _with_caret(raised: re.Match[str]) -> str:
    return "^" + raised[0].translate(_RAISED_DIGITS) + " " * (raised.start() == 0)


def _with_initials_joined(words: Sequence[Run]) -> Iterator[Run]:
    """The words, with a capital that is several lines tall put back at the start of its word."""
    following = iter([*words[1:], None])
    initial: Run | None = None
    for word in words:
        after = next(following)
        if initial:
            yield replace(word, text=initial.text.strip() + word.text, left=initial.left)
            initial = None
        elif (
            after
            and word.height > 2 * after.height
            and len(word.text.strip()) == 1
            and word.text.isupper()
            and abs(after.left - word.right) < after.height
            and 0.8 * after.height < after.bottom - word.bottom < word.height
        ):
            initial = word
        else:
            yield word


def _position(growing: _Growing, word: Run) -> _Position | None:
    """How the word follows the run, if it does."""
    run, base = growing.run, growing.base
    height = max(base.height, word.height)
    gap, rise = (word.left - run.right) / height, (word.bottom - base.bottom) / height
    if not -0.4 < gap < 2.5 or word.sideways or run.sideways:
        return None
    scale = word.height / base.height
    if abs(rise) <= (0.09 if scale < 0.85 else 0.15):
        return "level" if gap * height <= _WIDEST_SPACE * min(base.height, word.height) else None
    is_mark = len(run.text.strip()) <= 2 and 1.1 < scale < 2.3
    if is_mark and -0.65 < rise < 0 and (gap < 0.3 or run.text.strip().isdigit()):
        return "after a mark"
    small = 0.4 < scale < 0.92 or (0.92 <= scale < 1.05 and len(word.text) < 5 and gap < 0.15)
    if small and gap < 0.35 and -0.6 < rise < 0.7:
        return "raised" if rise > 0 else "lowered"
    return None


def _extend(growing: _Growing, word: Run, position: _Position) -> None:
    run, text = growing.run, word.text
    apart = word.left - run.right > 0.2 * max(word.height, growing.base.height)
    digits_meet = run.text[-1].isdigit() and text[0].isdigit()
    if position == "lowered" and text[0].isdigit() and _NUMERATOR.search(run.text[-8:]):
        run.text = _NUMERATOR.sub(r" \1/", run.text)
    elif position == "after a mark":
        is_mark = run.text.strip().isalnum()
        run.text = f"^{run.text.strip()} " if is_mark else run.text
    elif position == "raised" and growing.position != "raised":
        plain = _PLAIN_WHEN_RAISED.fullmatch(text.strip())
        run.text = run.text if plain else run.text.rstrip() + "^"
    elif growing.position == "raised" and position != "raised" and text[0] in "⁄/":
        whole, _, numerator = run.text.rpartition("^")
        is_fraction = text[0] == "⁄" or (text.strip() == "/" and whole[-1:].isdigit())
        run.text = f"{whole} {numerator.strip()}" if is_fraction else run.text
    elif run.text[-1] != " ":
        unspaced = is_unspaced(run.text[-1]) or is_unspaced(text[0])
        run.text += " " * (
            (apart and not unspaced) or (digits_meet and position != growing.position)
        )
    if position in ("level", "after a mark"):
        if position != "level" or len(run.text.strip()) == 1:
            run.bottom, run.height, run.colour = word.bottom, word.height, word.colour
        if not run.stressed and word.stressed:
            run.stressed = len(run.text) < 9 and not any(map(str.isalpha, run.text))
        elif run.stressed and not word.stressed:
            run.stressed = not any(map(str.isalnum, text))
        growing.base, position = word, "level"
    run.text += text
    run.right, growing.position = max(run.right, word.right), position
