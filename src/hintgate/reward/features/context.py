"""What the question asks and what the evidence covers: shared by all features of a grade."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hintgate.reward.scorer import Evidence, Passage
from hintgate.text.analysis import Analysis, Name, Weights, analyse
from hintgate.text.terms import is_latin

_WINDOW = 5


@dataclass(frozen=True)
class Parts:
    """A passage, analysed."""

    subject: tuple[str, ...]  # its title or last heading, less any qualifier in brackets
    heading: frozenset[str]
    opening: frozenset[str]
    everything: frozenset[str]
    body: Analysis


def root(term: str) -> str:
    """The term's first letters: coarser than a stem, so that "manager" meets "managed by"."""
    return term[:5] if term.isalpha() else term


def logits(evidence: Sequence[Evidence]) -> list[float]:
    """The cross-encoder's logits, for the passages that it has read."""
    return [item.signals.relevance for item in evidence if item.signals.relevance is not None]


def parts(passage: Passage) -> Parts:
    return _parts(passage.title, passage.section, passage.text)


@lru_cache(maxsize=2048)
def _parts(title: str, section: str, text: str) -> Parts:
    body, heading = analyse(text), analyse(f"{title} {section}").vocabulary
    subject = re.sub(r"\s*\(.*\)$", "", section.rpartition(" > ")[2] or title)
    return Parts(
        subject=tuple(analyse(subject).terms),
        heading=heading,
        opening=frozenset(body.terms[:8]),
        everything=heading | body.vocabulary,
        body=body,
    )


@dataclass(frozen=True)
class Mention:
    """Where the evidence names something that the question does not."""

    source: int  # which piece of evidence
    nearby: float  # how much of the question's wording stands just around it
    sentence: float  # and how much in its sentence
    introduced_by: str | None = None  # the question's term that comes right before it
    statement: str = ""  # its sentence


@dataclass(frozen=True)
class Lead:
    name: Name
    rarity: float
    mention: Mention


class Context:
    def __init__(
        self, question: str, rarity: Mapping[str, float], evidence: Sequence[Evidence]
    ) -> None:
        self.question = analyse(question)
        self.latin = is_latin(question)
        self.rarity = rarity
        self.evidence = evidence
        self.kept = [parts(item.passage) for item in evidence]
        self.seen = frozenset[str]().union(*(kept.everything for kept in self.kept))
        self.headings = frozenset[str]().union(*(kept.heading for kept in self.kept))
        self.asked = Weights(self.question.terms, rarity)
        self.gap = self.asked.without(self.seen)
        self.open_names = [name for name in self.question.names if not self._covers(name)]
        covered = (name for name in self.question.names if name not in self.open_names)
        # The evidence may use a word like "born" about the wrong person, so it stays wanted.
        self.rest = self.asked.without(self.headings.union(*(name.terms for name in covered)))
        self._by_root = {root(term): term for term in self.rest.of}
        self.leads = self._leads()

    def mention(self, phrase: Sequence[str]) -> Mention | None:
        """The most telling place where the evidence holds the phrase."""
        mentions = [
            self._mention(source, sentence, phrase)
            for source, kept in enumerate(self.kept)
            if phrase and kept.body.holds(phrase)
            for sentence in kept.body.sentences
            if sentence.holds(phrase)
        ]
        return max(mentions, key=lambda at: (at.nearby, at.sentence), default=None)

    def is_followed(self, lead: Lead) -> bool:
        """Whether some evidence is already about it."""
        return any((kept.heading | kept.opening).issuperset(lead.name.terms) for kept in self.kept)

    def has_led_on(self, source: int) -> bool:
        """Whether other evidence is already about something that this piece names."""
        others = (kept for at, kept in enumerate(self.kept) if at != source)
        return any(kept.subject and self.kept[source].body.holds(kept.subject) for kept in others)

    def _mention(self, source: int, sentence: Analysis, phrase: Sequence[str]) -> Mention:
        at = sentence.position(phrase) or 0
        before, after = (
            [self._by_root.get(root(term), "") for term in side[:_WINDOW]]
            for side in (sentence.terms[:at][::-1], sentence.terms[at + len(phrase) :])
        )
        nearby = sum(
            self.rest.of.get(term, 0.0) / (distance + lag)
            for side, lag in ((before, 1), (after, 2))
            for distance, term in enumerate(side)
        )
        share = self.asked.share_in(sentence.vocabulary)
        return Mention(source, nearby, share, before[0] or None if before else None, sentence.text)

    def _covers(self, name: Name) -> bool:
        return any(kept.everything.issuperset(name.terms) for kept in self.kept)

    def _leads(self) -> list[Lead]:
        """The names that the evidence brings in, most promising first."""
        leads: dict[tuple[str, ...], Lead] = {}
        for source, kept in enumerate(self.kept):
            subject = analyse(self.evidence[source].passage.title).names
            for name in (*subject, *kept.body.names):
                new = [term for term in name.terms if term not in self.asked.of]
                if new and name.terms not in leads:
                    rarity = sum(sorted(self.rarity.get(term, 0.5) for term in new)[-2:])
                    mention = self.mention(name.terms) or Mention(source, 0.0, 0.0)
                    leads[name.terms] = Lead(name, rarity, mention)
        return sorted(leads.values(), key=self._promise, reverse=True)

    def _promise(self, lead: Lead) -> float:
        mention = lead.mention
        return min(lead.rarity, 0.8) * (0.5 + 2 * mention.nearby + mention.sentence)
