import math

import pytest

from hintgate.reward.belief import Meaning, belief
from hintgate.reward.neural import Inference
from hintgate.reward.reading import Reading


class Entails:
    """Only these pairs of answers, and only with the question put before both."""

    def __init__(self, *pairs, odds=(2, -2)):
        self.pairs, self.odds = {(f"Where? {a}", f"Where? {b}") for a, b in pairs}, odds

    def infer(self, pairs):
        return [
            Inference(*self.odds) if pair in self.pairs else Inference(-2, -2) for pair in pairs
        ]


BOTH_WAYS = (("NYC", "New York"), ("New York", "NYC"))


def test_answers_share_a_class_only_if_each_entails_the_other():
    meaning = Meaning(Entails(*BOTH_WAYS, ("Brooklyn", "New York")), "Where?")
    answers = [("New York", 0.2), ("Brooklyn", 0.1), ("NYC", 0.1), ("new york.", 0.1)]
    held = belief(Reading(answers, 0.3, None), meaning)
    assert held.classes == pytest.approx({"New York": 0.5, "Brooklyn": 0.125})
    assert held.refusal == pytest.approx(0.375)
    assert held.entropy == pytest.approx(
        0.5 * math.log(2) + 0.125 * math.log(8) + 0.375 * math.log(8 / 3)
    )
    assert held.share_of(["NYC", "New York"], meaning) == pytest.approx(0.5)


def test_entailment_must_be_likelier_than_both_other_labels_together():
    # Odds of e : 1 : e make entailment 0.42 likely.
    assert not Meaning(Entails(*BOTH_WAYS, odds=(1, 1)), "Where?").same("NYC", "New York")


def test_one_meaning_in_many_words_has_no_entropy():
    meaning = Meaning(Entails(*BOTH_WAYS), "Where?")
    assert belief(Reading([("NYC", 0.3), ("New York", 0.3)], 0, None), meaning).entropy == 0
