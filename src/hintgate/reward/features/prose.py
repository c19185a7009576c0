"""Is a fluent draft right? From the sentence check, the search, and the judge if it was asked.

Every feature compares the draft with the documents, so that a writer's style tells nothing.
"""

from collections.abc import Sequence
from statistics import fmean

from hintgate.reward.features import UNKNOWN, Features, share
from hintgate.reward.features.context import parts
from hintgate.reward.scorer import CheckRequest, Claim, Judgement, Prose
from hintgate.text.analysis import Weights, analyse
from hintgate.text.answers import numbers

_JUDGE = ("backed", "uncontradicted", "answers", "unopposed", "complete")
_ANSWERS = {"answered": 1.0, "partly": -0.5, "unanswered": -1.0}


def prose_features(
    request: CheckRequest,
    prose: Prose,
    claims: Sequence[Claim],
    relevance: Sequence[float],
    disputed: bool,
) -> Features:
    """One row for the draft. `relevance` has the cited passages' logits, if they can be read."""
    question, answer = analyse(request.question), " ".join(claim.text for claim in claims)
    asked = Weights(question.terms, request.rarity)
    sources = [parts(source) for source in prose.sources]
    cited = frozenset[str]().union(*(source.everything for source in sources))
    body = frozenset[str]().union(*(source.body.vocabulary for source in sources))
    figures = numbers(" ".join(source.under_heading(source.text) for source in prose.sources))
    ids = {source.id for source in prose.sources}
    own = [item.score for item in request.evidence if item.passage.id in ids]
    others = [item.score for item in request.evidence if item.passage.id not in ids]
    return {
        "wording.weakest": min(claim.score for claim in claims),
        "wording.mean": fmean(claim.score for claim in claims),
        "wording.anywhere": share(analyse(answer).vocabulary - question.vocabulary, cited),
        "contradiction.found": float(any(claim.verdict == "contradicted" for claim in claims)),
        "numbers.absent": len(numbers(answer) - figures - numbers(request.question)),
        "relevance.cited": max(relevance, default=UNKNOWN),
        "coverage.cited": asked.share_in(cited),
        "coverage.source_used": share(body, analyse(answer).vocabulary),
        "missing.rarest": max(asked.without(cited).of.values(), default=0.0),
        "missing.names": sum(not cited.issuperset(name.terms) for name in question.names),
        "missing.numbers": len(question.numbers - cited),
        "evidence.source": max(own, default=UNKNOWN),
        "uncited.best": max(others, default=0.0),
        "uncited.disputes": float(disputed),
        **judge_features(claims, None),
    }


def judge_features(claims: Sequence[Claim], judgement: Judgement | None) -> Features:
    """The judge's findings: 1 for a pass and -1 for a fault. Unasked is 0, between the two."""
    if judgement is None:
        return {f"judge.{name}": 0.0 for name in _JUDGE}
    verdicts = [claim.verdict for claim in claims]
    kinds = {objection.kind for objection in judgement.objections}
    failed = sum(verdict != "supported" for verdict in verdicts) / len(verdicts)
    return {
        "judge.backed": -failed if failed else 1.0,
        "judge.uncontradicted": -1.0 if "contradicted" in verdicts else 1.0,
        "judge.answers": _ANSWERS[judgement.question],
        "judge.unopposed": -1.0 if "contradicts" in kinds else 1.0,
        "judge.complete": -1.0 if "limits" in kinds else 1.0,
    }
