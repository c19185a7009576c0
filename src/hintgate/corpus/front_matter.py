"""Reads the YAML at the top of a Markdown file."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from hintgate.corpus.attributes import Attributes
from hintgate.errors import InvalidInput

# A page may also just open with a rule.
OPENING = re.compile(r"---[ \t]*\r?\n(?:[ \t]*(?:#.*)?\r?\n)*[\w\"'-]+[ \t]*:")
_BLOCK = re.compile(r"---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_RESTRICTS = re.compile(r"^\W*(?:groups|valid[-_ ]?(?:from|until))\W*:", re.MULTILINE | re.I)


@dataclass(frozen=True)
class FrontMatter:
    title: str | None = None
    attributes: Attributes = field(default_factory=Attributes)
    warnings: tuple[str, ...] = ()


def load_yaml(text: str) -> Any:
    """Every value stays as written: YAML would make `no` false and `1.10` a number."""
    return yaml.load(text, yaml.BaseLoader)


def front_matter(text: str, name: str) -> FrontMatter:
    """Other tools write front matter too, so only a fault in a restriction stops the file."""
    if not OPENING.match(text):
        return FrontMatter()
    found, where = _BLOCK.match(text), f"the front matter of {name}"
    try:
        stated = load_yaml(found[1]) if found else None
    except (yaml.YAMLError, RecursionError):
        stated = None
    if not isinstance(stated, dict):
        if _RESTRICTS.search(found[1] if found else text[:2000]):
            raise InvalidInput(
                f"The front matter of {name} is not valid YAML, and it restricts the document.",
                "Correct it, and end it with a line of three hyphens.",
            )
        return FrontMatter(warnings=(f"The front matter of {name} is not YAML, and was ignored.",))
    given = {re.sub(r"[- ]", "_", key.lower()): (key, x) for key, x in stated.items() if x != ""}
    restricting: dict[str, Any] = {
        x: given.pop(x)[1] for x in ("groups", "valid_from", "valid_until") if x in given
    }
    attributes, warnings = Attributes.parse(restricting, where), []
    _, title = given.pop("title", ("", None))
    for known, (key, value) in given.items():
        try:
            more = {known: value} if known in ("url", "metadata") else {"metadata": {key: value}}
            attributes = attributes.under(Attributes.parse(more, where), where)
        except InvalidInput as error:
            if known in ("url", "metadata"):  # a long description, say, is simply not metadata
                warnings.append(f"{error.cause} It was ignored.")
    return FrontMatter(title if isinstance(title, str) else None, attributes, tuple(warnings))
