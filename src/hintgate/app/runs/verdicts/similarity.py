"""Tells a plainly different question from a rewording, where both drew the same sentences.

It errs towards a rewording, which costs only a review. Closeness alone would not do: "sick note
rules" is as far from "When do I need a doctor's note?" as from a question about sick pay. Which
sentence of the passage each question points to tells them apart. `benchmarks/rewordings.py`
measures the limits below.
"""

import numpy as np

from hintgate.app.runs.verdicts.basis import Basis
from hintgate.corpus.index import Embedder
from hintgate.text.answers import numbers
from hintgate.text.terms import script, terms

_CLOSE = 0.55
_NEAR = 0.45
_UNRELATED = 0.25
_AS_GOOD = 0.03  # a sentence this near to the best is pointed to as well
_MOST_SENTENCES = 40


def may_be_the_same(
    embedder: Embedder, questions: tuple[str, str], drafts: tuple[Basis, Basis], fluent: bool
) -> bool:
    """`drafts` are those that the questions got. Blocking."""
    one, other = drafts
    if questions[0] == questions[1] or script(questions[0]) != script(questions[1]):
        return True  # an embedder may know only one of two languages
    sentences = list(dict.fromkeys([*one.used, *other.used, *one.sentences]))[:_MOST_SENTENCES]
    vectors = np.array(embedder.embed([*questions, *sentences]))
    closeness, fits = vectors[0] @ vectors[1], vectors[:2] @ vectors[2:].T
    best = fits.max(axis=1, keepdims=True)
    if closeness >= _CLOSE:
        return True
    if max(closeness, best.min()) < _UNRELATED:
        return False
    if closeness < _NEAR and _ask_for_other_things(one.short, other.short):
        return False
    # A writer leads with what answers. A quote begins wherever its paragraph does.
    leads = [basis.answering or basis.used[: int(fluent)] for basis in drafts]
    pointed_to_by_both = (fits >= best - _AS_GOOD).all(axis=0)
    return bool(set(leads[0]) & set(leads[1]) or pointed_to_by_both.any())


def _ask_for_other_things(one: str | None, other: str | None) -> bool:
    """By their short answers. Two figures may be one amount in two units."""
    if not (one and other) or (numbers(one) and numbers(other)):
        return False
    return set(terms(one)).isdisjoint(terms(other))
