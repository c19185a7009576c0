"""The key under which answers, verdicts and gaps are stored."""

import json

from hintgate.corpus.attributes import Scope
from hintgate.text.digest import digest
from hintgate.text.paraphrase import depends_on_the_day, question_signature


def signature_of(question: str, scope: Scope) -> str:
    """A digest of the question with its filter and date, which change what the words ask."""
    dated = not scope.current or depends_on_the_day(question)
    narrowed = json.dumps([scope.filter, str(scope.as_of or scope.now().as_of) if dated else None])
    return digest(question_signature(question), narrowed)
