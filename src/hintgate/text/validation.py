"""What counts as text, a question or an answer."""

import re
import unicodedata

from hintgate.errors import InvalidInput

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
MAX_QUESTION_CHARS = 2000
MAX_ANSWER_CHARS = 20_000


def check_text(text: str, what: str = "question", limit: int = MAX_QUESTION_CHARS) -> str:
    """The text without surrounding space, if it is fit to be asked, stored and shown."""
    if not is_text(text):
        raise InvalidInput(
            f"The {what} is not text: it holds a NUL or a broken character.", "Send it as UTF-8."
        )
    if not any(unicodedata.category(char)[0] not in "CZ" for char in set(text)):
        raise InvalidInput(f"The {what} is empty.", f"Write the {what} in words.")
    if len(text := text.strip()) > limit:
        raise InvalidInput(
            f"The {what} has {len(text):,} characters.", f"Shorten it to {limit:,} or fewer."
        )
    return text


def is_text(value: str) -> bool:
    """False for NUL or half a surrogate pair, which JSON can carry and databases cannot."""
    return not _NOT_TEXT.search(value)
