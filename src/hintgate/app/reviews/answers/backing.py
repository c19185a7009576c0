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

_CACHE_SIZE = 256
_ODDS = math.log(100)  # of being entailed against being contradicted


@dataclass(frozen=True)
class Backing:
    whole: bool | None
    """Whether every sentence is backed. None if the check or the judge is unavailable."""
    useful: frozenset[int] = frozenset()
    """The positions of the citations that back some sentence."""


class BackingCheck:
    def __init__(
        self, agent: Agent, promoted: PromotedCheckpoint, entailer: Entailer | None
    ) -> None:
        """There is no `entailer` where the scorer is a separate service."""
        self._entailer = entailer
        self._agent = agent
        self._promoted = promoted
        # So that a decision gets what its preview showed, and a judge is paid once.
        self._cache: OrderedDict[str, Backing] = OrderedDict()

    async def of(self, question: str, answer: str, citations: Sequence[Citation]) -> Backing:
        if not citations:
            return Backing(False)
        key = digest(question, answer, *(cited.model_dump_json() for cited in citations))
        if cached := self._cache.get(key):
            return cached
        try:
            backing = await self._check(question, answer, citations)
        except Unavailable as error:
            log.warning("A reviewer's answer could not be checked: %s", error.cause)
            return Backing(None)
        if backing.whole is not None:
            self._cache[key] = backing
            if len(self._cache) > _CACHE_SIZE:
                self._cache.popitem(last=False)
        return backing

    async def _check(self, question: str, answer: str, citations: Sequence[Citation]) -> Backing:
        if not self._agent.policy.fluent:
            backing = await self._by_sentence_check(answer, citations)
            cited = "\n\n".join(f"{source.title}: {source.quote}" for source in citations)
            if backing.whole and await asyncio.to_thread(self._adds_claim, question, answer, cited):
                return Backing(False, backing.useful)
            return backing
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
        by_citation = [await check_each(scorer, answer, text) for text in texts]
        useful = {at for at, checked in enumerate(by_citation) if any(map(_supported, checked))}
        by_sentence = zip(*by_citation, strict=True)
        unbacked = [sentence for sentence in by_sentence if not any(map(_supported, sentence))]
        whole = not unbacked
        if unbacked and len(citations) > 1:  # a sentence may need two of them
            together = await check_each(scorer, answer, "\n\n".join(texts))
            if whole := all(map(_supported, together)):
                for sentence in unbacked:
                    useful |= {at for at, claim in enumerate(sentence) if claim.source}
        return Backing(whole, frozenset(useful))

    def _adds_claim(self, question: str, answer: str, cited: str) -> bool:
        """Whether it adds a clause, which the check misses: "40 hours, and you were off sick"."""
        source, known = Source(cited), analyse(f"{question}\n{cited}").vocabulary
        pairs = []
        for sentence in claims(answer, cited):
            words = sentence.words
            if any(not known.issuperset(name.terms) for name in words.names):
                return True
            if not (self._entailer and is_latin(words.text)):
                if not known.issuperset(words.terms):
                    return True
            elif not contains(cited, words.text):
                pairs.append((source.reading(source.premise(words)), words.text))
        inferred = self._entailer.infer(pairs) if self._entailer and pairs else []
        return any(result.entails <= max(0, result.contradicts + _ODDS) for result in inferred)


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
