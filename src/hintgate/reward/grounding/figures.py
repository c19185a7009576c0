"""Notices a true figure that is for another year, region or product than the one asked about."""

import re

from hintgate.reward.grounding.source import Sentence, Source
from hintgate.text.analysis import Analysis
from hintgate.text.details import details

_YEAR = re.compile(r"(?<![\d.,$€£¥])(?:19|20)\d\d(?!\d|[.,]\d)")


def wrong_scope_reason(question: Analysis, claim: Analysis, source: Source) -> str | None:
    """Why the claim's figure is for something else, if so. One that says what it is for passes."""
    figures = details(claim.text).numbers
    if not figures:
        return None
    holding = [line for line in source.sentences if figures <= details(line.words.text).numbers]
    if not holding:
        return None
    wrong_year = _for_another_year(question, claim, holding)
    return wrong_year or _for_another_name(question, claim, holding, source)


def _for_another_year(question: Analysis, claim: Analysis, holding: list[Sentence]) -> str | None:
    asked = set(_YEAR.findall(question.text))
    years = [set(_YEAR.findall(sentence.reading)) for sentence in holding]
    if asked and not _YEAR.search(claim.text) and all(years) and all(map(asked.isdisjoint, years)):
        return f"The context gives this figure for {min(years[0])}, not {min(asked)}."
    return None


def _for_another_name(
    question: Analysis, claim: Analysis, holding: list[Sentence], source: Source
) -> str | None:
    """The reason, if the context also has a figure in these units for the name asked about."""
    if any(question.vocabulary.isdisjoint(name.terms) for name in claim.certain_names):
        return None

    def has_another_name(sentence: Sentence) -> bool:
        heading = Analysis(sentence.section.rpartition(" > ")[2])
        names = [*sentence.words.certain_names, *heading.names]
        return any(question.vocabulary.isdisjoint(name.terms) for name in names)

    units = details(claim.text).units
    for name in question.certain_names if units and all(map(has_another_name, holding)) else []:
        named = [line for line in source.sentences if line.vocabulary.issuperset(name.terms)]
        rivals = (details(line.words.text) for line in named)
        has_rival = any(rival.numbers and units <= rival.units for rival in rivals)
        if has_rival and not any(line in holding for line in named):
            return f"The context gives another figure for {name.text}."
    return None
