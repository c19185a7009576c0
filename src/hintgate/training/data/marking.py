"""Marks a run against an example's gold labels, by rule."""

from collections.abc import Sequence

from hintgate.corpus.documents import Chunk
from hintgate.graph.policy import Draft
from hintgate.text.answers import contains, normalise, numbers, opening_yes_no, token_f1
from hintgate.training.data.evidence import counted, hold_all, holds
from hintgate.training.data.examples import Example

RIGHT_F1 = 0.5
_COUNTED_QUOTES = 3


def recall_at(k: int, document_ids: Sequence[str], example: Example) -> float | None:
    """Returns the share of the gold documents among the first `k` distinct ones."""
    gold = set(example.supporting_ids)
    first = list(dict.fromkeys(document_ids))[:k]
    return len(gold.intersection(first)) / len(gold) if gold else None


def has_the_evidence(chunks: Sequence[Chunk], example: Example) -> bool | None:
    """Whether these passages hold the evidence, or else the gold documents. None with neither."""
    if example.evidence:
        texts = (counted(text) for chunk in chunks for text in (chunk.text, chunk.plain))
        return hold_all([*texts, *(chunk.heading for chunk in chunks)], example.evidence)
    documents = {chunk.document_id for chunk in chunks}
    return documents.issuperset(example.supporting_ids) if example.supporting_ids else None


def exact_match(draft: Draft, example: Example) -> bool:
    return any(normalise(_answer(draft)) == normalise(gold) for gold in example.answers)


def f1(draft: Draft, example: Example) -> float:
    return max((token_f1(_answer(draft), gold) for gold in example.answers), default=0.0)


def is_known_wrong(draft: Draft, example: Example) -> bool:
    """Whether the labels rule it out, however it is read."""
    listed = normalise(_answer(draft)) in map(normalise, example.wrong_answers)
    return listed or not example.answerable


def verdict(draft: Draft, example: Example) -> bool | None:
    """Whether the draft is right. None where the labels cannot tell."""
    if is_known_wrong(draft, example):
        return False
    return is_right(draft, example) if example.markable else None


def is_right(draft: Draft, example: Example) -> bool:
    if not example.answerable:
        return False
    opening = opening_yes_no(draft.answer)
    if opening and example.yes_no not in (None, opening):
        return False
    answer = counted(draft.answer)
    if phrases := example.required_phrases:
        agrees = not _contradicts(draft.short_answer or "", " ".join(phrases + example.answers))
        if not (agrees and all(_has_phrase(answer, phrase) for phrase in phrases)):
            return False
    if example.evidence:
        quotes = (counted(citation.quote) for citation in draft.citations[:_COUNTED_QUOTES])
        return hold_all([answer, *quotes], example.evidence)
    if not (phrases or example.answers):
        return opening is not None and opening == example.yes_no
    return bool(phrases) or any(_matches(draft, gold) for gold in example.answers)


def _matches(draft: Draft, gold: str) -> bool:
    answer = _answer(draft)
    if normalise(gold) in ("yes", "no"):  # a word that any text may hold
        return opening_yes_no(answer) == normalise(gold)
    if token_f1(answer, gold) >= RIGHT_F1 and not _contradicts(answer, gold):
        return True
    return not draft.short_answer and _has_phrase(counted(draft.answer), gold)


def _has_phrase(text: str, phrase: str) -> bool:
    """Whether the text has the phrase, articles aside: unlike evidence, it is typed from memory."""
    return holds(text, phrase) or contains(text, phrase)


def _answer(draft: Draft) -> str:
    return draft.short_answer or draft.answer


def _contradicts(answer: str, gold: str) -> bool:
    """Whether each has a number that the other lacks. More or less detail is no contradiction."""
    given, expected = numbers(answer), numbers(gold)
    return bool(given - expected and expected - given)
