"""Does a quoted draft answer the question, and is its short answer sound?"""

import math

from hintgate.reward.features import UNKNOWN, Features, best_margins, flag, known, share
from hintgate.reward.features.context import logits, parts
from hintgate.reward.neural import Extraction
from hintgate.reward.reading import Reading
from hintgate.reward.scorer import CheckRequest
from hintgate.text.analysis import Analysis, Weights, analyse
from hintgate.text.answers import contains, opening_yes_no, token_f1
from hintgate.text.details import NEGATION


def answer_features(
    request: CheckRequest, extraction: Extraction | None, reading: Reading | None
) -> Features:
    """Features for whether the quotes answer, with or without the short answer."""
    cited = {passage.id for passage in request.cited}
    own = [item for item in request.evidence if item.passage.id in cited]
    scores = [item.score for item in own]
    first = next((item.signals for item in own if item.passage.id == request.cited[0].id), None)
    verified = [item.signals.verified for item in own if item.signals.verified is not None]
    generated = reading.answers[0][0] if reading and reading.answers else ""
    return {
        "verifier.first": known(first.verified if first else None),
        "verifier.best": max(verified, default=UNKNOWN),
        "relevance.best": max(logits(own), default=UNKNOWN),
        "relevance.dense": known(first.dense if first else None),
        "evidence.strongest": max(scores, default=UNKNOWN),
        "evidence.sum": sum(scores),
        "evidence.weakest": min(scores, default=UNKNOWN) if request.chained else UNKNOWN,
        "evidence.sufficiency": request.sufficiency,
        "chain.cited": len(request.cited),
        "chain.wants_yes_or_no": flag(request.chained, opening_yes_no(generated) is not None),
        **_reader(request, extraction),
        **_reading(request, reading),
        **_coverage(request),
        **_place_in_chain(request),
    }


def support_features(request: CheckRequest, answer: Features) -> Features:
    """Features for whether the short answer is sound: it is right, and it is all of the answer."""
    short, quote = request.short_answer or "", request.cited[0]
    vocabulary = analyse(short).vocabulary
    line = next((line for line in quote.text.splitlines() if short in line), "")
    return answer | {
        "echo.question": share(vocabulary, analyse(request.question).vocabulary),
        "echo.heading": share(vocabulary, parts(quote).heading),
        "form.words": len(short.split()),
        "form.has_number": float(bool(analyse(short).numbers)),
        "form.capitalised": float(short[:1].isupper()),
        "form.of_its_line": len(short) / len(line) if line else UNKNOWN,
        "form.lines": len(quote.text.splitlines()),
    }


def _place_in_chain(request: CheckRequest) -> Features:
    """Where the quote is in a chain. The usual mistake is to answer only the first step."""
    question, quote = analyse(request.question), parts(request.cited[0])
    answer = analyse(request.short_answer or "").terms
    chain = [item.passage for item in request.evidence] if request.chained else []
    others = [parts(passage) for passage in chain if passage.id != request.cited[0].id]
    applies = answer and others
    is_bridge = any((other.heading | other.opening).issuperset(answer) for other in others)
    leads_on = any(other.subject and quote.body.holds(other.subject) for other in others)
    led_to = any(other.body.holds(quote.subject) for other in others)
    return {
        "chain.answer_is_bridge": flag(applies, is_bridge),
        "chain.answer_elsewhere": flag(applies, any(other.body.holds(answer) for other in others)),
        "chain.quote_named": flag(others and quote.subject, question.holds(quote.subject)),
        "chain.quote_leads_on": flag(others, leads_on),
        "chain.quote_led_to": flag(others and quote.subject, led_to),
    }


def _reading(request: CheckRequest, reading: Reading | None) -> Features:
    """How much of the generative model's belief falls on this answer, in any wording."""
    answers = [(_agreement(request, text), p) for text, p in (reading.answers if reading else ())]
    agreeing = sum(share for agrees, share in answers if agrees >= 0.5)
    differing = max((share for agrees, share in answers if agrees < 0.5), default=0.0)
    row = {
        "reading.belief": agreeing,
        "reading.closeness": sum(agrees * share for agrees, share in answers),
        "reading.lead": agreeing / ((agreeing + differing) or 1),
        "answerable.belief": 1 - reading.refusal if reading else UNKNOWN,
    }
    return row if reading else dict.fromkeys(row, UNKNOWN)


def _agreement(request: CheckRequest, text: str) -> float:
    if request.short_answer:
        return token_f1(text, request.short_answer)
    return float(contains(request.cited[0].text, text))


def _reader(request: CheckRequest, extraction: Extraction | None) -> Features:
    """A second opinion, from a model that was trained to notice when there is no answer."""
    spans = extraction.spans if extraction else ()
    best, margin = spans[0] if spans else ("", UNKNOWN)
    agreement = [_agreement(request, text) for text, _ in spans]
    scored = [(agreement[at] >= 0.5, other) for at, (_, other) in enumerate(spans)]
    agreeing, differing = best_margins(scored)
    weights = [math.exp(other - margin) for _, other in spans]
    weighted = sum(agrees * weight for agrees, weight in zip(agreement, weights, strict=True))
    return {
        "reader.margin": margin,
        "reader.draft_margin": agreeing,
        "agreement.best": agreement[0] if best else UNKNOWN,
        "agreement.lead": agreeing - differing,
        "agreement.share": weighted / sum(weights) if spans else UNKNOWN,
    }


def _coverage(request: CheckRequest) -> Features:
    question, quote = analyse(request.question), parts(request.cited[0])
    asked = Weights(question.terms, request.rarity)
    cited = frozenset[str]().union(*(parts(passage).everything for passage in request.cited))
    answer = analyse(request.short_answer or "").terms
    holding = [sentence for sentence in quote.body.sentences if answer and sentence.holds(answer)]
    candidates = holding or quote.body.sentences or [quote.body]
    sentence = max(candidates, key=lambda sentence: asked.share_in(sentence.vocabulary))
    around = sentence.vocabulary | quote.heading
    sentences = [sentence, *quote.body.sentences]
    best = max(asked.share_in(other.vocabulary | quote.heading) for other in sentences)
    negated = bool(NEGATION.search(request.question)), bool(NEGATION.search(sentence.text))
    names = [cited.issuperset(name.terms) for name in question.names]
    return {
        "coverage.cited": asked.share_in(cited),
        "coverage.quote": asked.share_in(quote.everything),
        "coverage.sentence": asked.share_in(around),
        "coverage.sentence_behind": asked.share_in(around) - best,
        "coverage.pairs": share(question.pairs, sentence.pairs),
        "coverage.nearby": _nearby(asked, sentence, answer),
        "missing.rarest": max(asked.without(cited).of.values(), default=0.0),
        "missing.share": asked.absent,
        "missing.names": names.count(False),
        "missing.numbers": len(question.numbers - cited),
        "missing.numbers_nearby": len(question.numbers - around),
        "missing.negation": float(negated[0] and not negated[1]),
    }


def _nearby(asked: Weights, sentence: Analysis, answer: list[str]) -> float:
    at = sentence.position(answer) if answer else None
    if at is None:
        return UNKNOWN
    window = sentence.terms[max(0, at - 4) : at] + sentence.terms[at + len(answer) :][:4]
    return asked.share_in(frozenset(window))
