"""Adds to a question the other form of an abbreviation that the asker's documents define."""

import re
from collections.abc import Iterator

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Chunk
from hintgate.corpus.search import Corpus
from hintgate.corpus.spelling import is_english
from hintgate.text.answers import contains
from hintgate.text.terms import terms, words

_IN_BRACKETS = re.compile(r"\(([A-Z][A-Z0-9]{1,5})s?\)")
_BRACKETS_AFTER = re.compile(r"\b([A-Z][A-Z0-9]{1,5})s? \(([^()\n]{5,80})\)")
_DEPTH = 12
_MAX_LOOKUPS = 3
_LOOKBACK = 100  # characters before the brackets


def expanded(
    corpus: Corpus, collection: str, question: str, scope: Scope
) -> tuple[str, list[Chunk]]:
    """The question, with "PTO (paid time off)" for "PTO", and the passages that define those."""
    capitals = [word[0] for word in words(question) if word[0].isupper() and terms(word[0])]
    hits = [
        hit.chunk_id
        for query in (question, *capitals[:_MAX_LOOKUPS])
        for hit in corpus.search_keywords(collection, query, _DEPTH, scope)
    ]
    defined: dict[str, dict[str, tuple[str, Chunk]]] = {}
    for chunk in corpus.fetch(collection, list(dict.fromkeys(hits))).values():
        for short, long in definitions(chunk.searchable):
            defined.setdefault(short, {}).setdefault(" ".join(terms(long)), (long, chunk))
    used = []
    for short, meanings in sorted(defined.items()):
        (long, chunk), *others = meanings.values()
        if not others and (rewritten := _with_both(question, short, long)) != question:
            question = rewritten
            used.append(chunk)
    return question, used


def definitions(text: str) -> Iterator[tuple[str, str]]:
    """Each "paid time off (PTO)" or "PTO (paid time off)", as the short and the long form."""
    for match in _IN_BRACKETS.finditer(text):
        if long := _long_form(match[1], text[max(0, match.start() - _LOOKBACK) : match.start()]):
            yield match[1], long
    for match in _BRACKETS_AFTER.finditer(text):
        if _long_form(match[1], match[2]) == match[2]:
            yield match[1], match[2]


def _long_form(short: str, before: str) -> str | None:
    """The last words of `before`, if their initials are `short`. Stop words may lie between."""
    letters = list(short.lower())
    for word in reversed(list(re.finditer(r"\w+", before))):
        if word[0][0].lower() == letters[-1]:
            letters.pop()
            if not letters:
                return " ".join(before[word.start() :].split())
        elif terms(word[0]):
            break
    return None


def _with_both(question: str, short: str, long: str) -> str:
    if contains(question, short) and contains(question, long):
        return question
    # In small letters it may be an ordinary word, as "cap" is.
    typed = re.escape(short) if len(short) == 2 or is_english(short) else f"(?i:{re.escape(short)})"
    for pattern, other in ((typed, long), (f"(?i:{re.escape(long)})", short)):
        match = re.search(rf"(?<![\w/.-]){pattern}s?(?![\w/-]|\.\w)", question)
        if match and terms(match[0]):
            return f"{question[: match.end()]} ({other}){question[match.end() :]}"
    return question
