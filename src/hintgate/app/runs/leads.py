"""How the `closest` passages of a run without an answer are shown."""

import re

LABEL = "Unchecked leads, which may not answer the question"
MAX_WORDS = 250

_OPENING = re.compile(rf"\s*(?:\S+\s+){{{MAX_WORDS}}}(?=\S)")


def excerpt(text: str) -> str:
    """Return the text, or its first words and an ellipsis."""
    opening = _OPENING.match(text)
    return f"{opening[0].rstrip()} …" if opening else text
