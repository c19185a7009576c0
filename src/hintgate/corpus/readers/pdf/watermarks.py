"""Finds the text that is stamped across a page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from hintgate.corpus.readers.pdf.lines import Run
from hintgate.corpus.readers.pdf.pages import Page
from hintgate.corpus.readers.pdf.words import SLANTED

_LARGE = 26  # points
_MOST_LARGE_WORDS = 50
_WHITE = 0xFFFFFF


def take_watermark(words: dict[int, list[Run]]) -> str:
    """Remove and return large text that is turned or over other text, and pale slanted text."""
    taken = words.pop(SLANTED, [])
    if words:
        main = main_direction(words)
        dark = [word.height for word in words[main] if not _is_pale(word)]
        usual = median(dark) if dark else float("inf")
        slanted = {word for word in taken if word.height < 1.5 * usual and not _is_pale(word)}
        phrases = list(_phrases([word for word in taken if word in slanted]))
        taken = [word for word in taken if word not in slanted]
        least = max(_LARGE, 2 * usual)
        for turn, level in list(words.items()):
            large = [word for word in level if word.height >= least][:_MOST_LARGE_WORDS]
            marks = {
                (word.height, word.colour)
                for word in large
                if word.text[0].isalpha() and (turn != main or _covers(word, level))
            }
            taken += [word for word in level if (word.height, word.colour) in marks]
            words[turn] = [word for word in level if (word.height, word.colour) not in marks]
            if not words[turn]:
                del words[turn]
        # Slanted phrases that start side by side name the columns below them.
        starts = Counter(round(phrase.bottom) for phrase in phrases)
        for phrase in phrases:
            in_a_row = main == 0 and starts[round(phrase.bottom)] > 1
            words.setdefault(main if in_a_row else SLANTED, []).append(phrase)
    return " ".join(dict.fromkeys(phrase.text for phrase in _phrases(taken, False)))


def take_repeated_watermarks(pages: Sequence[Page]) -> Iterator[tuple[str, int]]:
    """Remove large pale text that is in one spot on most pages. Yields it with each page."""
    found = [
        {
            run: (run.text, round(run.left), round(run.bottom))
            for line in page.lines
            for run in line
            if run.height >= _LARGE
            and run.text[:1].isalpha()
            and _is_pale(run)
            and page.top - run.bottom > (page.top - page.bottom) / 4  # higher up, it is a title
        }
        for page in pages
    ]
    counts = Counter(spot for spots in found for spot in set(spots.values()))
    for page, spots in zip(pages, found, strict=True):
        if marks := {run for run, spot in spots.items() if counts[spot] > max(1, len(pages) / 2)}:
            rest = ([run for run in line if run not in marks] for line in page.lines)
            page.lines = list(filter(None, rest))
            yield " ".join(run.text for run in spots if run in marks), page.number


def _phrases(words: Sequence[Run], slanted: bool = True) -> Iterator[Run]:
    """The words that were drawn together, each group as a narrow run where it starts."""
    groups: list[list[Run]] = []
    for word in words:
        last = groups[-1][-1] if groups else None
        follows = last is not None and word.order == last.order + len(last.text)
        if follows and not (slanted and abs(word.bottom - groups[-1][0].bottom) < 0.5):
            groups[-1].append(word)
        else:
            groups.append([word])
    for group in groups:
        text = "".join(word.text for word in group).strip()
        yield replace(group[0], text=text, right=group[0].left + group[0].height / 2)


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
    return sum(covered) > (0 if _is_pale(large) else 2)
