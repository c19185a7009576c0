"""Gives each sentence of an answer a verdict and its best source span."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from hintgate.reward.checkpoint import HeadName
from hintgate.reward.features import Features
from hintgate.reward.grounding.examiner import Examiner
from hintgate.reward.grounding.features import whole_features
from hintgate.reward.grounding.figures import wrong_scope_reason
from hintgate.reward.grounding.source import Sentence, Source, claims, context_of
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
from hintgate.text.analysis import analyse
from hintgate.text.answers import contains
from hintgate.text.terms import is_latin

SHORT_ANSWER = 2
"""In sentences. A longer one may rightly say more than was asked, and is also judged as a whole."""

BY_RULE = 0.25  # the score of a sentence that a rule fails
COPIED = "It is copied from the source."
_Failure = Literal["contradicted", "undecided"]


@dataclass(frozen=True)
class Finding:
    score: float
    """On a scale where 0.5 is the checkpoint's threshold."""
    reason: str
    conflicts: bool = False
    restates: bool = False
    """It has most of a source sentence's words, so a difference between the two means something."""

    def about(self, span: Span, source: Source, sentence: Sentence) -> Claim:
        failed: _Failure = "contradicted" if self.conflicts else "undecided"
        return Claim(
            text=span.text,
            start=span.start,
            end=span.end,
            verdict="supported" if self.score >= LIKELY else failed,
            score=self.score,
            source=_best_span(source, sentence),
            reason=self.reason,
        )


@dataclass(frozen=True)
class Checker:
    examiner: Examiner
    heads: Mapping[HeadName, Head]
    thresholds: Thresholds

    def ground(self, request: GroundingRequest) -> Grounding:
        source, sentences = Source(request.context), claims(request.answer, request.context)
        findings, score = self.judge([(source, sentence) for sentence in sentences])
        question, short = request.question, len(sentences) <= SHORT_ANSWER
        if question and is_latin(question) and short and score >= LIKELY:
            rows = self.examiner.reply_rows(source, question, [claim.words for claim in sentences])
            unscaled = self.heads["reply"].predict(rows)
            fits = [scaled(fit, self.thresholds.replies) for fit in unscaled]
            if max(fits) < LIKELY:
                findings, score = list(map(self._off_topic, fits, rows)), max(fits)
        for at, sentence in enumerate(sentences):
            passing = question and findings[at].score >= LIKELY
            if passing and (
                why := wrong_scope_reason(analyse(question or ""), sentence.words, source)
            ):
                findings[at], score = Finding(BY_RULE, why), min(score, BY_RULE)
        judged = _claims(request.answer, sentences, findings, source)
        grounded = all(claim.verdict == "supported" for claim in judged)
        return Grounding(grounded=grounded, score=score, sentences=judged)

    def sentences_of(self, draft: CheckRequest, support: float, why: str) -> list[Claim]:
        """Checks each sentence against the quotes, except the short answer, which has `support`."""
        context = context_of(draft.cited)
        source, sentences = Source(context), claims(draft.answer, context)
        short = draft.short_answer
        leads = bool(short) and draft.answer.partition("\n")[0] == short
        if short and leads:
            sentences = [sentence for sentence in sentences if sentence.start >= len(short)]
        verbatim = [claim.words.text for quote in draft.quotes for claim in claims(quote, context)]
        findings, _ = self.judge([(source, sentence) for sentence in sentences], verbatim)
        if short and leads:
            sentences.insert(0, Sentence.of(short))
            other = wrong_scope_reason(analyse(draft.question), sentences[0].words, source)
            finding = Finding(min(support, BY_RULE), other) if other else Finding(support, why)
            findings.insert(0, finding)
        return _claims(draft.answer, sentences, findings, source)

    def backing(self, reasoning: Sequence[Reasoning], evidence: Sequence[Passage]) -> list[float]:
        """Each intermediate answer's support: it must be in a statement that the evidence backs."""
        context = context_of(evidence)
        written = {step.statement for step in reasoning if step.statement not in context}
        scores: dict[str, float] = {}
        if written:
            source = Source(context)
            for text in written:
                _, scores[text] = self.judge([(source, claim) for claim in claims(text, context)])
        return [
            scores.get(step.statement, 1.0)
            * (step.answer in step.statement or contains(step.statement, step.answer))
            for step in reasoning
        ]

    def judge(
        self, pairs: Sequence[tuple[Source, Sentence]], verbatim: Sequence[str] = ()
    ) -> tuple[list[Finding], float]:
        """A finding for each sentence against its source, and a score for them all."""
        uncopied = [
            at
            for at, (source, sentence) in enumerate(pairs)
            if sentence.words.text not in source.copies and sentence.words.text not in verbatim
        ]
        findings = [Finding(1.0, COPIED)] * len(pairs)
        if not uncopied:
            return findings, 1.0
        rows = [
            row
            for source, same in groupby(uncopied, key=lambda at: pairs[at][0])
            for row in self.examiner.claim_rows(source, [pairs[at][1].words for at in same])
        ]
        scores, conflicts = self.heads["claim"].predict(rows), self.heads["conflict"].predict(rows)
        for at, row, score, conflict in zip(uncopied, rows, scores, conflicts, strict=True):
            why = reason("claim", self.heads["claim"].explain(row))
            findings[at] = Finding(
                scaled(score, self.thresholds.supported), why, conflict >= LIKELY, _restates(row)
            )
            by_rule = _failed_by_rule(row, alone=len(uncopied) <= SHORT_ANSWER)
            if by_rule and by_rule.score < findings[at].score:
                findings[at] = by_rule
        weakest = min(uncopied, key=lambda at: findings[at].score)
        score = findings[weakest].score
        if len(uncopied) > SHORT_ANSWER:
            (whole,) = self.heads["whole"].predict([whole_features(rows, scores)])
            whole = scaled(whole, self.thresholds.grounded)
            if whole < LIKELY <= score:
                why = f"The answer strays, most of all here. {findings[weakest].reason}"
                findings[weakest] = Finding(whole, why)
            # Among many sentences one doubtful one is often a false alarm, so it counts by degrees.
            score = whole * math.sqrt(min(1.0, score / LIKELY))
        return findings, score

    def _off_topic(self, fit: float, row: Features) -> Finding:
        why = reason("answer", self.heads["reply"].explain(row))
        return Finding(
            fit, f"It is in the context, but does not seem to answer the question. {why}"
        )


def _restates(row: Features) -> bool:
    return min(row["wording.sentence"], row["shape.source_used"]) >= 0.7


def _failed_by_rule(row: Features, alone: bool) -> Finding | None:
    """A finding in two cases that judged answers teach poorly, being rare or seldom marked."""
    if _restates(row) and (row["negation.added"] or row["negation.dropped"]):
        return Finding(BY_RULE, "It is the source's sentence with a negation changed.", True, True)
    foreign = row["shape.content"] >= 3 and row["novel.share"] >= 0.75
    if alone and foreign and not row["inference.entails"] > 0:
        return Finding(BY_RULE, "Hardly any of its words are in the context.")
    return None


def scaled(score: float, threshold: float) -> float:
    """Moves the odds so that the threshold lands on a half."""
    good, bad = score * (1 - threshold), (1 - score) * threshold
    return good / (good + bad) if good + bad else 0.0


def _claims(
    answer: str, sentences: Sequence[Sentence], findings: Sequence[Finding], source: Source
) -> list[Claim]:
    pairs = zip(sentences, findings, strict=True)
    return [finding.about(_span(answer, sentence), source, sentence) for sentence, finding in pairs]


def _span(text: str, sentence: Sentence) -> Span:
    return Span(text=text[sentence.start : sentence.end], start=sentence.start, end=sentence.end)


def _best_span(source: Source, claim: Sentence) -> Span | None:
    best = source.sentences[source.premise(claim.words)[0]]
    unrelated = best.vocabulary.isdisjoint(claim.words.vocabulary)
    return None if unrelated else _span(source.whole.text, best)
