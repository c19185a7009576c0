"""Corrects a question's misspelt English words to words that the asker's documents have."""

import re
from difflib import get_close_matches
from functools import cache

from spellchecker import SpellChecker

from hintgate.corpus.attributes import Scope
from hintgate.corpus.search import Corpus
from hintgate.text.terms import terms, words

# Between spaces, but for a sentence's own punctuation.
_WORD = re.compile(r"(?<![^\s(\"“])[A-Za-z]{4,24}(?=[.,;:!?)\"”]*(?:\s|$))")
_ANY_FORM = 6  # letters, from which a document need only have another form of the word meant
_MOST_WORDS = 5
_DEPTH = 10
_TWO_SLIPS = 0.8  # the least likeness of a long word that is more than one keystroke off
_LONG = 9


def corrected(corpus: Corpus, collection: str, question: str, scope: Scope) -> str:
    """Only a plain word that neither English nor the asker's documents have is changed.

    So an identifier, a number, a name with its capital and a word in backticks stay as typed.
    """
    unknown = [
        word
        for word in _WORD.finditer(question)
        if _is_plain(word[0], first=not word.start())
        and not question.count("`", 0, word.start()) % 2
        and not is_english(word[0])
    ]
    misspelt = [
        word
        for word in unknown[:_MOST_WORDS]
        if not corpus.search_keywords(collection, word[0], 1, scope)
    ]
    for word in reversed(misspelt):
        if meant := _meant(corpus, collection, question, word[0].lower(), scope):
            meant = meant.capitalize() if word[0].istitle() else meant
            question = question[: word.start()] + meant + question[word.end() :]
    return question


def is_english(word: str) -> bool:
    return word in _english()


def _is_plain(word: str, first: bool) -> bool:
    return word.islower() or (first and word.istitle())


def _meant(corpus: Corpus, collection: str, question: str, word: str, scope: Scope) -> str | None:
    english = _english()
    near = sorted(x for x in english.known(english.edit_distance_1(word)) if x[0] == word[0])
    hits = corpus.search_keywords(collection, " ".join(near), _DEPTH, scope)
    hits += corpus.search(collection, question, _DEPTH, scope)
    chunks = corpus.fetch(collection, list({hit.chunk_id for hit in hits})).values()
    written = {found[0].lower() for chunk in chunks for found in words(chunk.searchable)}
    stems = {term for chunk in chunks for term in terms(chunk.searchable)}
    any_form = len(word) >= _ANY_FORM
    options = [x for x in near if x in written or (any_form and stems.issuperset(terms(x)))]
    if not options and len(word) >= _LONG:
        alike = sorted(x for x in english.known(written) if x[0] == word[0])
        options = get_close_matches(word, alike, 1, _TWO_SLIPS)
    return max(options, key=lambda option: (option in written, english[option]), default=None)


@cache
def _english() -> SpellChecker:
    return SpellChecker()
