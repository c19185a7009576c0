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
        """A draft that cites nothing rests on itself."""
        return "\n\n".join(cited.quote for cited in self.draft.citations) or self.draft.answer

    @cached_property
    def sentences(self) -> list[str]:
        return [sentence.words.text for sentence in self._source.sentences]

    @cached_property
    def used(self) -> list[str]:
        """The closest to each of the draft's own, in its order. All, if words cannot tell."""
        found = []
        for claim in claims(self.draft.answer):
            closest = self._source.sentences[self._source.premise(claim.words)[0]]
            if not closest.vocabulary.isdisjoint(claim.words.vocabulary):
                found.append(closest.words.text)
        return list(dict.fromkeys(found)) or self.sentences

    @cached_property
    def short(self) -> str | None:
        """The short answer, unless it is a yes or no, which stands in no sentence."""
        short = self.draft.short_answer
        return None if not short or opening_yes_no(short) else short

    @cached_property
    def answering(self) -> list[str]:
        """Those that hold the short answer."""
        return [text for text in self.used if self.short and contains(text, self.short)]

    @property
    def core(self) -> list[str]:
        return self.answering or self.used

    @cached_property
    def _source(self) -> Source:
        return Source(self.passage)
