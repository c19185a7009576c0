"""Cuts out of a section the part to show: from where the answer starts, and whole if it fits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from semantic_text_splitter import MarkdownSplitter

from hintgate.corpus.documents import Chunk, readable_path
from hintgate.graph.alternatives import scope_of
from hintgate.graph.quoting import without_images
from hintgate.reward.neural import CrossEncoder
from hintgate.reward.scorer import Passage
from hintgate.text.analysis import analyse
from hintgate.text.answers import contains
from hintgate.text.terms import count_words

GOES_ON = "*The section goes on.*"
BEGINS_EARLIER = "*The start is left out.*"

_ENOUGH_WORDS = 150  # past this, only what bears on the question is added
_ALWAYS_WHOLE_WORDS = 60
_BEARS_ON_IT = 3.0  # how far the cross-encoder's logit for a part may lie below the best part's
_MIN_WORDS_TO_CUT = 200
_MARK_WORDS = count_words(f"{GOES_ON} {BEGINS_EARLIER}")
_SPLITTER = MarkdownSplitter(500, trim=False)
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})")
_MARKUP = re.compile(r"[\\`*_\[\]<]")


@dataclass(frozen=True)
class Part:
    """A block, or a piece of one that is too long to show."""

    chunk: Chunk
    text: str
    plain: str
    is_row: bool
    start: int
    continues: bool = False
    """It is a later piece of its block."""

    @property
    def words(self) -> int:
        return count_words(self.text)


@dataclass(frozen=True)
class Excerpt:
    anchor: Chunk
    """The chunk that search found."""
    parts: Sequence[Part]
    goes_on: bool

    @property
    def paragraphs(self) -> list[str]:
        """The parts as Markdown, under the scope that they hold for."""
        first = self.parts[0]
        opening = BEGINS_EARLIER if first.continues else ""
        lines = [_bold(scope_of(first.chunk)), opening, first.text]
        for before, part in pairwise(self.parts):
            if part.chunk.own_section != before.chunk.own_section:
                lines.append(_bold(readable_path(part.chunk.own_section.rpartition(" > ")[2])))
            if part.is_row and before.is_row and lines[-1].endswith(before.text):
                lines[-1] += f"\n{part.text}"
            else:
                lines.append(part.text)
        return [line for line in (*lines, GOES_ON if self.goes_on else "") if line]

    @property
    def words(self) -> int:
        return sum(map(count_words, self.paragraphs))

    @property
    def passage(self) -> Passage:
        return Passage.of(self.anchor, "\n".join(part.plain for part in self.parts))


def excerpt(
    question: str,
    anchor: Chunk,
    section: Sequence[Chunk],
    room: int,
    model: CrossEncoder,
    holding: str | None = None,
) -> Excerpt:
    """The parts to show in `room` words. The best part is shown even if it alone takes more.

    `holding` is a short answer, whose part then counts as the best.
    """
    longest = max(room, _MIN_WORDS_TO_CUT) - count_words(scope_of(anchor)) - _MARK_WORDS
    parts = _asked_rows(question, [part for chunk in section for part in _parts(chunk, longest)])
    whole = Excerpt(anchor, parts, goes_on=False)
    if len(parts) == 1 or whole.words <= min(room, _ALWAYS_WHOLE_WORDS):
        return whole
    # A few words that head subsections are no answer without them, as with "Follow these steps."
    own_words = sum(part.words for part in parts if part.chunk.own_section == anchor.own_section)
    heads = own_words <= _ALWAYS_WHOLE_WORDS
    if heads and whole.words <= (room if anchor.own_section else min(room, _ENOUGH_WORDS)):
        return whole

    def belongs(at: int) -> bool:
        """Whether there is a part here that goes with the one before it."""
        same = at < len(parts) and parts[at].chunk.own_section == parts[at - 1].chunk.own_section
        return same or (at < len(parts) and heads and bool(anchor.own_section))

    def between(first: int, last: int) -> Excerpt:
        return Excerpt(anchor, parts[first : last + 1], goes_on=belongs(last + 1))

    own = [at for at, part in enumerate(parts) if part.chunk is anchor] or [0]
    near = _within_reach(parts, own[0], own[-1], room)
    pairs = [(question, Passage.of(parts[at].chunk, parts[at].plain).whole) for at in near]
    scores = dict(zip(near, model.relevance(pairs), strict=True))
    best = max(own, key=lambda at: (contains(parts[at].plain, holding or ""), scores[at]))
    first = last = best
    for at in sorted(near, key=lambda at: -scores[at]):
        bears = scores[at] >= scores[best] - _BEARS_ON_IT
        if bears and between(min(first, at), max(last, at)).words <= room:
            first, last = min(first, at), max(last, at)
    while first and parts[first].continues and between(first - 1, last).words <= room:
        first -= 1
    # What follows a rule may be its exception, though it has none of the question's words.
    while belongs(last + 1):
        most = room if parts[last + 1].continues else min(room, _ENOUGH_WORDS)
        if between(first, last + 1).words > most:
            break
        last += 1
    return between(first, last)


def _parts(chunk: Chunk, longest: int) -> Iterator[Part]:
    for block in chunk.blocks:
        is_row, is_code = block.kind == "row", block.kind == "code"
        own = chunk.text[block.start - chunk.start : block.end - chunk.start]
        # A row means nothing without its headers.
        text = block.plain if is_row else without_images(own, block.plain) or block.plain
        fits = count_words(text) <= longest
        pieces = [text] if fits else [piece.strip("\r\n") for piece in _SPLITTER.chunks(text)]
        for at, piece in enumerate(filter(str.strip, pieces)):
            is_cut = not (fits and own == block.quote)
            shown = (_fenced if is_code else _closed)(piece) if is_cut else piece
            continues = at > 0 or not block.quote.startswith(own)
            plain = block.plain if fits else piece
            yield Part(chunk, shown, plain, is_row, block.start, continues)


def _fenced(code: str) -> str:
    """Fences a piece of a code sample, which has at most one of the sample's own fences."""
    lines = (line for line in code.splitlines() if not _FENCE.match(line))
    return "\n".join(["```", *lines, "```"])


def _closed(piece: str) -> str:
    """Closes an open fence, which would turn the rest of the answer into code."""
    fences = [match[0] for line in piece.splitlines() if (match := _FENCE.match(line))]
    return f"{piece}\n{fences[-1]}" if len(fences) % 2 else piece


def _asked_rows(question: str, parts: Sequence[Part]) -> list[Part]:
    """The parts, less each row whose words from the question are a strict subset of another's.

    In a small table only the first cell counts. It may list steps, of which one has some word.
    """
    asked, rows = analyse(question).vocabulary, [part for part in parts if part.is_row]
    is_small = sum(row.words for row in rows) <= _ENOUGH_WORDS
    matched: defaultdict[int, frozenset[str]] = defaultdict(frozenset)
    for row in rows:
        cells = row.plain.partition("; ")[0] if is_small else row.plain
        matched[row.start] |= analyse(cells).vocabulary & asked
    kinds = set(matched.values())
    outmatched = {start for start, own in matched.items() if any(own < other for other in kinds)}
    return [part for part in parts if not (part.is_row and part.start in outmatched)]


def _within_reach(parts: Sequence[Part], first: int, last: int, room: int) -> range:
    """These parts, with as many on each side as fit beside them."""
    start, end = first, last
    while end + 1 < len(parts) and sum(part.words for part in parts[first : end + 2]) <= room:
        end += 1
    while start and sum(part.words for part in parts[start - 1 : last + 1]) <= room:
        start -= 1
    return range(start, end + 1)


def _bold(text: str) -> str:
    escaped = _MARKUP.sub(lambda match: f"\\{match[0]}", " ".join(text.split()))
    return f"**{escaped}**" if escaped else ""
