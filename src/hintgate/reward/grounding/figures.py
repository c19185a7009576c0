"""Notices a true figure that is for another year, region or product than the one asked about."""

import re

from hintgate.reward.grounding.source import Sentence, Source
from hintgate.text.analysis import Analysis
from hintgate.text.details import details

_YEAR = re.compile(r"(?<![\d.,$€£¥])(?:19|20)\d\d(?!\d|[.,]\d)")


def misplaced(question: Analysis, claim: Analysis, source: Source) -> str | None:
    """Why, if so. A sentence that says what its figure is for misleads nobody."""
    figures = details(claim.text).numbers
    if not figures:
        return None
    holding = [x for x in source.sentences if figures <= details(x.words.text).numbers]
    if not holding:
        return None
    return _for_another_year(question, claim, holding) or _for_another_name(
        question, claim, holding, source
    )


def _for_another_year(question: Analysis, claim: Analysis, holding: list[Sentence]) -> str | None:
    asked = set(_YEAR.findall(question.text))
    years = [set(_YEAR.findall(sentence.reading)) for sentence in holding]
    if asked and not _YEAR.search(claim.text) and all(x and x.isdisjoint(asked) for x in years):
        return f"The context gives this figure for {min(years[0])}, not {min(asked)}."
    return None


def _for_another_name(
    question: Analysis, claim: Analysis, holding: list[Sentence], source: Source
) -> str | None:
    """The context must also give a figure in the same units for the name that was asked about."""
    if any(question.vocabulary.isdisjoint(name.terms) for name in claim.certain_names):
        return None

    def has_another_name(sentence: Sentence) -> bool:
        names = [
            *sentence.words.certain_names,
            *Analysis(sentence.section.rpartition(" > ")[2]).names,
        ]
        return any(question.vocabulary.isdisjoint(name.terms) for name in names)

    units = details(claim.text).units
    for name in question.certain_names if units and all(map(has_another_name, holding)) else []:
        named = [x for x in source.sentences if x.vocabulary.issuperset(name.terms)]
        rivals = (details(x.words.text) for x in named)
        if not any(x in holding for x in named) and any(
            x.numbers and units <= x.units for x in rivals
        ):
            return f"The context gives another figure for {name.text}."
    return None
