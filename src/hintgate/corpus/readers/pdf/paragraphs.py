"""Tells where a paragraph ends, and whether it is a heading or a figure set large."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from hintgate.corpus.readers.pdf.lines import Line, Run, is_full, is_item, is_unspaced, merged

_ENDED = re.compile(r"[.!?。！？:：][\"'”’)」]*(?:\^\S+| \[\d+\])?$")
_LABELLED = re.compile(r"[^\s:：]+(?: [^\s:：]+){0,2}(?::\s|：)")
_CLAUSE = re.compile(r"\d{1,2}(?:\.\d{1,2})+ [^\W\da-z]")
_AMOUNT = re.compile(
    r"(?P<before>[^\w\s]{0,2} ?|[A-Z]{3} |[A-Z]{1,2}\$)(?P<number>\d[\d.,/:]*)(?P<after>.*)"
)


@dataclass(eq=False)
class Paragraph:
    lines: list[Run]
    first_page: int
    last_page: int
    aside: bool = False
    """Outside the flow of the text, as a running header is."""

    @property
    def text(self) -> str:
        return " ".join(run.text for run in self.lines)


def usual_leading(lines: Sequence[Line]) -> float:
    """The distance between the lines of a paragraph, as a multiple of their height."""
    drops = [
        (upper[0].bottom - lower[0].bottom) / upper[0].height
        for upper, lower in pairwise(lines)
        if upper[0].text and abs(upper[0].height - lower[0].height) < 0.5
    ]
    return median([drop for drop in drops if drop > 0.8] or [1.2])


def paragraphs_of(runs: Sequence[Run], leading: float, body_height: float) -> Iterator[list[Run]]:
    paragraph: list[Run] = []
    for run in runs:
        if paragraph and _breaks(paragraph, run, leading, body_height):
            yield paragraph
            paragraph = []
        paragraph.append(run)
    yield paragraph


def _breaks(paragraph: Sequence[Run], run: Run, leading: float, body_height: float) -> bool:
    last = paragraph[-1]
    drop, resized = (last.bottom - run.bottom) / last.height, abs(run.height / last.height - 1)
    if run.text[0].islower() and not has_ended(last) and resized < 0.15 and drop < 3.2:
        return False
    if _is_cut_short(last, run) and drop < 2.2 and resized < 0.05:
        return False
    if run.stressed != last.stressed or resized > 0.1 or run.complete or last.complete:
        return True
    if last.height > 1.15 * body_height:
        numbered = is_item(run) or re.match(r"\d+\.\d", run.text)
        wrapped = drop < (1.9 if last.right - last.left > 12 * last.height else 1.55)
        return bool(numbered) or not wrapped or is_amount(last.text) or is_amount(run.text)
    if is_item(run):
        return not is_item(paragraph[0])
    short = last.right < max(line.right for line in (*paragraph[-3:], run)) - 4 * last.height
    return drop > min(1.3 * leading, 2.6) or (short and has_ended(last))


def _is_cut_short(last: Run, run: Run) -> bool:
    """Whether a full line of Japanese stops in mid-sentence."""
    full = len(last.text) > 15 and last.right > run.right - last.height
    alike = last.stressed == run.stressed and not (last.complete or is_item(run))
    return is_unspaced(last.text[-1]) and full and alike and not has_ended(last)


def has_ended(run: Run) -> bool:
    return bool(_ENDED.search(run.text[-40:]))


def starts_a_line(last: Run, run: Run) -> bool:
    """Whether the line break before `run` was meant."""
    labelled = _LABELLED.match(last.text) and _LABELLED.match(run.text)
    clause = _CLAUSE.match(run.text) and (
        has_ended(last) or is_item(last) or _CLAUSE.match(last.text)
    )
    return is_item(run) or bool(labelled or clause)


def goes_on(before: Paragraph, after: Paragraph) -> bool:
    """Whether a sentence that ends one column or page goes on at the top of the next."""
    last, run = before.lines[-1], after.lines[0]
    if abs(run.height / last.height - 1) > 0.1 or is_item(run) or last.complete or run.complete:
        return False
    length = len(last.text.encode())
    if run.text[0].islower():
        return not has_ended(last) or (length > 30 and last.text.endswith("."))
    edge = max(line.right for line in (*before.lines[-9:],))
    full = is_full(last, run, edge) and length > (20 if before.lines[1:] else 45)
    drop = (last.bottom - run.bottom) / last.height
    adjoins = drop < (2.2 if _is_cut_short(last, run) else 1.35)
    moved_on = after.first_page > before.last_page or adjoins
    plain = not (last.stressed or run.stressed or _LABELLED.match(run.text))
    return moved_on and plain and not has_ended(last) and (full or last.text.endswith(","))


def is_amount(text: str) -> bool:
    """Whether this is a figure with its unit. A year or a section's number may open a heading."""
    if len(text) > 40 or not (match := _AMOUNT.fullmatch(text)) or len(text.split()) > 4:
        return False
    before, number, after = match["before"].strip(), match["number"], match["after"]
    if before.isalpha():
        return "," in number or (len(number.partition(".")[0]) < 4 and after.strip()[:1].islower())
    if before not in ("", "(", "§", "#") or after.lstrip()[:1] == "%" or "," in number:
        return True
    if before or re.match(r"(?:19|20)\d\d\b", number) or number.endswith("."):
        return False
    attached = after[:1] not in (" ", ")", "　") and len(after) < 5
    return attached or after.strip()[:1].islower() or int(re.split(r"\D", number)[0]) > 30


def with_figures_labelled(paragraphs: list[list[Run]], body_height: float) -> list[list[Run]]:
    """The paragraphs, with each large figure joined to the short line that clearly names it."""
    joined = list(paragraphs)
    for at, (figure, *more) in enumerate(paragraphs):
        if more or figure.height < 1.25 * body_height or not is_amount(figure.text):
            continue
        gaps = []
        for other in (at - 1, at + 1):
            if 0 <= other < len(paragraphs):
                upper, lower = paragraphs[min(at, other)][-1], paragraphs[max(at, other)][0]
                gaps.append((upper.bottom - lower.bottom - 0.75 * lower.height, other))
        if not gaps:
            continue
        (gap, nearest), *farther = sorted(gaps)
        label = merged(paragraphs[nearest])
        clear = gap < 2 * label.height and all(gap < 0.7 * other for other, _ in farther)
        short = len(label.text) < 60 and label.height < 0.85 * figure.height
        if clear and short and joined[nearest] and not label.text.endswith("."):
            follows = nearest > at and label.text[0].islower()
            text = (
                f"{figure.text} {label.text}"
                if follows
                else f"{label.text.rstrip(':：')}: {figure.text}"
            )
            pair = merged([label, figure])
            pair.text, pair.complete = text, True
            joined[nearest], joined[at] = [], [pair]
    return list(filter(None, joined))
