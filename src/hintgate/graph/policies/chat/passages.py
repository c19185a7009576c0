"""Shows passages to a model as data, each under a key that no document can foresee."""

import html
import re
from collections.abc import Mapping, Sequence

from hintgate.reward.scorer import Passage
from hintgate.text.digest import digest

_TAGS = "passage|sentence|turn|question|reference|required|evidence|answer|quote"
_PROMPT_TAGS = re.compile(rf"<(?=\s*/?\s*(?:{_TAGS})\b)", re.IGNORECASE)


def keyed(passages: Sequence[Passage], question: str) -> dict[str, Passage]:
    """The passages by key. A key hashes the id, and so the very text that would forge it."""
    by_key: dict[str, Passage] = {}
    for passage in passages:
        salted = digest(question, passage.id)
        while (key := f"k{int(salted, 16) % 9000 + 1000}") in by_key:
            salted = digest(salted)
        by_key[key] = passage
    return by_key


def shown(passages: Mapping[str, Passage]) -> str:
    return "\n\n".join(
        tagged("passage", passage.text, key=key, title=passage.heading)
        for key, passage in passages.items()
    )


def tagged(tag: str, text: str, **attributes: str) -> str:
    """The text in a tag, unchanged except that it cannot close it or open another prompt tag."""
    rendered = "".join(f' {name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<{tag}{rendered}>{_PROMPT_TAGS.sub('&lt;', text)}</{tag}>"
