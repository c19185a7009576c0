"""Does this passage answer this question, and not its neighbour?"""

import math
from collections.abc import Sequence

from hintgate.reward.features import UNKNOWN, Features, known, lead
from hintgate.reward.features.context import parts
from hintgate.reward.scorer import ChoiceRequest
from hintgate.text.analysis import Weights, analyse


def choice_features(request: ChoiceRequest, verified: Sequence[float | None]) -> list[Features]:
    """A row for each candidate. `verified` has the verifier's log-odds for those it has read."""
    asked = Weights(analyse(request.question).terms, request.rarity)
    scores = [candidate.score for candidate in request.candidates]
    relevance = [candidate.signals.relevance for candidate in request.candidates]
    best_verified = max((odds for odds in verified if odds is not None), default=UNKNOWN)
    rows = []
    for at, candidate in enumerate(request.candidates):
        passage = parts(candidate.passage)
        rows.append(
            {
                "verifier.odds": known(verified[at]),
                "verifier.lead": lead(verified, at),
                "rival.verified": best_verified if verified[at] is None else UNKNOWN,
                "first.score": candidate.score,
                "first.lead": lead(scores, at),
                "relevance.logit": known(relevance[at]),
                "relevance.lead": lead(relevance, at),
                "relevance.dense": known(candidate.signals.dense),
                "evidence.sufficiency": request.sufficiency,
                "coverage.passage": asked.share_in(passage.everything),
                "missing.absent": asked.absent,
                "form.length": math.log1p(len(passage.body.text.encode())),
            }
        )
    return rows
