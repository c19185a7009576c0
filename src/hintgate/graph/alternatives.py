"""Finds passages that say the same thing for another country, plan or year."""

from collections.abc import Iterator, Mapping, Sequence

from hintgate.corpus.documents import Chunk
from hintgate.graph.state import Found
from hintgate.text.analysis import analyse
from hintgate.text.terms import words

_AS_RELEVANT = 2.0  # how far the cross-encoder's logit may lie below the best passage's
_ALIKE = 0.45  # of the words of both passages
_ALIKE_UNDER_ONE_HEADING = 0.2


def alternatives(
    question: str, best: Found, others: Sequence[Found], chunks: Mapping[str, Chunk]
) -> list[Found]:
    """Those of `others` that the question fits as well as `best`, one for each scope."""
    asked = marks(question)
    parallel = _parallel(best, others, chunks)
    fitting = (other for other, ours, _ in parallel if asked.isdisjoint(ours))
    return list({scope_of(chunks[other.id]): other for other in list(fitting)[::-1]}.values())[::-1]


def named_instead(
    question: str, best: Found, others: Sequence[Found], chunks: Mapping[str, Chunk]
) -> Found | None:
    """The alternative whose scope the question names, if it does not name that of `best`."""
    asked = marks(question)
    for other, ours, theirs in _parallel(best, others, chunks):
        if asked.isdisjoint(ours) and theirs and theirs <= asked:
            return other
    return None


def scope_of(chunk: Chunk) -> str:
    """Its heading path, and the days when it is in force."""
    days = (("from", chunk.valid_from), ("until", chunk.valid_until))
    dates = " ".join(f"{word} {day.isoformat()}" for word, day in days if day)
    return " ".join(filter(None, (chunk.heading, dates and f"({dates})")))


def _parallel(
    best: Found, others: Sequence[Found], chunks: Mapping[str, Chunk]
) -> Iterator[tuple[Found, frozenset[str], frozenset[str]]]:
    for other in others:
        close = best.id in chunks and other.id in chunks and _as_relevant(other, best)
        if close and (difference := _difference(chunks[best.id], chunks[other.id])):
            yield other, *difference


def marks(text: str) -> frozenset[str]:
    """Its terms, and a lone capital such as that of "Plan A"."""
    return analyse(text).vocabulary | {word[0] for word in words(text) if _is_lone(word[0])}


def _is_lone(word: str) -> bool:
    return len(word) == 1 and word.isupper()


def _as_relevant(other: Found, best: Found) -> bool:
    ours, theirs = best.signals.relevance, other.signals.relevance
    return ours is not None and theirs is not None and theirs >= ours - _AS_RELEVANT


def _difference(ours: Chunk, theirs: Chunk) -> tuple[frozenset[str], frozenset[str]] | None:
    """The terms that only each one's heading has, if the two are parallel.

    That is, their headings differ in one part, and their texts are alike but not the same. Two
    documents with nothing in common in their headings are not parallel: they disagree.
    """
    paths = [chunk.heading.split(" > ") for chunk in (ours, theirs)]
    if len(paths[0]) != len(paths[1]) or ours.plain == theirs.plain:
        return None
    differing = [at for at, (one, other) in enumerate(zip(*paths, strict=True)) if one != other]
    mine, other = (marks(chunk.heading) for chunk in (ours, theirs))
    if len(differing) != 1 or mine.isdisjoint(other):
        return None
    texts = [analyse(chunk.plain) for chunk in (ours, theirs)]
    one, another = (text.vocabulary - text.numbers for text in texts)
    same_last_heading = differing[0] < len(paths[0]) - 1
    least = _ALIKE_UNDER_ONE_HEADING if same_last_heading else _ALIKE
    alike = len(one & another) >= least * len(one | another)
    return (mine - other, other - mine) if alike else None
