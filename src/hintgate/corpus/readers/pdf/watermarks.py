"""Finds the text that is stamped across a page."""

from statistics import median

from hintgate.corpus.readers.pdf.lines import Run
from hintgate.corpus.readers.pdf.words import SLANTED

_LARGE = 26  # points
_MOST_LARGE_WORDS = 50
_WHITE = 0xFFFFFF


def take_watermark(words: dict[int, list[Run]]) -> str:
    """Remove and return text that is slanted, or is large and pale, turned or over other text."""
    taken = words.pop(SLANTED, [])
    if words:
        main = main_direction(words)
        dark = [word.height for word in words[main] if not _is_pale(word)]
        least = max(_LARGE, 2 * median(dark)) if dark else float("inf")
        for turn, level in list(words.items()):
            large = [word for word in level if word.height >= least][:_MOST_LARGE_WORDS]
            marks = {
                (word.height, word.colour)
                for word in large
                if word.text[0].isalpha()
                and (turn != main or _is_pale(word) or _covers(word, level))
            }
            taken += [word for word in level if (word.height, word.colour) in marks]
            words[turn] = [word for word in level if (word.height, word.colour) not in marks]
            if not words[turn]:
                del words[turn]
    return " ".join(dict.fromkeys("".join(word.text for word in taken).split()))


def main_direction(words: dict[int, list[Run]]) -> int:
    return max(words, key=lambda turn: sum(len(word.text) for word in words[turn]), default=0)


def _is_pale(word: Run) -> bool:
    """White is not, since it can only stand on something dark."""
    return word.colour != _WHITE and min(word.colour.to_bytes(3)) > 120


def _covers(large: Run, words: list[Run]) -> bool:
    covered = (
        large.left < word.left < word.right < large.right
        and large.bottom < word.bottom < large.bottom + 0.6 * large.height
        for word in words
        if word.height < large.height / 2
    )
    return sum(covered) > 2
