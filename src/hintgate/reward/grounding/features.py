"""Does the context back this sentence, and does the sentence answer the question?"""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby
from statistics import fmean

from hintgate.reward.features import UNKNOWN, Features, best_margins, share
from hintgate.reward.features.context import root
from hintgate.reward.grounding.source import Source
from hintgate.reward.neural import Extraction, Inference
from hintgate.text.analysis import Analysis
from hintgate.text.answers import contains, normalise, token_f1
from hintgate.text.details import details
from hintgate.text.terms import terms

_KANA = re.compile("[\u3040-\u309f]")  # a pair of characters with one of these is mostly grammar
# Words with which a writer frames an answer. They claim nothing that a source must back.
FRAMING = frozenset(
    map(
        root,
        terms(
            """
            according based given provided passage text context document source article summary
            information mention state say said describe explain note specify question answer unable
            sure here help hope please let know following follow step first second next finally
            additionally however therefore overall furthermore moreover while example including
            like other another both each all more most several various different well using way
            """
        ),
    )
)


def claim_features(
    source: Source,
    claims: Sequence[Analysis],
    premises: Sequence[Sequence[int]],
    inferences: Sequence[Inference | None],
) -> list[Features]:
    roots = frozenset(map(root, source.whole.vocabulary))
    return [
        {
            **_wording(source, roots, claim, premise),
            **_details(source, claim, premise),
            **_inference(inference or Inference(UNKNOWN, UNKNOWN)),
        }
        for claim, premise, inference in zip(claims, premises, inferences, strict=True)
    ]


def whole_features(rows: Sequence[Features], scores: Sequence[float]) -> Features:
    """Features of a whole answer: small departures add up, though no one sentence shows them."""

    def each(name: str) -> list[float]:
        return [row[name] for row in rows if not math.isnan(row[name])]

    weakest = sorted(scores)
    return {
        "wording.weakest": weakest[0],
        "wording.second": weakest[1],
        "wording.all": sum(math.log(max(score, 1e-6)) for score in scores),
        "wording.mean": fmean(scores),
        "wording.roots": fmean(each("wording.roots")),
        "wording.anywhere": min(each("wording.anywhere")),
        "wording.pairs": fmean(each("wording.pairs") or [1]),
        "inference.mean": fmean(each("inference.entails") or [UNKNOWN]),
        "inference.weakest": min(each("inference.entails"), default=UNKNOWN),
        "novel.terms": sum(each("novel.terms")),
        "novel.content": sum(each("novel.content")),
        "novel.most": max(each("novel.content")),
        "novel.run": max(each("novel.run")),
        "numbers.absent": sum(each("numbers.absent")),
        "names.absent": sum(each("names.absent")),
    }


def reply_features(
    source: Source, question: Analysis, claim: Analysis, extraction: Extraction
) -> Features:
    asked, vocabulary = source.weights(question.terms), source.whole.vocabulary
    holding = [line for line in source.sentences if contains(line.words.text, claim.text)]
    holding = holding or [source.sentences[source.premise(claim)[0]]]
    where = max(holding, key=lambda line: asked.share_in(line.vocabulary))
    rival = source.sentences[(source.ranked(asked) or [0])[0]]
    spans = [
        (contains(claim.text, text) or token_f1(text, claim.text) >= 0.5, margin)
        for text, margin in extraction.spans
    ]
    agreeing, differing = best_margins(spans)
    headings = {normalise(part) for line in source.sentences for part in line.section.split(" > ")}
    unanswered = [name for name in question.names if not where.vocabulary.issuperset(name.terms)]
    wanted = details(question.text).numbers
    beside = details(where.reading).numbers
    lacking, instead = wanted - beside, beside - wanted - details(claim.text).numbers
    swapped = any(0.5 < number / other < 2 for number in lacking for other in instead if other)
    return {
        "reader.draft_margin": agreeing,
        "agreement.lead": agreeing - differing,
        "agreement.best": float(spans[0][0]) if spans else UNKNOWN,
        "echo.question": share(claim.vocabulary, question.vocabulary),
        "echo.heading": float(normalise(claim.text) in headings),
        "echo.whole_line": float(normalise(claim.text) == normalise(where.words.text)),
        "form.words": min(len(claim.text.split()), 10),
        "coverage.sentence": asked.share_in(where.vocabulary),
        "coverage.behind": asked.share_in(where.vocabulary) - asked.share_in(rival.vocabulary),
        "coverage.context": asked.share_in(vocabulary),
        "missing.numbers": len(wanted - details(source.whole.text).numbers),
        "missing.numbers_nearby": len(lacking),
        "missing.number_swapped": float(swapped),
        "missing.names": sum(not vocabulary.issuperset(name.terms) for name in unanswered),
        "missing.names_nearby": len(unanswered),
    }


def _inference(inference: Inference) -> Features:
    """Entailment and contradiction, each against the likelier of the other two labels."""
    return {
        "inference.entails": inference.entails - max(0.0, inference.contradicts),
        "contradiction.inferred": inference.contradicts - max(0.0, inference.entails),
    }


def _wording(
    source: Source, roots: frozenset[str], claim: Analysis, premise: Sequence[int]
) -> Features:
    wanted, best = source.weights(claim.terms), source.sentences[premise[0]]
    near = frozenset[str]().union(*(source.sentences[at].vocabulary for at in premise))
    absent = [root(term) not in roots for term in claim.terms]
    content = {root(term) for term in claim.terms if not _KANA.search(term)} - FRAMING
    edits = SequenceMatcher(None, claim.terms, best.words.terms, autojunk=False).get_opcodes()
    swaps = [(b - a, d - c) for edit, a, b, c, d in edits if edit == "replace"]
    return {
        "wording.anywhere": wanted.share_in(source.whole.vocabulary),
        "wording.roots": 1 - sum(absent) / max(1, len(absent)),
        "wording.premise": wanted.share_in(near),
        "wording.sentence": wanted.share_in(best.vocabulary),
        "wording.pairs": share(claim.pairs, source.whole.pairs),
        "wording.pairs_sentence": share(claim.pairs, best.words.pairs),
        "novel.terms": sum(absent),
        "novel.content": len(content - roots),
        "novel.share": len(content - roots) / (len(content) or 1),
        "novel.run": max((len(list(run)) for new, run in groupby(absent) if new), default=0),
        "swap.words": sum(in_claim <= 2 and in_source <= 2 for in_claim, in_source in swaps),
        "shape.terms": len(claim.terms),
        "shape.content": len(content),
        "shape.introduces": float(claim.text.endswith(":")),
        "shape.source_used": share(best.words.vocabulary, claim.vocabulary),
    }


def _details(source: Source, claim: Analysis, premise: Sequence[int]) -> Features:
    sentence = source.sentences[premise[0]]
    claimed, best = details(claim.text), details(sentence.reading)
    near, whole = details(source.reading(premise)), details(source.whole.text)
    row: Features = {}
    for kind in ("numbers", "dates", "units"):
        values, beside = getattr(claimed, kind), getattr(best, kind)
        row[f"{kind}.absent"] = len(values - getattr(whole, kind))
        row[f"{kind}.elsewhere"] = len(values - getattr(near, kind))
        row[f"{kind}.swapped"] = float(bool(values - beside and beside - values))
    figures = [pair for pair in claim.pairs if not claim.numbers.isdisjoint(pair)]
    row["numbers.out_of_place"] = sum(pair not in source.whole.pairs for pair in figures)
    names, original = claim.certain_names, sentence.words
    if claim.terms[1:2] == original.terms[1:2] or not claim.terms[1:]:
        names = claim.names  # the same sentence but for its first word, which may then be a name
    added = [name for name in names if not sentence.vocabulary.issuperset(name.terms)]
    dropped = [name for name in original.names if not claim.vocabulary.issuperset(name.terms)]
    return row | {
        "names.absent": sum(not source.whole.vocabulary.issuperset(name.terms) for name in names),
        "names.elsewhere": len(added),
        "names.swapped": float(bool(added and dropped)),
        "negation.added": float(claimed.negations > best.negations),
        "negation.dropped": float(claimed.negations < best.negations),
    }
