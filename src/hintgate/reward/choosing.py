"""Chooses among the best passages. The costly verifier reads two at a time, and stops when sure."""

from hintgate.reward.features.choice import choice_features
from hintgate.reward.neural import CrossEncoder
from hintgate.reward.scorer import LIKELY, ChoiceRequest
from hintgate.reward.trees import Head
from hintgate.text.terms import is_latin

_AT_ONCE = 2
_MAX_READ = 4
_SECOND_FLOOR = 0.03  # of the search score: a second pass runs beside the first, so it costs little
_LATER_FLOOR = 0.08


def verified(request: ChoiceRequest, verifier: CrossEncoder, head: Head) -> list[float | None]:
    """The verifier's log-odds for each candidate, or None for one that was not worth reading."""
    candidates = request.candidates
    odds = [candidate.signals.verified for candidate in candidates]
    best = candidates[:_MAX_READ] if is_latin(request.question) else []
    legible = [at for at, candidate in enumerate(best) if is_latin(candidate.passage.text)]
    while True:
        if any(value is not None for value in odds):
            if max(head.predict(choice_features(request, odds))) >= LIKELY:
                return odds
            close = [at for at in legible if candidates[at].score >= _LATER_FLOOR]
        else:
            close = [at for at in legible if not at or candidates[at].score >= _SECOND_FLOOR]
        unread = [at for at in close if odds[at] is None][:_AT_ONCE]
        if not unread:
            return odds
        pairs = [(request.question, candidates[at].passage.whole) for at in unread]
        for at, value in zip(unread, verifier.relevance(pairs), strict=True):
            odds[at] = value
