"""Shows passages to a model as data, each under a key that no document can foresee."""

import html
import re
from collections.abc import Mapping, Sequence

from hintgate.reward.scorer import Passage
from hintgate.text.digest import digest

_TAGS = "passage|sentence|turn|question|reference|required|evidence|answer|quote"
_OUR_TAGS = re.compile(rf"<(?=\s*/?\s*(?:{_TAGS})\b)", re.IGNORECASE)


def keyed(passages: Sequence[Passage], question: str) -> dict[str, Passage]:
    """A key depends on the passage's id, and so on the very text that would have to forge it."""
    by_key: dict[str, Passage] = {}
    for passage in passages:
        salted = digest(question, passage.id)
        while (key := f"k{int(salted, 16) % 9000 + 1000}") in by_key:
            salted = digest(salted)
        by_key[key] = passage
    return by_key


def shown(passages: Mapping[str, Passage]) -> str:
    return "\n\n".join(
        tagged("passage", x.text, key=key, title=x.heading) for key, x in passages.items()
    )


def tagged(tag: str, text: str, **attributes: str) -> str:
    """The text cannot close its tag or open another of ours. Nothing else in it is changed."""
    stated = "".join(f' {name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<{tag}{stated}>{_OUR_TAGS.sub('&lt;', text)}</{tag}>"
