"""Gives each sentence of an answer a verdict and its best source span."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hintgate.corpus.analysis import analyse
from hintgate.corpus.answers import contains
from hintgate.corpus.terms import is_latin
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.features import Features
from hintgate.reward.features.claim import whole_features
from hintgate.reward.grounding.examiner import Examiner
from hintgate.reward.grounding.figures import misplaced
from hintgate.reward.grounding.source import Sentence, Source, claims
from hintgate.reward.reasons import reason
from hintgate.reward.scorer import (
    LIKELY,
    CheckRequest,
    Claim,
    Grounding,
    GroundingRequest,
    Passage,
    Reasoning,
    Span,
    Thresholds,
)
from hintgate.reward.trees import Head

SHORT_ANSWER = 2
"""In sentences. A longer one may rightly say more than was asked, and is also judged as a whole."""

_BY_RULE = 0.25  # the score of a sentence that a rule fails
_COPIED = "It is copied from the source."


@dataclass(frozen=True)
class _Finding:
    score: float
    """On a scale where 0.5 is the checkpoint's threshold."""
    reason: str
    conflicts: bool = False


@dataclass(frozen=True)
class Checker:
    examiner: Examiner
    heads: Mapping[HeadName, Head]
    thresholds: Thresholds

    def ground(self, request: GroundingRequest) -> Grounding:
        source, sentences = Source(request.context), claims(request.answer, request.context)
        findings, score = self._judge(source, sentences)
        question, short = request.question, len(sentences) <= SHORT_ANSWER
        if question and is_latin(question) and short and score >= LIKELY:
            rows = self.examiner.reply_rows(source, question, [x.words for x in sentences])
            fits = [_scaled(x, self.thresholds.replies) for x in self.heads["reply"].predict(rows)]
            if max(fits) < LIKELY:
                findings, score = list(map(self._beside_the_point, fits, rows)), max(fits)
        for at, sentence in enumerate(sentences):
            passing = question and findings[at].score >= LIKELY
            if passing and (why := misplaced(analyse(question or ""), sentence.words, source)):
                findings[at], score = _Finding(_BY_RULE, why), min(score, _BY_RULE)
        judged = _claims(request.answer, sentences, findings, source)
        grounded = all(claim.verdict == "supported" for claim in judged)
        return Grounding(grounded=grounded, score=score, sentences=judged)

    def sentences_of(self, draft: CheckRequest, support: float, why: str) -> list[Claim]:
        """The short answer has the draft's support; the rest must follow from the quotes."""
        context = _context(draft.cited)
        source, sentences = Source(context), claims(draft.answer, context)
        short = draft.short_answer
        leads = bool(short) and draft.answer.partition("\n")[0] == short
        if short and leads:
            sentences = [x for x in sentences if x.start >= len(short)]
        verbatim = [x.words.text for quote in draft.quotes for x in claims(quote, context)]
        findings, _ = self._judge(source, sentences, verbatim)
        if short and leads:
            sentences.insert(0, Sentence.of(short))
            other = misplaced(analyse(draft.question), sentences[0].words, source)
            findings.insert(
                0, _Finding(min(support, _BY_RULE), other) if other else _Finding(support, why)
            )
        return _claims(draft.answer, sentences, findings, source)

    def backing(self, reasoning: Sequence[Reasoning], evidence: Sequence[Passage]) -> list[float]:
        """An intermediate answer must be in its statement, and that must follow from these."""
        context = _context(evidence)
        written = {x.statement for x in reasoning if x.statement not in context}
        source = Source(context) if written else None
        scores = {x: self._judge(source, claims(x, context))[1] for x in written} if source else {}
        return [
            scores.get(x.statement, 1.0)
            * (x.answer in x.statement or contains(x.statement, x.answer))
            for x in reasoning
        ]

    def _judge(
        self, source: Source, sentences: Sequence[Sentence], verbatim: Sequence[str] = ()
    ) -> tuple[list[_Finding], float]:
        """A finding for each sentence, and a score for them all."""
        copies = source.copies | set(verbatim)
        own = [at for at, sentence in enumerate(sentences) if sentence.words.text not in copies]
        findings = [_Finding(1.0, _COPIED)] * len(sentences)
        if not own:
            return findings, 1.0
        rows = self.examiner.claim_rows(source, [sentences[at].words for at in own])
        scores, conflicts = self.heads["claim"].predict(rows), self.heads["conflict"].predict(rows)
        for at, row, score, conflict in zip(own, rows, scores, conflicts, strict=True):
            why = reason("claim", self.heads["claim"].explain(row))
            findings[at] = _Finding(
                _scaled(score, self.thresholds.supported), why, conflict >= LIKELY
            )
            plain = _plainly_wrong(row, alone=len(own) <= SHORT_ANSWER)
            if plain and plain.score < findings[at].score:
                findings[at] = plain
        weakest = min(own, key=lambda at: findings[at].score)
        score = findings[weakest].score
        if len(own) > SHORT_ANSWER:
            (whole,) = self.heads["whole"].predict([whole_features(rows, scores)])
            whole = _scaled(whole, self.thresholds.grounded)
            if whole < LIKELY <= score:
                why = f"The answer strays, most of all here. {findings[weakest].reason}"
                findings[weakest] = _Finding(whole, why)
            # Among many sentences one doubtful one is often a false alarm, so it counts by degrees.
            score = whole * math.sqrt(min(1.0, score / LIKELY))
        return findings, score

    def _beside_the_point(self, fit: float, row: Features) -> _Finding:
        why = reason("answer", self.heads["reply"].explain(row))
        return _Finding(
            fit, f"It is in the context, but does not seem to answer the question. {why}"
        )


def _plainly_wrong(row: Features, alone: bool) -> _Finding | None:
    """Two cases that judged answers teach poorly: they are rare in them, or seldom marked."""
    same_words = min(row["wording.sentence"], row["shape.source_used"]) >= 0.7
    if same_words and (row["negation.added"] or row["negation.dropped"]):
        return _Finding(_BY_RULE, "It is the source's sentence with a negation changed.", True)
    foreign = row["shape.content"] >= 3 and row["novel.share"] >= 0.75
    if alone and foreign and not row["inference.entails"] > 0:
        return _Finding(_BY_RULE, "Hardly any of its words are in the context.")
    return None


def _scaled(score: float, threshold: float) -> float:
    """Moves the odds so that the threshold lands on a half."""
    good, bad = score * (1 - threshold), (1 - score) * threshold
    return good / (good + bad) if good + bad else 0.0


def _context(passages: Sequence[Passage]) -> str:
    return "\n\n".join(f"# {x.heading}\n\n{x.text}" if x.heading else x.text for x in passages)


def _claims(
    answer: str, sentences: Sequence[Sentence], findings: Sequence[_Finding], source: Source
) -> list[Claim]:
    return [
        Claim(
            **dict(_span(answer, sentence)),
            verdict=(
                "supported"
                if found.score >= LIKELY
                else "contradicted"
                if found.conflicts
                else "undecided"
            ),
            score=found.score,
            source=_best_span(source, sentence),
            reason=found.reason,
        )
        for sentence, found in zip(sentences, findings, strict=True)
    ]


def _span(text: str, sentence: Sentence) -> Span:
    return Span(text=text[sentence.start : sentence.end], start=sentence.start, end=sentence.end)


def _best_span(source: Source, claim: Sentence) -> Span | None:
    best = source.sentences[source.premise(claim.words)[0]]
    unrelated = best.vocabulary.isdisjoint(claim.words.vocabulary)
    return None if unrelated else _span(source.whole.text, best)
