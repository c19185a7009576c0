"""Chooses which chunks of a large collection are worth scoring for some keywords.

The best chunks have a rare term, or several common ones, or one that weighs much in them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hintgate.infra.pgvector.rows import TIERS, key_of

_LEADS = 4  # common terms that get a clause of their own
_POSTINGS_PER_CHUNK = 20  # so many are passed over in the time that one chunk is scored


@dataclass(frozen=True)
class Clause:
    """Up to `most` chunks that have all the keys of `every`, and one of `some`."""

    every: Sequence[int]
    some: Sequence[int]
    most: int


def clauses(counts: Mapping[int, int], size: int, budget: int) -> list[Clause]:
    """For about `budget` of the `size` chunks. `counts` says how many have each term."""
    common = sorted(counts, key=lambda term: (counts[term], term))
    chosen, left = list[Clause](), budget
    while common and counts[common[0]] <= left - budget / 2:
        left -= counts[term := common.pop(0)]
        chosen.append(Clause([key_of(term)], [key_of(term)], budget))
    leads, postings = 0, 0
    for term in common[:_LEADS]:
        postings += counts[term]
        leads += not leads or postings <= budget * _POSTINGS_PER_CHUNK
    for at in range(leads):
        chosen += _narrowed(common[at], common[at + 1 :], counts, size, left // leads)
    return chosen


def _narrowed(
    lead: int, others: Sequence[int], counts: Mapping[int, int], size: int, most: int
) -> Iterator[Clause]:
    """The likeliest of the chunks that have a term, taking the terms to be independent."""
    if counts[lead] <= most:
        yield Clause([key_of(lead)], [key_of(lead)], most)
        return
    for least, tier in TIERS.items():
        heaviest = least == max(TIERS)
        yield Clause([key_of(lead, tier)], [key_of(lead, tier)], most if heaviest else most // 4)
    every, expected = [key_of(lead)], float(counts[lead])
    for at, term in enumerate(others):
        some, share = list[int](), 0.0
        for other in others[at:]:
            if expected * (share := share + counts[other] / size) <= most / 2:
                some.append(key_of(other))
        if some or at == len(others) - 1:
            yield Clause(every, some or [key_of(term)], most)
            return
        every, expected = [*every, key_of(term)], expected * counts[term] / size
