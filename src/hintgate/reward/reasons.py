"""Says in words what lowered a draft's score."""

from collections import defaultdict
from collections.abc import Mapping

_NOTICEABLE = 0.15  # of a logit

_DOUBTS = {
    "reader": "a second model is unsure that the quoted text answers the question",
    "agreement": "a second model does not clearly find the same answer",
    "relevance": "the quoted text does not closely address the question",
    "copy": "the short answer is not in the quoted text",
    "echo": "the short answer repeats the question or a heading",
    "form": "the answer is not of the kind that the question asks for",
    "kind": "answers to this kind of question are often wrong",
    "coverage": "little of the question's wording stands near the answer",
    "missing": "the question has a name, number or word that the quoted text lacks",
    "evidence": "the evidence may be incomplete",
    "chain": "it is unclear which passage settles the question",
}


def doubts(contributions: Mapping[str, float]) -> list[str]:
    """The aspects that pulled the score down most, worst first."""
    by_aspect: defaultdict[str, float] = defaultdict(float)
    for feature, contribution in contributions.items():
        by_aspect[feature.partition(".")[0]] += contribution
    worst = sorted(by_aspect, key=by_aspect.__getitem__)[:3]
    return [_DOUBTS[aspect] for aspect in worst if by_aspect[aspect] < -_NOTICEABLE]
