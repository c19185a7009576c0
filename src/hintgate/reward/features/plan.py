"""Is this query worth running? Judged from its words alone, whoever wrote it."""

from collections.abc import Sequence

from hintgate.reward.features import UNKNOWN, Features, flag, share
from hintgate.reward.features.context import Context, Lead
from hintgate.reward.scorer import Query
from hintgate.text.analysis import Weights, analyse

_LEAD_FEATURES = """
    rank rarity nearby nearby_behind sentence introduced terms place repeated is_subject followed
    source_age source_score source_followed source_named
""".split()  # noqa: SIM905


def plan_features(
    context: Context, queries: Sequence[Query], asked: Sequence[str]
) -> list[Features]:
    earlier = [analyse(text).vocabulary for text in asked]
    state = {
        "state.kept": len(context.kept),
        "state.gap": 1 - context.asked.share_in(context.seen),
        "state.open_names": len(context.open_names),
        "state.leads": min(len(context.leads), 30),
        "state.weakest": min((item.score for item in context.evidence), default=UNKNOWN),
    }
    return [_row(context, query, earlier) | state for query in queries]


def _row(context: Context, query: Query, earlier: Sequence[frozenset[str]]) -> Features:
    words = analyse(query.text).vocabulary
    own = Weights(sorted(words), context.rarity)
    new = own.without(context.question.vocabulary)
    named = [lead for lead in context.leads if words.issuperset(lead.name.terms)]
    lead = max(named, key=lambda lead: len(lead.name.terms), default=None)
    overlaps = (len(words & other) / (len(words | other) or 1) for other in earlier)
    return {
        "query.by_meaning": float(not query.keywords_only),
        "query.terms": len(words) if context.latin else UNKNOWN,
        "query.new": new.total / (own.total or 1),
        "query.new_rarest": max((weight for weight in new.of.values() if weight < 1), default=0.0),
        "query.new_commonest": min(new.of.values(), default=UNKNOWN),
        "query.absent": sum(weight == 1 for weight in own.of.values()) / (len(words) or 1),
        "gap.covered": context.gap.share_in(words),
        "gap.rest": context.rest.share_in(words),
        "gap.names": sum(words.issuperset(name.terms) for name in context.open_names),
        "gap.unseen": own.without(context.seen).total / (own.total or 1),
        "repeat.query": max(overlaps, default=0.0),
        "repeat.heading": share(words, context.headings),
        **(_lead(context, lead) if lead else {f"lead.{name}": UNKNOWN for name in _LEAD_FEATURES}),
    }


def _lead(context: Context, lead: Lead) -> Features:
    mention, terms = lead.mention, lead.name.terms
    source = context.kept[mention.source]
    place = source.body.position(terms)
    sentences = (sentence for kept in context.kept for sentence in kept.body.sentences)
    return {
        "lead.rank": context.leads.index(lead),
        "lead.rarity": lead.rarity,
        "lead.nearby": mention.nearby,
        "lead.nearby_behind": mention.nearby - max(other.mention.nearby for other in context.leads),
        "lead.sentence": mention.sentence,
        "lead.introduced": float(mention.introduced_by is not None),
        "lead.terms": len(terms),
        "lead.place": UNKNOWN if place is None else place,
        "lead.repeated": sum(sentence.holds(terms) for sentence in sentences),
        "lead.is_subject": flag(source.heading, source.heading.issuperset(terms)),
        "lead.followed": float(context.is_followed(lead)),
        "lead.source_age": len(context.kept) - mention.source,
        "lead.source_score": context.evidence[mention.source].score,
        "lead.source_followed": float(context.has_led_on(mention.source)),
        "lead.source_named": flag(source.subject, context.question.holds(source.subject)),
    }
