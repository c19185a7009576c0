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
_MAX_WORDS = 5
_DEPTH = 10
_MIN_SIMILARITY = 0.8  # for a long word that is more than one keystroke off
_LONG_WORD = 9


def corrected(corpus: Corpus, collection: str, question: str, scope: Scope) -> str:
    """The question with typos fixed: plain words that neither English nor the documents have.

    An identifier, a number, a name with its capital and a word in backticks stay as typed.
    """
    unknown = [
        word
        for word in _WORD.finditer(question)
        if (word[0].islower() or (word[0].istitle() and not word.start()))
        and not question.count("`", 0, word.start()) % 2
        and not is_english(word[0])
    ]
    for word in reversed(unknown[:_MAX_WORDS]):
        if corpus.search_keywords(collection, word[0], 1, scope):
            continue
        if fix := _best_fix(corpus, collection, question, word[0].lower(), scope):
            fix = fix.capitalize() if word[0].istitle() else fix
            question = question[: word.start()] + fix + question[word.end() :]
    return question


def is_english(word: str) -> bool:
    return word in _english()


def _best_fix(
    corpus: Corpus, collection: str, question: str, word: str, scope: Scope
) -> str | None:
    english = _english()
    edits = english.known(english.edit_distance_1(word))
    near = sorted(edit for edit in edits if edit[0] == word[0])
    hits = corpus.search_keywords(collection, " ".join(near), _DEPTH, scope)
    hits += corpus.search(collection, question, _DEPTH, scope)
    chunks = corpus.fetch(collection, list({hit.chunk_id for hit in hits})).values()
    written = {match[0].lower() for chunk in chunks for match in words(chunk.searchable)}
    stems = {term for chunk in chunks for term in terms(chunk.searchable)}
    any_form = len(word) >= _ANY_FORM
    options = [edit for edit in near if edit in written or (any_form and {*terms(edit)} <= stems)]
    if not options and len(word) >= _LONG_WORD:
        similar = sorted(option for option in english.known(written) if option[0] == word[0])
        options = get_close_matches(word, similar, 1, _MIN_SIMILARITY)
    return max(options, key=lambda option: (option in written, english[option]), default=None)


@cache
def _english() -> SpellChecker:
    return SpellChecker()
