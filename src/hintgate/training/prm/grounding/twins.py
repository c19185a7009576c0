"""Gives a fact a twin for another year or place, so that only the question tells them apart."""

from dataclasses import dataclass
from random import Random

from hintgate.training.prm.grounding import corruption

_PLACES = ("Norvale", "Belmora", "East Halden", "Castille", "Orwick")


@dataclass(frozen=True)
class Twin:
    question: str
    context: str
    wrong_answer: str
    """True of the twin, and so in the context."""


def twinned(question: str, sentence: str, answer: str, context: str, rng: Random) -> Twin | None:
    """`sentence` is the one of the context that holds the answer."""
    wrong = corruption.number(answer, answer, rng) or corruption.name(answer, answer, rng)
    if not wrong or answer not in sentence or sentence not in context:
        return None
    year = rng.randint(2012, 2030)
    ours, theirs = rng.choice([(year, year + rng.choice([-2, -1, 1, 2])), rng.sample(_PLACES, 2)])
    form = rng.choice(["{fact} in {which}.", "In {which}: {fact}.", "{fact} ({which})."])
    # The twin often leans on its neighbour, and says no more than what differs.
    twin = rng.choice([sentence.replace(answer, wrong), f"It is {wrong}"])
    pair = [
        form.format(fact=fact.rstrip("."), which=which)
        for fact, which in ((sentence, ours), (twin, theirs))
    ]
    return Twin(
        question=f"{question.rstrip('? ')} in {ours}?",
        context=context.replace(sentence, " ".join(rng.sample(pair, 2)), 1),
        wrong_answer=wrong,
    )
