"""Finds passages that say the same thing for another country, plan or year."""

import re
from collections.abc import Iterator, Mapping, Sequence

from hintgate.corpus.documents import Chunk, readable_path
from hintgate.graph.policy import WHICH_IS_MEANT
from hintgate.graph.state import Found
from hintgate.text.analysis import analyse
from hintgate.text.terms import words

_OTHER_TERMS = 3  # that a reply may have beside the name of an alternative
_AS_RELEVANT = 2.0  # how far the cross-encoder's logit may lie below the best passage's
_ALIKE = 0.45  # of the words of both passages
_ALIKE_UNDER_ONE_HEADING = 0.2


def alternatives(
    question: str, best: Found, others: Sequence[Found], chunks: Mapping[str, Chunk]
) -> list[Found]:
    """Those of `others` that the question fits as well as `best`, one for each scope."""
    asked = marks(question)
    parallel = _parallel(best, others, chunks)
    fitting = [other for other, best_only, _ in parallel if asked.isdisjoint(best_only)]
    return list({scope_of(chunks[other.id]): other for other in fitting[::-1]}.values())[::-1]


def named_instead(
    question: str, best: Found, others: Sequence[Found], chunks: Mapping[str, Chunk]
) -> Found | None:
    """The alternative whose scope the question names, if it does not name that of `best`."""
    asked = marks(question)
    for other, best_only, other_only in _parallel(best, others, chunks):
        if asked.isdisjoint(best_only) and other_only and other_only <= asked:
            return other
    return None


def scope_of(chunk: Chunk) -> str:
    """Its heading path, and the days when it is in force."""
    days = (("from", chunk.valid_from), ("until", chunk.valid_until))
    dates = " ".join(f"{word} {day.isoformat()}" for word, day in days if day)
    return " ".join(filter(None, (readable_path(chunk.heading), dates and f"({dates})")))


def chooses(message: str, reply: str) -> bool:
    """Whether the message names one of the alternatives that our last reply asked about."""
    listed = reply.partition("\n")[0].removeprefix(WHICH_IS_MEANT)
    options = [marks(option) for option in re.split(", | or ", listed)]
    offered, said = frozenset.union(*options), marks(message)
    names_one = not said.isdisjoint(offered - frozenset.intersection(*options))
    return reply.startswith(WHICH_IS_MEANT) and names_one and len(said - offered) <= _OTHER_TERMS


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
    best_logit, logit = best.signals.relevance, other.signals.relevance
    return best_logit is not None and logit is not None and logit >= best_logit - _AS_RELEVANT


def _difference(first: Chunk, second: Chunk) -> tuple[frozenset[str], frozenset[str]] | None:
    """The terms that only each one's heading has, if the two are parallel.

    That is, their headings differ in one part, and their texts are alike but not the same. Two
    documents with nothing in common in their headings are not parallel: they disagree.
    """
    paths = [chunk.heading.split(" > ") for chunk in (first, second)]
    if len(paths[0]) != len(paths[1]) or first.plain == second.plain:
        return None
    differing = [at for at, part in enumerate(paths[0]) if part != paths[1][at]]
    first_marks, second_marks = (marks(chunk.heading) for chunk in (first, second))
    if len(differing) != 1 or first_marks.isdisjoint(second_marks):
        return None
    texts = [analyse(chunk.plain) for chunk in (first, second)]
    first_words, second_words = (text.vocabulary - text.numbers for text in texts)
    same_last_heading = differing[0] < len(paths[0]) - 1
    least = _ALIKE_UNDER_ONE_HEADING if same_last_heading else _ALIKE
    alike = len(first_words & second_words) >= least * len(first_words | second_words)
    return (first_marks - second_marks, second_marks - first_marks) if alike else None
