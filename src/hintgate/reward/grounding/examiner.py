"""Runs the check's models and computes its features. Training calls this too."""

from dataclasses import dataclass

from hintgate.reward.features import Features
from hintgate.reward.grounding.features import claim_features, reply_features
from hintgate.reward.grounding.source import Source
from hintgate.reward.neural import Entailer, Inference, Reader
from hintgate.text.analysis import Analysis
from hintgate.text.answers import normalise
from hintgate.text.terms import is_latin

_READER_CHARS = 1200


@dataclass(frozen=True)
class Examiner:
    entailer: Entailer
    reader: Reader

    def claim_rows(self, source: Source, claims: list[Analysis]) -> list[Features]:
        premises = [source.premise(claim) for claim in claims]
        # The entailment model reads English, and has nothing to add about a copied sentence.
        unclear = [
            at
            for at, claim in enumerate(claims)
            if is_latin(claim.text)
            and normalise(claim.text) != normalise(source.sentences[premises[at][0]].words.text)
        ]
        pairs = [(source.reading(premises[at]), claims[at].text) for at in unclear]
        inferred: dict[int, Inference] = dict(zip(unclear, self.entailer.infer(pairs), strict=True))
        inferences = [inferred.get(at) for at in range(len(claims))]
        return claim_features(source, claims, premises, inferences)

    def reply_rows(self, source: Source, question: str, claims: list[Analysis]) -> list[Features]:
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
        return [reply_features(source, asked, claim, extraction) for claim in claims]
