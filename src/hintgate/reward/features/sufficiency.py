"""Is the evidence enough to answer?"""

import math
from collections.abc import Sequence

from hintgate.reward.features import UNKNOWN, Features, flag, known, share
from hintgate.reward.features.context import Context, logits, root


def sufficiency_features(context: Context, rivals: Sequence[float], searches: int) -> Features:
    """One row for the evidence. `rivals` are the search scores of what was found but not kept."""
    question, asked, gap = context.question, context.asked, context.gap
    scores = [item.score for item in context.evidence]
    relevance = logits(context.evidence)
    best_rivals = [*sorted(rivals, reverse=True), 0.0, 0.0]
    headed = ((kept.heading, sentence) for kept in context.kept for sentence in kept.body.sentences)
    sentences = [heading | sentence.vocabulary for heading, sentence in headed]
    best_sentence = max(sentences, key=asked.share_in, default=frozenset())
    pairs = {pair for kept in context.kept for pair in kept.body.pairs}
    subjects = [kept for kept in context.kept if kept.subject]
    named = sum(question.holds(kept.subject) for kept in subjects)
    return {
        "steps.kept": len(scores),
        "steps.confident": sum(score >= 0.5 for score in scores),
        "steps.searches": searches,
        "steps.first": scores[0],
        "steps.last": scores[-1],
        "steps.weakest": min(scores),
        "steps.strongest": max(scores),
        "steps.sum": sum(scores),
        "steps.second": [*sorted(scores, reverse=True), UNKNOWN][1],
        "steps.weakest_likely": min((score for score in scores if score >= 0.5), default=UNKNOWN),
        "steps.all_right": math.prod(scores),
        "rivals.best": best_rivals[0],
        "rivals.second": best_rivals[1],
        "rivals.sum": sum(rivals),
        "relevance.best": max(relevance, default=UNKNOWN),
        "relevance.worst": min(relevance, default=UNKNOWN),
        "relevance.dense": max(known(item.signals.dense) for item in context.evidence),
        "coverage.all": asked.share_in(context.seen),
        "coverage.passage": max(asked.share_in(kept.everything) for kept in context.kept),
        "coverage.sentence": asked.share_in(best_sentence),
        "coverage.rest_sentence": max(map(context.rest.share_in, sentences), default=0.0),
        "coverage.rest_last": context.rest.share_in(context.kept[-1].everything),
        "coverage.pairs": share(question.pairs, pairs),
        "coverage.numbers": share(question.numbers, context.seen),
        "gap.terms": len(gap.of) if context.latin else UNKNOWN,
        "gap.rarest": max(gap.of.values(), default=0.0),
        "gap.findable": max((weight for weight in gap.of.values() if weight < 1), default=0.0),
        "gap.names": len(context.open_names),
        **_loose_ends(context),
        "chain.named": flag(subjects, True) * named,
        "chain.bridged": flag(subjects, True) * (len(subjects) - named),
        "chain.names_left": flag(subjects, True) * (len(question.names) - named),
        "question.terms": len(asked.of) if context.latin else UNKNOWN,
        "question.names": len(question.names),
    }


def _loose_ends(context: Context) -> Features:
    """Leads left open. Asked where its owner sits, "owned by Kestrel" is only a pointer."""
    followed = context.is_followed
    unfollowed = [lead for lead in context.leads if not followed(lead)]
    pointers = [lead for lead in context.leads if lead.mention.introduced_by]
    followed_sources = {lead.mention.source for lead in pointers if followed(lead)}
    loose = [lead for lead in pointers if lead.mention.source not in followed_sources]
    followed_terms = {lead.mention.introduced_by for lead in pointers if followed(lead)}
    same_as_followed = any(lead.mention.introduced_by in followed_terms for lead in loose)
    used = {lead.mention.introduced_by for lead in pointers}
    named = {term for name in context.question.names for term in name.terms}
    wanted = {term: weight for term, weight in context.rest.of.items() if term not in named}
    seen = {root(term) for term in context.seen}
    unmet = [weight for term, weight in wanted.items() if root(term) not in seen]
    newest = len(context.kept) - 1
    return {
        "loose.nearby": max((lead.mention.nearby for lead in unfollowed), default=0.0),
        "loose.pointers": len({lead.mention.source for lead in loose}),
        "loose.pointer_rarity": max((lead.rarity for lead in loose), default=0.0),
        "loose.in_newest": float(any(lead.mention.source == newest for lead in loose)),
        "loose.followed": len(followed_sources),
        "loose.same_as_followed": float(same_as_followed),
        "loose.wanted": len(wanted) if context.latin else UNKNOWN,
        "loose.wanted_beyond": len(wanted.keys() - used) if context.latin else UNKNOWN,
        "loose.unmet": len(unmet) if context.latin else UNKNOWN,
        "loose.unmet_commonest": min(unmet, default=UNKNOWN),
    }
