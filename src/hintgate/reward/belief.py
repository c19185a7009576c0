"""A model's answers in classes of equal meaning, and the entropy over them (InfoReasoner)."""

import math
from collections.abc import Iterable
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
    """Each class's share, keyed by its likeliest answer."""
    refusal: float = 0.0
    """The share of "unanswerable", which is one more class."""

    @property
    def entropy(self) -> float:
        """The entropy over the classes, in nats."""
        shares = [*self.classes.values(), self.refusal]
        return max(0.0, -sum(share * math.log(share) for share in shares if share))

    def share_of(self, answers: Iterable[str], meaning: Meaning) -> float:
        matching = {key for answer in answers for key in self.classes if meaning.same(key, answer)}
        return sum(self.classes[key] for key in matching)


def belief(reading: Reading, meaning: Meaning) -> Belief:
    """Groups the answers by meaning. They are a beam search's, so each counts by probability."""
    total = reading.refusal + sum(weight for _, weight in reading.answers) or 1.0
    classes: dict[str, float] = {}
    for answer, weight in reading.answers:
        first = next((key for key in classes if meaning.same(key, answer)), answer)
        classes[first] = classes.get(first, 0.0) + weight
    return Belief({key: weight / total for key, weight in classes.items()}, reading.refusal / total)


def _entailed(odds: Inference) -> bool:
    entails = math.exp(odds.entails)
    return entails / (1 + entails + math.exp(odds.contradicts)) > LIKELY
