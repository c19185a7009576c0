"""Notices a question that is not in the language of the documents."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from hintgate.text.terms import script, terms, words

_MOSTLY = 0.6
_FAR_LESS_LIKELY = 0.05  # keywords and typos make a language look up to five times less likely
_SAMPLE = 12
_LONGEST_WORD = 5


def sample(question: str, rarity: Mapping[str, float], texts: Sequence[str]) -> list[str]:
    """Common words of the passages found, best first, if the question needs translating for them.

    A handful of short words names a language but cannot carry an instruction. So the model that
    rewrites the question, which every score then rests on, never reads a document.
    """
    others = [text for text in texts if script(text) != script(question)]
    if 2 * len(others) > len(texts):
        return _commonest([text for text in others if script(text) == script(others[0])])
    asked = terms(question)
    unknown = sum(rarity.get(term) == 1 for term in asked)
    foreign = texts and unknown >= _MOSTLY * len(asked) and _differs(question, " ".join(texts))
    return _commonest(texts) if foreign else []


def _differs(question: str, documents: str) -> bool:
    """Whether the languages differ. Unknown words may only be synonyms, typos or a new subject."""
    language, _ = _identifier().classify(documents)
    likelihoods = dict(_identifier().rank(question))
    return bool(likelihoods[language] < _FAR_LESS_LIKELY * max(likelihoods.values()))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # it takes a second to load

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _commonest(texts: Sequence[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for word in (match[0] for text in texts for match in words(text)):
        if unicodedata.east_asian_width(word[0]) == "W":  # written without spaces
            counts.update(word)
        elif word.islower() and word.isalpha() and len(word) <= _LONGEST_WORD:
            counts[word] += 1
    return sorted(word for word, _ in counts.most_common(_SAMPLE))
