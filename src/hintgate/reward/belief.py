"""A model's answers in classes of equal meaning, and the entropy over them (InfoReasoner)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from hintgate.reward.neural import Entailer, Inference
from hintgate.reward.reading import Reading
from hintgate.reward.scorer import LIKELY
from hintgate.text.answers import normalise


class Meaning:
    """Two answers mean the same if each entails the other, with the question put before both."""

    def __init__(self, entailer: Entailer, question: str) -> None:
        self._entails = cache(
            lambda a, b: _entailed(*entailer.infer([(f"{question} {a}", f"{question} {b}")]))
        )

    def same(self, a: str, b: str) -> bool:
        return normalise(a) == normalise(b) or (self._entails(a, b) and self._entails(b, a))


@dataclass(frozen=True)
class Belief:
    classes: dict[str, float]
    """Each one's share, under its likeliest answer."""
    refusal: float = 0.0
    """The share of "unanswerable", which is one more class."""

    @property
    def entropy(self) -> float:
        """In nats."""
        shares = [*self.classes.values(), self.refusal]
        return max(0.0, -sum(share * math.log(share) for share in shares if share))

    def share_of(self, answers: Iterable[str], meaning: Meaning) -> float:
        matching = {x for answer in answers for x in self.classes if meaning.same(x, answer)}
        return sum(self.classes[x] for x in matching)


def belief(reading: Reading, meaning: Meaning) -> Belief:
    """The answers are a beam search's, so each counts by its probability and not by repeats."""
    total = reading.refusal + sum(weight for _, weight in reading.answers) or 1.0
    classes = _classes(reading.answers, meaning)
    return Belief({x: weight / total for x, weight in classes.items()}, reading.refusal / total)


def _classes(answers: Sequence[tuple[str, float]], meaning: Meaning) -> dict[str, float]:
    classes: dict[str, float] = {}
    for answer, weight in answers:
        first = next((x for x in classes if meaning.same(x, answer)), answer)
        classes[first] = classes.get(first, 0.0) + weight
    return classes


def _entailed(odds: Inference) -> bool:
    entails = math.exp(odds.entails)
    return entails / (1 + entails + math.exp(odds.contradicts)) > LIKELY
