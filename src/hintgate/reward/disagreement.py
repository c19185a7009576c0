"""Notices when another source makes the same statement with a different answer in it."""

from hintgate.reward.features.context import parts
from hintgate.reward.scorer import CheckRequest, Passage
from hintgate.text.analysis import Analysis, analyse
from hintgate.text.details import details

_SAME_STATEMENT = 0.6  # of the shorter sentence's words, leaving out the answers


def disagreement(request: CheckRequest) -> str | None:
    """The rival statement, unless something in the question tells the two apart."""
    asked, quoted = analyse(request.question).vocabulary, request.cited[0]
    # The passages that led here tell them apart as well as the question does.
    earlier = request.cited[1:] if request.chained or request.prose else []
    led_here = frozenset[str]().union(*(parts(passage).everything for passage in earlier))
    asked |= led_here & parts(quoted).heading
    answer = analyse(request.short_answer or "")

    def matched(passage: Passage, sentence: Analysis) -> frozenset[str]:
        return asked & (parts(passage).heading | sentence.vocabulary)

    sentences = parts(quoted).body.sentences
    holding = [sentence for sentence in sentences if answer.terms and sentence.holds(answer.terms)]
    claim = max(holding or sentences, key=lambda text: len(matched(quoted, text)), default=None)
    if claim is None:
        return None
    for passage in request.rivals:
        # Within one source, parallel sentences are a list of facts and not a dispute.
        others = parts(passage).body.sentences if passage.id != quoted.id else ()
        for rival in others:
            fits_as_well = matched(passage, rival) >= matched(quoted, claim)
            if fits_as_well and _disputes(claim, rival, answer):
                return f'{passage.document_id} says "{rival.text[:200]}"'
    return None


def _disputes(claim: Analysis, rival: Analysis, answer: Analysis) -> bool:
    in_claim, in_rival = details(claim.text), details(rival.text)
    frames = [text.vocabulary - text.numbers - answer.vocabulary for text in (claim, rival)]
    if len(frames[0] & frames[1]) < max(2, _SAME_STATEMENT * min(map(len, frames))):
        return False
    in_answer = details(answer.text or claim.text)
    if in_answer.numbers - in_rival.numbers and in_rival.numbers - in_claim.numbers:
        return True
    if in_answer.dates - in_rival.dates and in_rival.dates - in_claim.dates:
        return True
    if not answer.terms:
        return in_claim.negations != in_rival.negations and frames[0] - {"not"} <= rival.vocabulary
    new_names = any(claim.vocabulary.isdisjoint(name.terms) for name in rival.names)
    return bool(answer.names and new_names and rival.vocabulary.isdisjoint(answer.vocabulary))
