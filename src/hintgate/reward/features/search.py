"""Does this passage advance the evidence so far?"""

import math
from collections.abc import Sequence

from hintgate.reward.features import UNKNOWN, Features, flag, known, lead, share
from hintgate.reward.features.context import Context, Parts, logits, parts
from hintgate.reward.scorer import Candidate, Evidence

# Trees cannot compare rows, so each row also says how far it is from the best other one.
_COMPARED = (
    "retrieval.keyword",
    "retrieval.dense",
    "retrieval.fused",
    "question.anywhere",
    "question.sentence",
    "gap.anywhere",
    "gap.rest",
    "link.nearby",
    "link.name",
)


def search_features(context: Context, candidates: Sequence[Candidate]) -> list[Features]:
    all_signals = [item.signals for item in (*context.evidence, *candidates)]
    best_keyword = max((signals.keyword for signals in all_signals), default=0.0) or 1.0
    cosines = [signals.dense for signals in all_signals if signals.dense is not None]
    best_dense = max(cosines, default=UNKNOWN)
    state = _state(context) | {"state.best_dense": best_dense}
    rows = []
    for candidate in candidates:
        signals, passage = candidate.signals, parts(candidate.passage)
        keyword_rank = sum(other.keyword > signals.keyword for other in all_signals)
        dense_rank = sum(cosine > known(signals.dense) for cosine in cosines)
        dense = {
            "retrieval.dense": known(signals.dense),
            "retrieval.dense_behind": known(signals.dense) - best_dense,
            "retrieval.dense_rank": min(dense_rank, 20),
            "retrieval.fused": 1 / (3 + keyword_rank) + 1 / (3 + dense_rank),
            "hint.dense": known(signals.hint_dense),
        }
        row: Features = {
            "retrieval.keyword": signals.keyword / best_keyword,
            "retrieval.keyword_rank": min(keyword_rank, 20),
            "retrieval.rank": min(signals.rank, 20) if signals.rank is not None else 20,
            "hint.finds": signals.hint_finds,
            "hint.rank": known(signals.hint_rank),
            "hint.keyword": known(signals.hint_keyword),
            **(dense if cosines else dict.fromkeys(dense, UNKNOWN)),
            **_question(context, passage),
            **_gap(context, passage),
            **_links(context, passage),
            **_repetition(context, candidate, passage),
            **state,
        }
        rows.append(row)
    _compare(rows)
    return rows


def rerank_features(
    rows: Sequence[Features],
    scores: Sequence[float],
    relevance: Sequence[float],
    evidence: Sequence[Evidence],
) -> list[Features]:
    """A row for each of the few contenders that the cross-encoder has read."""
    kept = logits(evidence)
    return [
        {
            "first.score": score,
            "first.lead": lead(scores, at),
            "relevance.logit": logit,
            "relevance.lead": lead(relevance, at),
            "relevance.over_evidence": logit - max(kept, default=UNKNOWN),
            **row,
        }
        for at, (row, score, logit) in enumerate(zip(rows, scores, relevance, strict=True))
    ]


def _state(context: Context) -> Features:
    scores = [item.score for item in context.evidence]
    return {
        "state.kept": len(scores),
        "state.weakest": min(scores, default=UNKNOWN),
        "state.strongest": max(scores, default=UNKNOWN),
        "state.gap": 1 - context.asked.share_in(context.seen),
        "state.open_names": len(context.open_names),
        "state.question_terms": len(context.asked.of) if context.latin else UNKNOWN,
        "state.absent": context.asked.absent,
    }


def _question(context: Context, passage: Parts) -> Features:
    question, asked = context.question, context.asked
    named = [passage.everything.issuperset(name.terms) for name in question.names]
    sentences = (passage.heading | sentence.vocabulary for sentence in passage.body.sentences)
    is_name = any(name.terms == passage.subject for name in question.names)
    return {
        "question.anywhere": asked.share_in(passage.everything),
        "question.heading": asked.share_in(passage.heading),
        "question.opening": asked.share_in(passage.opening),
        "question.sentence": max(map(asked.share_in, sentences), default=0.0),
        "question.pairs": share(question.pairs, passage.body.pairs),
        "question.numbers": share(question.numbers, passage.everything),
        "question.names": sum(named) / len(named) if named else UNKNOWN,
        "question.names_subject": flag(passage.subject, question.holds(passage.subject)),
        "question.subject_is_name": flag(passage.subject, is_name),
        "question.subject_terms": len(question.vocabulary.intersection(passage.subject)),
        "question.heading_asked": share(passage.heading, question.vocabulary),
        "question.length": math.log1p(len(passage.body.terms)) if context.latin else UNKNOWN,
    }


def _gap(context: Context, passage: Parts) -> Features:
    gap, rest = context.gap, context.rest
    front = passage.heading | passage.opening
    sentences = (sentence.vocabulary for sentence in passage.body.sentences)
    return {
        "gap.anywhere": gap.share_in(passage.everything),
        "gap.gain": gap.share_in(passage.everything) * gap.total / (context.asked.total or 1),
        "gap.front": gap.share_in(front),
        "gap.rarest": max(
            (gap.of[term] for term in gap.of.keys() & passage.everything), default=0.0
        ),
        "gap.rest": rest.share_in(passage.everything),
        "gap.rest_sentence": max(map(rest.share_in, sentences), default=0.0),
        "gap.names": sum(passage.everything.issuperset(name.terms) for name in context.open_names),
        "gap.names_front": sum(front.issuperset(name.terms) for name in context.open_names),
        "gap.subject_new": share(frozenset(passage.subject) - context.headings, rest.of.keys()),
    }


def _links(context: Context, passage: Parts) -> Features:
    """How the evidence points here. A second hop is about a name that the question lacks."""
    own = frozenset(passage.subject) - context.question.vocabulary
    mention = context.mention(passage.subject) if own else None
    shared = [
        (rank, lead)
        for rank, lead in enumerate(context.leads)
        if passage.everything.issuperset(lead.name.terms)
    ]
    front = passage.heading | passage.opening
    fronted = [(rank, lead) for rank, lead in shared if front.issuperset(lead.name.terms)]
    mentions = [mention] if mention else [lead.mention for _, lead in fronted]
    source = mentions[0] if mentions else shared[0][1].mention if shared else None
    sentences = [
        context.rest.share_in(sentence.vocabulary)
        for sentence in (passage.body.sentences if shared else ())
        if any(sentence.holds(lead.name.terms) for _, lead in shared[:3])
    ]
    subjects = [kept.subject for kept in context.kept if kept.subject]
    return {
        "link.subject": flag(own, mention is not None),
        "link.subject_terms": share(own, context.seen),
        "link.subject_rarity": sum(context.rarity.get(term, 0) for term in own) if mention else 0,
        "link.subject_is_name": float(passage.subject in [lead.name.terms for _, lead in fronted]),
        "link.nearby": max((at.nearby for at in mentions), default=0.0),
        "link.sentence": max((at.sentence for at in mentions), default=0.0),
        "link.name": max((lead.rarity for _, lead in shared), default=0.0),
        "link.name_rank": shared[0][0] if shared else UNKNOWN,
        "link.name_nearby": max((lead.mention.nearby for _, lead in shared), default=0.0),
        "link.name_with_gap": max(sentences, default=0.0),
        "link.names": len(shared),
        "link.front": max((lead.rarity for _, lead in fronted), default=0.0),
        "link.front_rank": fronted[0][0] if fronted else UNKNOWN,
        "link.source_age": len(context.kept) - source.source if source else UNKNOWN,
        "link.source_score": context.evidence[source.source].score if source else UNKNOWN,
        "link.source_followed": context.has_led_on(source.source) if source else UNKNOWN,
        "link.back": float(any(passage.body.holds(subject) for subject in subjects)),
    }


def _repetition(context: Context, candidate: Candidate, passage: Parts) -> Features:
    kept = [item.passage for item in context.evidence]
    new = candidate.passage
    return {
        "repeat.document": float(any(other.document_id == new.document_id for other in kept)),
        "repeat.title": flag(new.title, any(other.title == new.title for other in kept)),
        "repeat.heading": share(passage.heading, context.headings),
        "repeat.terms": share(passage.everything, context.seen),
    }


def _compare(rows: list[Features]) -> None:
    for name in _COMPARED:
        first, second = [*sorted((row[name] for row in rows), reverse=True), 0.0, 0.0][:2]
        for row in rows:
            row[f"{name}_lead"] = row[name] - (second if row[name] == first else first)
