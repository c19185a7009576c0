"""Says what the evidence lacks and plans searches for it, without calling a model."""

from collections.abc import Collection

from hintgate.graph.policy import Hint, Situation
from hintgate.reward.features.context import Context, Lead
from hintgate.reward.scorer import Plan, Query, Reasoning
from hintgate.text.terms import terms, words

_NEW_LEADS = 10
_OLD_LEADS = 6
_LEADS_BY_MEANING = 1  # a hybrid query costs ten times as much as keywords


def write_hint(situation: Situation, unsupported: str | None) -> Hint:
    question = situation.topic
    context = Context(question, situation.rarity, situation.evidence)
    gap, rest = _as_asked(question, context.gap.of), _as_asked(question, context.rest.of)
    names = [name.text for name in context.open_names]
    plans = [Plan(goal=f"Look up {name}.", queries=[_keywords(name)]) for name in names]
    plans += [
        _follow(context, lead, rest, by_meaning=at < _LEADS_BY_MEANING)
        for at, lead in enumerate(_leads(context))
    ]
    left = [_keywords(*gap)] if gap else []
    if rest and not context.leads:
        left.insert(0, Query(text=" ".join(rest)))
    if left:
        plans.append(Plan(goal="Look for the rest of the question.", queries=left))

    sentences = [f"The evidence does not mention: {', '.join(gap)}."] if gap else []
    if unsupported:
        sentences.insert(0, f'Nothing confirms "{unsupported}".')
        query = Query(text=" ".join([unsupported, *rest]))
        plans.insert(0, Plan(goal="Look for a source that does.", queries=[query], verifies=True))
    text = " ".join(sentences) or "The evidence has the question's words, but not its answer."
    return Hint(text=text, plans=plans)


def _follow(context: Context, lead: Lead, rest: list[str], by_meaning: bool) -> Plan:
    """Takes a name that the evidence brings in as the answer to a first part of the question."""
    name, source = lead.name, lead.mention.source
    queries = [_keywords(name.text), _keywords(name.text, *rest)]
    if by_meaning:
        queries.append(Query(text=" ".join([name.text, *rest])))
    statement = lead.mention.statement or context.evidence[source].passage.title
    reasoning = Reasoning(answer=name.text, statement=statement)
    return Plan(goal=f"Follow {name.text}.", reasoning=reasoning, queries=queries)


def _keywords(*parts: str) -> Query:
    return Query(text=" ".join(parts), keywords_only=True)


def _leads(context: Context) -> list[Lead]:
    """The leads to follow, the newest passage's first: the older ones have had their turn."""
    newest = len(context.kept) - 1
    fresh = [lead for lead in context.leads if lead.mention.source == newest]
    older = [lead for lead in context.leads if lead.mention.source != newest]
    return fresh[:_NEW_LEADS] + older[:_OLD_LEADS]


def _as_asked(question: str, wanted: Collection[str]) -> list[str]:
    """The question's own words for these terms: a stem is no use to a reader or an embedder."""
    written = dict.fromkeys(match[0] for match in words(question))
    return [word for word in written if any(term in wanted for term in terms(word))]
