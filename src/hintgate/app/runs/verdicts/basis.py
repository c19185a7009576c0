"""Finds the source sentences that a draft rests on. They stay the same when its prose does not."""

from dataclasses import dataclass
from functools import cached_property

from hintgate.graph.policy import Draft
from hintgate.reward.grounding.source import Source, claims
from hintgate.text.answers import contains, opening_yes_no


@dataclass(frozen=True)
class Basis:
    draft: Draft

    @cached_property
    def passage(self) -> str:
        """The draft's quotes, or its own text if it cites nothing."""
        return "\n\n".join(cited.quote for cited in self.draft.citations) or self.draft.answer

    @cached_property
    def sentences(self) -> list[str]:
        return [sentence.words.text for sentence in self._source.sentences]

    @cached_property
    def used(self) -> list[str]:
        """The closest source sentence to each of the draft's, or all if none shares a word."""
        matches = []
        for claim in claims(self.draft.answer):
            closest = self._source.sentences[self._source.premise(claim.words)[0]]
            if not closest.vocabulary.isdisjoint(claim.words.vocabulary):
                matches.append(closest.words.text)
        return list(dict.fromkeys(matches)) or self.sentences

    @cached_property
    def short(self) -> str | None:
        """The short answer, unless it is a yes or no, which no sentence contains."""
        short = self.draft.short_answer
        return None if not short or opening_yes_no(short) else short

    @cached_property
    def answering(self) -> list[str]:
        """The used sentences that contain the short answer."""
        return [text for text in self.used if self.short and contains(text, self.short)]

    @property
    def core(self) -> list[str]:
        return self.answering or self.used

    @cached_property
    def _source(self) -> Source:
        return Source(self.passage)
