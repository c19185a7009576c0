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
    ours = max(holding or sentences, key=lambda x: len(matched(quoted, x)), default=None)
    if ours is None:
        return None
    for passage in request.rivals:
        # Within one source, parallel sentences are a list of facts and not a dispute.
        others = parts(passage).body.sentences if passage.id != quoted.id else ()
        for theirs in others:
            if matched(passage, theirs) >= matched(quoted, ours) and _disputes(
                ours, theirs, answer
            ):
                return f'{passage.document_id} says "{theirs.text[:200]}"'
    return None


def _disputes(ours: Analysis, theirs: Analysis, answer: Analysis) -> bool:
    mine, other = details(ours.text), details(theirs.text)
    frames = [x.vocabulary - x.numbers - answer.vocabulary for x in (ours, theirs)]
    if len(frames[0] & frames[1]) < max(2, _SAME_STATEMENT * min(map(len, frames))):
        return False
    stated = details(answer.text or ours.text)
    if stated.numbers - other.numbers and other.numbers - mine.numbers:
        return True
    if stated.dates - other.dates and other.dates - mine.dates:
        return True
    if not answer.terms:
        return mine.negations != other.negations and frames[0] - {"not"} <= theirs.vocabulary
    new_names = any(ours.vocabulary.isdisjoint(name.terms) for name in theirs.names)
    return bool(answer.names and new_names and theirs.vocabulary.isdisjoint(answer.vocabulary))
