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
    """Adds to the context a twin of `sentence`, which holds the answer. None if it cannot."""
    wrong = corruption.number(answer, answer, rng) or corruption.name(answer, answer, rng)
    if not wrong or answer not in sentence or sentence not in context:
        return None
    year = rng.randint(2012, 2030)
    asked, other = rng.choice([(year, year + rng.choice([-2, -1, 1, 2])), rng.sample(_PLACES, 2)])
    form = rng.choice(["{fact} in {which}.", "In {which}: {fact}.", "{fact} ({which})."])
    # The twin often relies on the sentence beside it, and states only what differs.
    twin = rng.choice([sentence.replace(answer, wrong), f"It is {wrong}"])
    facts = ((sentence, asked), (twin, other))
    pair = [form.format(fact=fact.rstrip("."), which=which) for fact, which in facts]
    return Twin(
        question=f"{question.rstrip('? ')} in {asked}?",
        context=context.replace(sentence, " ".join(rng.sample(pair, 2)), 1),
        wrong_answer=wrong,
    )
