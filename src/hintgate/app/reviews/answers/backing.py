"""Finds whether citations back a reviewer's words, which are otherwise for one asker only."""

import asyncio
import logging
import math
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from hintgate.app.reviews.answers.judging import judge_answer, passages_of
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.verdicts.sentences import check_each
from hintgate.errors import Unavailable
from hintgate.graph.agent import Agent
from hintgate.graph.policy import Citation
from hintgate.reward.grounding.source import Source, claims
from hintgate.reward.neural import Entailer
from hintgate.reward.scorer import Claim
from hintgate.text.analysis import analyse
from hintgate.text.answers import contains, normalise
from hintgate.text.digest import digest
from hintgate.text.terms import is_latin

log = logging.getLogger(__name__)

_REMEMBERED = 256
_ODDS = math.log(100)  # of being entailed against being contradicted


@dataclass(frozen=True)
class Backing:
    whole: bool | None
    """Whether every sentence is backed. None if the check or the judge is down."""
    useful: frozenset[int] = frozenset()
    """The positions of the citations that back some sentence."""


class BackingCheck:
    def __init__(
        self, agent: Agent, promoted: PromotedCheckpoint, entailer: Entailer | None
    ) -> None:
        """There is no `entailer` where the scorer is served apart."""
        self._entailer = entailer
        self._agent = agent
        self._promoted = promoted
        # So that a decision gets what its preview showed, and a judge is paid once.
        self._found: OrderedDict[str, Backing] = OrderedDict()

    async def of(self, question: str, answer: str, citations: Sequence[Citation]) -> Backing:
        if not citations:
            return Backing(False)
        key = digest(question, answer, *(cited.model_dump_json() for cited in citations))
        if known := self._found.get(key):
            return known
        try:
            found = await self._checked(question, answer, citations)
        except Unavailable as error:
            log.warning("A reviewer's answer could not be checked: %s", error.cause)
            return Backing(None)
        if found.whole is not None:
            self._found[key] = found
            if len(self._found) > _REMEMBERED:
                self._found.popitem(last=False)
        return found

    async def _checked(self, question: str, answer: str, citations: Sequence[Citation]) -> Backing:
        if not self._agent.policy.fluent:
            found = await self._by_sentence_check(answer, citations)
            cited = "\n\n".join(f"{one.title}: {one.quote}" for one in citations)
            adds = found.whole and await asyncio.to_thread(self._adds, question, answer, cited)
            return Backing(False, found.useful) if adds else found
        verdict = await judge_answer(self._agent, question, answer, passages_of(citations))
        if verdict.no_judge:
            return Backing(None, (await self._by_sentence_check(answer, citations)).useful)
        # "Get well soon" claims nothing, and is still not for others.
        whole = all(claim.verdict == "supported" and claim.source for claim in verdict.sentences)
        return Backing(whole, _quoted_for(verdict.sentences, citations))

    async def _by_sentence_check(self, answer: str, citations: Sequence[Citation]) -> Backing:
        await self._promoted.refresh()
        scorer = self._agent.scorer
        texts = [f"# {cited.title}\n\n{cited.quote}" for cited in citations]
        apart = [await check_each(scorer, answer, text) for text in texts]
        useful = {at for at, found in enumerate(apart) if any(map(_supported, found))}
        whole = all(any(map(_supported, same)) for same in zip(*apart, strict=True))
        if not whole and len(citations) > 1:  # a sentence may need two of them
            together = await check_each(scorer, answer, "\n\n".join(texts))
            if whole := all(map(_supported, together)):
                useful |= {
                    at
                    for same in zip(*apart, strict=True)
                    for at, claim in enumerate(same)
                    if claim.source and not any(map(_supported, same))
                }
        return Backing(whole, frozenset(useful))

    def _adds(self, question: str, answer: str, cited: str) -> bool:
        """The check passes a sentence that is mostly backed: "40 hours, and you were off sick"."""
        source, known = Source(cited), analyse(f"{question}\n{cited}").vocabulary
        pairs = []
        for sentence in claims(answer, cited):
            said = sentence.words
            if any(not known.issuperset(name.terms) for name in said.names):
                return True
            if not (self._entailer and is_latin(said.text)):
                if not known.issuperset(said.terms):
                    return True
            elif not contains(cited, said.text):
                pairs.append((source.reading(source.premise(said)), said.text))
        inferred = self._entailer.infer(pairs) if self._entailer and pairs else []
        return any(found.entails <= max(0, found.contradicts + _ODDS) for found in inferred)


def _supported(claim: Claim) -> bool:
    return claim.verdict == "supported"


def _quoted_for(sentences: Sequence[Claim], citations: Sequence[Citation]) -> frozenset[int]:
    def letters(text: str) -> str:
        return normalise(text).replace(" ", "")

    quoted = [letters(claim.source.text) for claim in sentences if claim.source]
    return frozenset(
        at
        for at, passage in enumerate(passages_of(citations))
        if any(words in letters(passage.under_heading(passage.text)) for words in quoted)
    )
