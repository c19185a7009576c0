"""Gives each sentence of an answer a verdict and its best source span."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hintgate.corpus.analysis import Analysis
from hintgate.corpus.answers import normalise
from hintgate.corpus.terms import is_latin
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.features import Features
from hintgate.reward.features.claim import claim_features, reply_features
from hintgate.reward.grounding.source import Sentence, Source, claims
from hintgate.reward.neural import Entailer, Inference, Reader
from hintgate.reward.reasons import reason
from hintgate.reward.scorer import Claim, Grounding, GroundingRequest, Span, Thresholds
from hintgate.reward.trees import Head

_REPLY_SENTENCES = 2  # a longer answer may rightly say more than was asked
_READER_CHARS = 1200


@dataclass(frozen=True)
class Examiner:
    """Computes the features. Training calls this too."""

    entailer: Entailer
    reader: Reader

    def claim_rows(self, source: Source, stated: list[Analysis]) -> list[Features]:
        premises = [source.premise(claim) for claim in stated]
        # The entailment model reads English, and has nothing to add about a copied sentence.
        unclear = [
            at
            for at, claim in enumerate(stated)
            if is_latin(claim.text)
            and normalise(claim.text) != normalise(source.sentences[premises[at][0]].words.text)
        ]
        pairs = [(source.reading(premises[at]), stated[at].text) for at in unclear]
        inferred: dict[int, Inference] = dict(zip(unclear, self.entailer.infer(pairs), strict=True))
        return claim_features(
            source, stated, premises, [inferred.get(x) for x in range(len(stated))]
        )

    def reply_rows(self, source: Source, question: str, stated: list[Analysis]) -> list[Features]:
        asked = Analysis(question)
        ranked = source.ranked(source.weights(asked.terms))[:8]
        # With their neighbours: an answer often stands in the sentence after the one that matches.
        nearby = [at + step for step in (0, 1, -1) for at in ranked] + list(range(12))
        chosen, room = [], _READER_CHARS
        for at in dict.fromkeys(at for at in nearby if 0 <= at < len(source.sentences)):
            if (length := len(source.sentences[at].words.text)) <= room:
                chosen.append(at)
                room -= length
        extraction = self.reader.extract(question, source.reading(chosen))
        return [reply_features(source, asked, claim, extraction) for claim in stated]


def ground(
    request: GroundingRequest,
    examiner: Examiner,
    heads: Mapping[HeadName, Head],
    thresholds: Thresholds,
) -> Grounding:
    source, sentences = Source(request.context), claims(request.answer)
    stated = [sentence.words for sentence in sentences]
    rows = examiner.claim_rows(source, stated)
    scores, conflicts = heads["claim"].predict(rows), heads["conflict"].predict(rows)
    reasons = [reason("claim", heads["claim"].explain(row)) for row in rows]
    backed = [score >= thresholds.supported for score in scores]

    question = request.question
    if question and is_latin(question) and all(backed) and len(stated) <= _REPLY_SENTENCES:
        replies = examiner.reply_rows(source, question, stated)
        fits = heads["reply"].predict(replies)
        if max(fits) < thresholds.replies:
            scores = [thresholds.supported * fit / thresholds.replies for fit in fits]
            reasons = [
                "It is in the context, but does not seem to answer the question. "
                + reason("answer", heads["reply"].explain(row))
                for row in replies
            ]
            conflicts = [0.0] * len(fits)

    judged = [
        Claim(
            **dict(_span(request.answer, sentence)),
            verdict=(
                "supported"
                if score >= thresholds.supported
                else "contradicted"
                if conflict >= 0.5
                else "undecided"
            ),
            score=score,
            source=_best_span(request.context, source, sentence.words),
            reason=why,
        )
        for sentence, score, conflict, why in zip(
            sentences, scores, conflicts, reasons, strict=True
        )
    ]
    return Grounding(
        grounded=all(claim.verdict == "supported" for claim in judged),
        score=math.prod(scores),
        sentences=judged,
    )


def _span(text: str, sentence: Sentence) -> Span:
    return Span(text=text[sentence.start : sentence.end], start=sentence.start, end=sentence.end)


def _best_span(context: str, source: Source, claim: Analysis) -> Span | None:
    best = source.sentences[source.premise(claim)[0]]
    return None if best.vocabulary.isdisjoint(claim.vocabulary) else _span(context, best)
