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
_TIE_MARGIN = 0.03  # a sentence this near to the best is pointed to as well
_MAX_SENTENCES = 40


def may_be_the_same(
    embedder: Embedder, questions: tuple[str, str], drafts: tuple[Basis, Basis], fluent: bool
) -> bool:
    """Whether the two questions, which got these `drafts`, may be the same. Blocking."""
    old, new = drafts
    if questions[0] == questions[1] or script(questions[0]) != script(questions[1]):
        return True  # an embedder may know only one of two languages
    sentences = list(dict.fromkeys([*old.used, *new.used, *old.sentences]))[:_MAX_SENTENCES]
    vectors = np.array(embedder.embed([*questions, *sentences]))
    closeness, fits = vectors[0] @ vectors[1], vectors[:2] @ vectors[2:].T
    best = fits.max(axis=1, keepdims=True)
    if closeness >= _CLOSE:
        return True
    if max(closeness, best.min()) < _UNRELATED:
        return False
    if closeness < _NEAR and _ask_for_other_things(old.short, new.short):
        return False
    # A writer leads with what answers. A quote begins wherever its paragraph does.
    leads = [basis.answering or basis.used[: int(fluent)] for basis in drafts]
    pointed_to_by_both = (fits >= best - _TIE_MARGIN).all(axis=0)
    return bool(set(leads[0]) & set(leads[1]) or pointed_to_by_both.any())


def _ask_for_other_things(old: str | None, new: str | None) -> bool:
    """Whether the short answers share no term. Two figures may be one amount in two units."""
    if not (old and new) or (numbers(old) and numbers(new)):
        return False
    return set(terms(old)).isdisjoint(terms(new))
