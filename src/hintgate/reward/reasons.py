"""Says in words what moved a score, from the paths that its features took through the trees."""

from collections import defaultdict
from collections.abc import Mapping

_NOTICEABLE = 0.15  # of a logit

_QUOTED_TEXT = {
    "relevance": (
        "the quoted text addresses the question",
        "the quoted text does not closely address the question",
    ),
    "missing": (
        "the quoted text has the question's names and numbers",
        "the question has a name, number or word that the quoted text lacks",
    ),
}
# For each score and aspect of its features: the words for a rise, and for a fall.
_WORDS: dict[str, dict[str, tuple[str, str]]] = {
    "plan": {
        "query": ("its words are specific", "its words are too common, or in no document"),
        "gap": (
            "it asks for what the evidence lacks",
            "it asks for little that the evidence lacks",
        ),
        "lead": ("it follows a lead in the evidence", "it follows no promising lead"),
        "repeat": ("it breaks new ground", "it repeats an earlier search"),
        "state": ("more evidence is still needed", "little more is likely to be found"),
    },
    "search": {
        "retrieval": ("search ranks it high", "search ranks it low"),
        "hint": ("a hint's query found it", "no hint's query clearly found it"),
        "question": ("it has the question's words", "it lacks the question's words"),
        "gap": ("it covers what the evidence lacks", "it adds little that the evidence lacks"),
        "link": ("the evidence points to it", "the evidence does not point to it"),
        "repeat": ("it fits with the evidence", "it repeats the evidence or is unrelated to it"),
        "state": ("more evidence is still needed", "little more is likely to be found"),
        "relevance": ("it reads as relevant", "it does not read as relevant"),
    },
    "choice": {
        "verifier": (
            "a model that reads it finds the answer there",
            "a model that reads it doubts that the answer is there",
        ),
        "evidence": ("no further passage looks needed", "a further passage may be needed"),
        "rival": ("no other passage was found to answer", "another passage was found to answer"),
        "first": ("search ranks it high", "search ranks it low"),
        "relevance": ("it reads as relevant", "it does not read as relevant"),
        "coverage": ("it has the question's words", "it lacks the question's words"),
        "missing": (
            "the documents have the question's words",
            "some of the question's words are in no document",
        ),
        "form": ("it is long enough to answer", "it is short for an answer"),
    },
    "sufficiency": {
        "steps": ("the passages kept scored well", "the passages kept are few or weak"),
        "rivals": ("no other passage looks needed", "another passage may be needed"),
        "relevance": ("the evidence reads as relevant", "the evidence does not read as relevant"),
        "coverage": ("the question's words are covered", "the question's words are not covered"),
        "gap": ("nothing rare is missing", "a name or rare word is missing"),
        "loose": ("no lead is left open", "the evidence points to something not yet read"),
        "chain": ("the passages link up", "a link between passages is missing"),
        "question": ("the question looks simple", "the question looks to need more steps"),
    },
    "claim": {
        "wording": ("its words are in the context", "its words are not together in the context"),
        "novel": ("it adds no new words", "it has words that the context lacks"),
        "swap": ("no word is swapped", "a word differs from the source sentence"),
        "numbers": ("no number differs", "a number differs from the source"),
        "dates": ("no date differs", "a month or weekday differs from the source"),
        "units": ("no unit differs", "a unit differs from the source"),
        "names": ("no name differs", "a name differs from the source"),
        "negation": ("no negation differs", "a negation was added or dropped"),
        "inference": ("it follows from the source", "it does not clearly follow from the source"),
        "contradiction": ("the source does not contradict it", "the source seems to contradict it"),
        "shape": ("it claims little", "it claims much"),
    },
    "prose": {
        **_QUOTED_TEXT,
        "judge": ("the model judge passed it", "the model judge found a fault in it"),
        "wording": ("it keeps close to its passages", "it departs from its passages"),
        "contradiction": (
            "its passages do not contradict it",
            "its passages seem to contradict it",
        ),
        "numbers": ("its figures are in its passages", "it has a figure that its passages lack"),
        "coverage": (
            "its passages have the question's words",
            "its passages have few of the question's words",
        ),
        "evidence": ("search ranks its passages high", "search ranks its passages low"),
        "uncited": ("no other passage competes", "another passage may answer differently"),
    },
    "answer": {
        **_QUOTED_TEXT,
        "verifier": (
            "a model that reads the quoted text finds the answer there",
            "a model that reads the quoted text doubts that the answer is there",
        ),
        "reader": (
            "a second model finds an answer in the quoted text",
            "a second model is unsure that the quoted text answers the question",
        ),
        "agreement": (
            "a second model finds the same answer",
            "a second model does not clearly find the same answer",
        ),
        "answerable": (
            "a model that reads the evidence finds it enough",
            "a model that reads the evidence thinks it may not hold the answer",
        ),
        "reading": (
            "a model that reads the evidence settles on this answer",
            "a model that reads the evidence wavers between answers",
        ),
        "echo": (
            "the short answer adds to the question",
            "the short answer repeats the question or a heading",
        ),
        "form": (
            "the answer is of the kind asked for",
            "the answer's length or form is unusual for the question",
        ),
        "coverage": (
            "the question's wording stands near the answer",
            "little of the question's wording stands near the answer",
        ),
        "evidence": ("the evidence looks complete", "the evidence may be incomplete"),
        "chain": (
            "it is clear which passage settles the question",
            "it is unclear which passage settles the question",
        ),
    },
}


def reason(score: str, moved: Mapping[str, float]) -> str:
    """What spoke for and against a score. `moved` is how far each feature moved its logit."""
    sides = {"For": _strongest(score, moved, +1)[:2], "Against": doubts(score, moved)[:2]}
    sentences = [f"{side}: {'; '.join(words)}." for side, words in sides.items() if words]
    return " ".join(sentences) or "Nothing stands out."


def doubts(score: str, moved: Mapping[str, float]) -> list[str]:
    """What pulled the score down most, worst first."""
    return _strongest(score, moved, -1)[:3]


def _strongest(score: str, moved: Mapping[str, float], sign: int) -> list[str]:
    by_aspect: defaultdict[str, float] = defaultdict(float)
    for feature, contribution in moved.items():
        by_aspect[feature.partition(".")[0]] += sign * contribution
    ranked = sorted(by_aspect, key=lambda aspect: -by_aspect[aspect])
    return [_WORDS[score][aspect][sign < 0] for aspect in ranked if by_aspect[aspect] > _NOTICEABLE]
