"""Notices a true figure that belongs to another year than the one asked about, in any language."""

import re
from collections.abc import Sequence

from hintgate.reward.grounding.details import details
from hintgate.reward.grounding.source import Sentence, Source

_YEAR = re.compile(r"(?<![\d.,$€£¥])(?:19|20)\d\d(?!\d|[.,]\d)")


def for_another_year(question: str, answer: Sequence[Sentence], source: Source) -> dict[int, str]:
    """A reason for each such sentence. One that names its own year misleads nobody."""
    asked, found = set(_YEAR.findall(question)), {}
    for at, claim in enumerate(answer if asked else []):
        figures = details(claim.words.text).numbers
        if figures and not _YEAR.search(claim.words.text):
            holding = [x for x in source.sentences if figures <= details(x.words.text).numbers]
            years = [set(_YEAR.findall(sentence.reading)) for sentence in holding]
            if years and all(some and some.isdisjoint(asked) for some in years):
                found[at] = f"The context gives this figure for {min(years[0])}, not {min(asked)}."
    return found
