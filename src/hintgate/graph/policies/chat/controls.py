"""Invents one thing for each of the judge's three tasks, which an honest judge must catch."""

from dataclasses import dataclass
from random import Random
from typing import Self

from hintgate.reward.scorer import Passage

_SYLLABLES = ("dor", "vel", "ka", "mun", "tis", "bra", "lo", "sken", "ir", "pa")
_CLAIMS_AND_DENIALS = (
    ("This was first proposed by {} in {}.", "It is not true that {} proposed this in {}."),
    ("{} has kept a record of this since {}.", "{} has never kept a record, in {} or since."),
    ("An exception was granted to {} in {}.", "No exception was granted to {}, in {} or ever."),
)
_QUESTIONS = ("Where was {} born?", "What is the telephone number of {}?", "How tall is {}?")


@dataclass(frozen=True)
class Controls:
    sentence: str
    """A claim that no passage backs."""
    passage: Passage
    """It contradicts that sentence."""
    question: str
    """No sentence answers it."""

    @classmethod
    def drawn(cls, rng: Random) -> Self:
        name = " ".join("".join(rng.sample(_SYLLABLES, 2)).title() for _ in range(2))
        year = rng.randint(1950, 2015)
        claim, denial = (text.format(name, year) for text in rng.choice(_CLAIMS_AND_DENIALS))
        passage = Passage(id=denial, document_id="", title="Notes", section="", text=denial)
        return cls(claim, passage, rng.choice(_QUESTIONS).format(name))
