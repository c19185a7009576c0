"""Scores a draft that only quotes. A doubtful short answer is dropped, and the quote stands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hintgate.reward.belief import Meaning, belief
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.disagreement import disagreement
from hintgate.reward.features import Features
from hintgate.reward.features.draft import answer_features, support_features
from hintgate.reward.grounding.checker import Checker, scaled
from hintgate.reward.neural import Extraction, Models
from hintgate.reward.reading import Reading, read, sources
from hintgate.reward.reasons import doubts, reason
from hintgate.reward.scorer import CheckRequest, Observation, ScorerInfo, Verdict
from hintgate.reward.trees import Head
from hintgate.text.analysis import Weights, analyse, excerpt
from hintgate.text.terms import is_latin

SOUND = 0.8
"""The support score from which a short answer is shown."""

_READER_CHARS = 1300


@dataclass(frozen=True)
class QuoteScorer:
    heads: Mapping[HeadName, Head]
    score: Callable[[HeadName, Sequence[Features], Sequence[Sequence[str]]], list[float]]
    models: Models
    checker: Checker
    info: ScorerInfo

    def check(self, request: CheckRequest) -> Verdict:
        extraction, reading = self._second_opinions(request)
        cited = [[passage.id for passage in request.cited]]
        row = answer_features(request, extraction, reading)
        moved = self.heads["answer"].explain(row)
        reasons, observed = {"answer": reason("answer", moved)}, [Observation.of("answer", row)]
        support, entropy, shown = 1.0, None, request
        if request.short_answer:
            support_row = support_features(request, row)
            support = scaled(self.score("support", [support_row], cited)[0], SOUND)
            why = reason("answer", self.heads["support"].explain(support_row))
            if self.checker.sentences_of(request, support, why)[0].verdict == "supported":
                reasons["support"] = why
                observed.append(Observation.of("support", support_row))
            else:
                support, shown = 1.0, _without_short_answer(request)
            if request.wants_entropy and reading:
                entropy = belief(reading, Meaning(self.models.entailer, request.question)).entropy
        return Verdict(
            entropy=entropy,
            support=support,
            answer=self.score("answer", [row], cited)[0],
            doubts=doubts("answer", moved),
            disagreement=disagreement(request),
            sentences=self.checker.sentences_of(shown, support, reasons.get("support", "")),
            drops_short_answer=shown is not request,
            reasons=reasons,
            observed=observed,
            checkpoint=self.info.checkpoint,
        )

    def _second_opinions(self, request: CheckRequest) -> tuple[Extraction | None, Reading | None]:
        """Two more models' answers, for a short answer or a chain. Else the verifier is enough."""
        if not (is_latin(request.question) and (request.short_answer or request.chained)):
            return None, None
        wanted = analyse(f"{request.question} {request.short_answer or ''}").terms
        weights = Weights(wanted, request.rarity)
        # The answering quote goes last, as it would come last in a chain of reasoning.
        quoted = request.cited[::-1] if request.chained else request.cited[:1]
        room = _READER_CHARS // len(quoted)
        texts = (passage.under_heading(excerpt(passage.text, weights, room)) for passage in quoted)
        asked = Weights(analyse(request.question).terms, request.rarity)
        evidence = sources(request.evidence, request.chained)
        extraction = self.models.reader.extract(request.question, "\n".join(texts))
        return extraction, read(self.models.generator, request.question, evidence, asked)


def _without_short_answer(request: CheckRequest) -> CheckRequest:
    quote = request.answer.removeprefix(request.short_answer or "").lstrip("\n")
    return request.model_copy(update={"answer": quote, "short_answer": None})
