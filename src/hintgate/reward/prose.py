"""Scores a fluent draft: first by what is local, and again once a judge has read it."""

from collections.abc import Sequence
from dataclasses import dataclass

from hintgate.reward.disagreement import disagreement
from hintgate.reward.features import Features, known
from hintgate.reward.features.prose import judge_features, prose_features
from hintgate.reward.grounding.checker import Checker
from hintgate.reward.grounding.prose import check_prose
from hintgate.reward.grounding.source import claims as sentences_of
from hintgate.reward.reasons import doubts, reason
from hintgate.reward.scorer import CheckRequest, Observation, Prose, ScorerInfo, Verdict
from hintgate.reward.trees import Head
from hintgate.text.analysis import analyse

_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class ProseScorer:
    head: Head
    checker: Checker
    info: ScorerInfo

    def check(self, request: CheckRequest, prose: Prose, relevance: Sequence[float]) -> Verdict:
        claims = check_prose(self.checker, request.question, prose)
        row = prose_features(request, prose, claims, relevance, bool(disagreement(request)))
        checked = Verdict(support=0, answer=0, doubts=[], checkpoint=self.info.checkpoint)
        verdict = self._scored(checked.with_sentences(claims), row)
        sure = verdict.unsupported is None and verdict.answer >= self.info.thresholds.prose_sure
        sure = sure and self._leaves_nothing_unread(row) and _restates_every_sentence(prose)
        return verdict.model_copy(update={"sure": sure})

    def weigh(self, verdict: Verdict) -> Verdict:
        (observation,) = verdict.observed
        row = {name: known(value) for name, value in observation.features.items()}
        weighed = self._scored(verdict, row | judge_features(verdict.sentences, verdict.judgement))
        if verdict.checkpoint != self.info.checkpoint:  # then it is neither's score
            return weighed.model_copy(update={"checkpoint": ""})
        return weighed

    def _scored(self, verdict: Verdict, row: Features) -> Verdict:
        moved = self.head.explain(row)
        if verdict.judgement is None:
            moved = {name: by for name, by in moved.items() if not name.startswith("judge.")}
        scored = {
            "answer": self.head.predict([row])[0],
            "doubts": doubts("prose", moved),
            "reasons": verdict.reasons | {"answer": reason("prose", moved)},
            "observed": [Observation.of("prose", row)],
        }
        return verdict.model_copy(update=scored)

    def _leaves_nothing_unread(self, row: Features) -> bool:
        """Whether the draft restates the only relevant passage, which has the question's words.

        Local models cannot find an exception or a near miss, so there must be no room for one.
        """
        alone = row["uncited.best"] < self.info.thresholds.relevant and not row["uncited.disputes"]
        return alone and min(row["coverage.source_used"], row["coverage.cited"]) >= _NEARLY_ALL


def _restates_every_sentence(prose: Prose) -> bool:
    """Whether it restates each sentence of its sources. An exception may be only three words."""
    written = analyse(" ".join(statement.text for statement in prose.statements)).vocabulary
    sentences = (sentence for source in prose.sources for sentence in sentences_of(source.text))
    return all(
        len(written & sentence.vocabulary) >= _NEARLY_ALL * len(sentence.vocabulary)
        for sentence in sentences
    )
