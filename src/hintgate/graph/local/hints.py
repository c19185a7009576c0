"""Says what the evidence lacks and writes queries for it, without calling a model."""

from collections.abc import Collection

from hintgate.corpus.terms import terms, words
from hintgate.graph.policy import Draft, Hint, Query, Situation
from hintgate.reward.features.context import Context, Lead

_LEADS_SEARCHED = 8
_LEADS_SHOWN = 3


def write_hint(situation: Situation, unsupported: Draft | None) -> Hint:
    question = situation.topic
    context = Context(question, situation.rarity, situation.evidence)
    gap, rest = _as_asked(question, context.gap.of), _as_asked(question, context.rest.of)
    leads = _leads(context)
    names = [lead.name.text for lead in leads]

    sentences = [f"The evidence does not mention: {', '.join(gap)}."] if gap else []
    if names:
        sentences.append(f"It points to: {', '.join(names[:_LEADS_SHOWN])}.")
    by_meaning = [" ".join(names[:1] + rest)]
    if unsupported and unsupported.short_answer:
        sentences.insert(0, f'Nothing confirms the answer "{unsupported.short_answer}".')
        by_meaning.append(" ".join([unsupported.short_answer, *rest]))
    by_keywords = [
        " ".join(gap),
        *(name.text for name in context.open_names),
        *names,
        *(" ".join([name, *rest]) for name in names),
    ]
    return Hint(
        text=" ".join(sentences) or "The evidence has the question's words, but not its answer.",
        queries=[
            *(Query(text=text) for text in by_meaning if text),
            *(Query(text=text, keywords_only=True) for text in by_keywords if text),
        ],
    )


def _leads(context: Context) -> list[Lead]:
    """The newest evidence comes first: the older has had its turn."""
    newest = len(context.kept) - 1
    fresh = [lead for lead in context.leads if lead.mention.source == newest]
    older = [lead for lead in context.leads if lead.mention.source != newest]
    return fresh[:_LEADS_SEARCHED] + older[: _LEADS_SEARCHED // 2]


def _as_asked(question: str, wanted: Collection[str]) -> list[str]:
    """The question's own words for these terms: a stem is no use to a reader or an embedder."""
    written = (match[0] for match in words(question))
    return list(dict.fromkeys(word for word in written if any(t in wanted for t in terms(word))))
